import numpy as np
import pytest

from rewild.geometry.boxes import Box
from rewild.stages.segment.instance_fusion import fuse_instances
from rewild.stages.segment.soft_mask import SoftMask

BODY, LEG = (20, 20, 120, 50), (30, 50, 40, 90)
PROTRUSION, HANDLER = (60, 5, 80, 20), (120, 0, 160, 100)
MARKERS_PX = np.array([[30.0, 30], [60, 30], [90, 40], [110, 30], [35, 85]])


def create_mask(*boxes):
    mask = np.zeros((100, 200), bool)
    for box in boxes:
        mask[Box(*box).slices] = True
    return mask


@pytest.fixture
def sam_mask():
    logits = np.where(create_mask(BODY, HANDLER), 8, -8).astype(np.float32)
    return SoftMask(Box(0, 0, 200, 100), logits)


def test_fuse_instances_selects_the_instance_that_matches_the_markers(sam_mask):
    instances = [
        create_mask(HANDLER),
        create_mask(BODY, LEG, PROTRUSION, HANDLER),
        create_mask((20, 20, 100, 50)),
        create_mask(BODY, LEG, PROTRUSION),
    ]

    fused = fuse_instances(sam_mask, instances, MARKERS_PX).logits > 0

    assert fused[create_mask((32, 50, 38, 88), BODY)].all()
    assert not fused[create_mask(HANDLER, PROTRUSION)].any()


def test_fuse_instances_keeps_the_mask_if_no_instance_matches(sam_mask):
    assert fuse_instances(sam_mask, [create_mask((100, 20, 120, 50))], MARKERS_PX) is sam_mask

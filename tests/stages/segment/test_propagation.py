from mask_data import create_soft_mask
from running import compute_iou

from rewild.geometry.boxes import Box
from rewild.stages.segment.propagation import Frame, propagate_mask


def test_propagate_mask_follows_the_legs(scene):
    renders = {time_s: scene.render_frame(time_s) for time_s in (0, 0.05, 0.1)}
    first, middle, last = (
        Frame(render.unmarked, scene.camera.project(scene.compute_marker_positions(time_s)), time_s)
        for time_s, render in renders.items()
    )
    expected_masks = [render.matte > 127 for render in renders.values()]

    propagated, uncertainty = propagate_mask(
        middle,
        [(first, create_soft_mask(expected_masks[0])), (last, create_soft_mask(expected_masks[2]))],
    )

    assert compute_iou(expected_masks[0], expected_masks[1]) < 0.85 and uncertainty < 0.02
    assert compute_iou(propagated.crop_logits(Box(0, 0, 960, 540)) > 0, expected_masks[1]) > 0.96

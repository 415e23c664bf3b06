"""Fuses a mask with a second model's instance masks, which are identified by marker coverage."""

import cv2
import numpy as np

from rewild.imaging.connected_components import select_seeded_components
from rewild.imaging.morphology import make_disk_kernel
from rewild.stages.segment.soft_mask import MAX_LOGIT, SoftMask
from rewild.utils.arrays import BoolArray, FloatArray

# Fractions of the markers. A handler's leg covers a few; a duplicate of the subject covers many.
_MIN_SUBJECT_COVERAGE, _MAX_DISTRACTOR_COVERAGE = 0.5, 0.25
_ADDED_LOGIT = MAX_LOGIT / 4  # low enough for background subtraction to override it


def fuse_instances(mask: SoftMask, instances: list[BoolArray], markers_px: FloatArray) -> SoftMask:
    """Add the subject instance's components that contain a marker, and remove distractors.

    `instances` cover `mask.box`. `markers_px` is (N, 2), in the full frame's coordinates.
    """
    x, y = mask.box.to_pixel_indices(markers_px)
    coverages = [
        cv2.dilate(instance.view(np.uint8), make_disk_kernel(3))[y, x].mean()
        for instance in instances
    ]
    if max(coverages, default=0) < _MIN_SUBJECT_COVERAGE:
        return mask  # no instance is the subject, so any instance may be a part of it
    subject, _ = max(
        zip(instances, coverages, strict=True), key=lambda pair: (pair[1], -pair[0].sum())
    )
    logits = mask.logits.copy()
    # An instance's contour is coarse, so the opening removes the thin margin by which it is larger.
    additions = cv2.morphologyEx(
        (subject & (logits <= 0)).view(np.uint8), cv2.MORPH_OPEN, make_disk_kernel(2)
    )
    logits[select_seeded_components(additions.view(bool), (y, x))] = _ADDED_LOGIT
    for instance, coverage in zip(instances, coverages, strict=True):
        if coverage < _MAX_DISTRACTOR_COVERAGE:
            logits[instance & ~subject] = -MAX_LOGIT
    return SoftMask(mask.box, logits)

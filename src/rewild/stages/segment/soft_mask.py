"""A mask as logits, before thresholding."""

from dataclasses import dataclass

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.utils.arrays import FloatArray

MAX_LOGIT = 8.0  # logits are clipped to it, so that no single mask dominates a blend


@dataclass(frozen=True)
class SoftMask:
    """Logits over `box` at frame resolution, positive on the subject. Outside is background."""

    box: Box
    logits: FloatArray

    def crop_logits(self, box: Box) -> FloatArray:
        shift = np.column_stack([np.eye(2), self.box.top_left - box.top_left])
        return cv2.warpAffine(
            self.logits, shift, box.size, None, cv2.INTER_NEAREST, borderValue=-MAX_LOGIT
        )

    def find_subject_box(self) -> Box | None:
        subject_box = Box.from_mask(self.logits > 0)
        return subject_box.translate_by(self.box.top_left) if min(subject_box.size) else None

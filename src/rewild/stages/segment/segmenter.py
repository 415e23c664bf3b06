"""Combines the configured SAM back end with an optional instance segmenter."""

from collections.abc import Callable

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.models.backends import load_backend
from rewild.models.manifest import ModelManifest
from rewild.stages.segment.instance_fusion import fuse_instances
from rewild.stages.segment.sam_prompts import SamPredictor, predict_subject_mask
from rewild.stages.segment.settings import SEGMENT_BACKENDS, SegmentParameters
from rewild.stages.segment.soft_mask import SoftMask
from rewild.utils.arrays import BoolArray, FloatArray, Image

InstanceSegmenter = Callable[[Image], list[BoolArray]]


class SubjectSegmenter:
    def __init__(
        self, sam: SamPredictor, segment_instances: InstanceSegmenter | None = None
    ) -> None:
        self._sam, self._segment_instances = sam, segment_instances
        self.inference_count = 0

    def __call__(self, image: Image, crop: Box, markers_px: FloatArray) -> SoftMask:
        self.inference_count += 1
        if self._sam.uses_full_frame:
            crop = Box(0, 0, *image.shape[1::-1])
        mask = predict_subject_mask(self._sam, image, crop, markers_px)
        if self._segment_instances is None:
            return mask
        return fuse_instances(mask, self._segment_instances(image[crop.slices]), markers_px)

    def segment_at_point(self, image: Image, point_px: FloatArray) -> list[BoolArray]:
        """Return SAM's candidate masks for the (1, 2) prompt `point_px`, by descending score."""
        self._sam.set_image(image)
        mask_logits, scores = self._sam.predict_masks(point_px, None)
        return [
            cv2.resize(mask_logits[index], image.shape[1::-1]) > 0 for index in np.argsort(-scores)
        ]


def load_segmenter(
    parameters: SegmentParameters, models: ModelManifest, device: str
) -> SubjectSegmenter:
    sam = load_backend(SEGMENT_BACKENDS, parameters, models, device)
    if "segment.yolo" not in models:
        return SubjectSegmenter(sam)
    from rewild.models.yolo import YoloSegmenter

    weights = models.get_path("segment.yolo")
    yolo = YoloSegmenter(weights, device, models.scratch_directory, "segment.yolo")
    return SubjectSegmenter(sam, yolo.segment_instances)

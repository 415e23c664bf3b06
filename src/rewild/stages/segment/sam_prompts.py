"""The interface of a segmentation back end, and how it is prompted with the markers."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.imaging.morphology import make_disk_kernel
from rewild.stages.segment.mask_refinement import (
    exclude_dorsal_markers,
    find_distractors,
    remove_specks,
    suppress_distractors,
)
from rewild.stages.segment.soft_mask import MAX_LOGIT, SoftMask
from rewild.utils.arrays import FloatArray, Image

_MAX_HULL_COVERAGE = 0.6  # a higher cap would reward including the floor between the legs
_POINT_PROMPT_COUNT = 6  # with many more, SAM segments the points instead of the subject


class MaskPrompt(NamedTuple):
    """A previous prediction, as a box prompt and a mask prompt."""

    box_corners: FloatArray  # (2, 2): the top left and the bottom right, in image pixels
    logits: FloatArray  # (height, width) of the image


class SamPredictor(Protocol):
    uses_full_frame: bool  # if false, `set_image` receives a crop around the subject

    def set_image(self, image: Image) -> None: ...

    def predict_masks(
        self, points_px: FloatArray, mask_prompt: MaskPrompt | None
    ) -> tuple[FloatArray, FloatArray]:
        """Return candidate logits (N, height, width) and their scores (N,).

        `points_px` (points, 2) lie on the subject. The logits span the image, at any resolution.
        """


def predict_subject_mask(
    sam: SamPredictor, image: Image, crop: Box, markers_px: FloatArray
) -> SoftMask:
    """Segment the subject within `crop`. `markers_px` is (N, 2), in `image`'s coordinates."""
    sam.set_image(image[crop.slices])
    crop_markers_px = markers_px - crop.top_left
    points_px = _sample_farthest_points(crop_markers_px, _POINT_PROMPT_COUNT)
    initial_logits = _select_candidate(*sam.predict_masks(points_px, None), crop, markers_px)
    logits = _refine_prediction(sam, initial_logits, points_px, crop, markers_px)
    # At the image's own top edge, the component may be a tail that leaves the frame.
    distractors = find_distractors(logits) & (crop.top > 0)
    if distractors.any():
        ventral_px = exclude_dorsal_markers(crop_markers_px)
        points_px = _sample_farthest_points(ventral_px, _POINT_PROMPT_COUNT - 1)
        logits = _select_candidate(*sam.predict_masks(points_px, None), crop, markers_px)
        # These points may miss a head or a tail, so both predictions count outside `distractors`.
        logits = np.where(distractors, logits, (initial_logits + logits) / 2)
        logits = _refine_prediction(sam, logits, points_px, crop, markers_px)
    return suppress_distractors(SoftMask(crop, logits), markers_px, distractors)


def _refine_prediction(
    sam: SamPredictor, logits: FloatArray, points_px: FloatArray, crop: Box, markers_px: FloatArray
) -> FloatArray:
    """Points find the subject's extent. Box and mask prompts then add collars and dark legs."""
    # Rounding noise can lift a few distant logits above 0, which must not enlarge the box prompt.
    mask_box = Box.from_mask(remove_specks(logits > 0))
    if min(mask_box.size):
        prompt_box = mask_box.merge_with(Box.from_points(markers_px - crop.top_left))
        mask_prompt = MaskPrompt(np.reshape(prompt_box, (2, 2)) - 0.5, logits)
        refined = _select_candidate(*sam.predict_masks(points_px, mask_prompt), crop, markers_px)
        # A disagreement is more often a false negative, such as a foot, than a false positive.
        logits = (refined + np.maximum(logits, refined)) / 2
    return np.clip(logits, -MAX_LOGIT, MAX_LOGIT)


def _select_candidate(
    candidates: FloatArray, scores: FloatArray, crop: Box, markers_px: FloatArray
) -> FloatArray:
    """Return the logits with the best sum of SAM's score and marker coverage, at `crop.size`."""
    size = candidates.shape[:0:-1]
    x, y = Box(0, 0, *size).to_pixel_indices(crop.to_crop_coordinates(markers_px, size))
    hull = np.zeros(size[::-1], np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.column_stack([x, y]).astype(np.int32)), 1)

    def score_coverage(logits: FloatArray) -> float:
        marker_coverage = (cv2.dilate(logits, make_disk_kernel(1))[y, x] > 0).mean()
        # SAM may segment only the inpainted regions. A body also covers the markers' convex hull.
        hull_coverage = min((logits[hull > 0] > 0).mean(), _MAX_HULL_COVERAGE)
        border_logits = np.concatenate([logits[0], logits[-1], logits[:, 0], logits[:, -1]])
        return marker_coverage + 2 * hull_coverage - (border_logits > 0).mean()

    best_index = np.argmax(scores + np.array([score_coverage(logits) for logits in candidates]))
    return cv2.resize(candidates[best_index], crop.size, interpolation=cv2.INTER_CUBIC)


def _sample_farthest_points(points: FloatArray, count: int) -> FloatArray:
    """Farthest point sampling, starting from the medoid."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    indices = [distances.sum(axis=1).argmin()]
    while len(indices) < min(count, len(points)):
        indices.append(distances[indices].min(axis=0).argmax())
    return points[indices]

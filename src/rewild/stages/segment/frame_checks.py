"""Quality checks of a segmented frame that need no ground truth.

Each check gives a severity per frame. A frame fails a check at a severity of 1 or more.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rewild.geometry.boxes import Box
from rewild.imaging.connected_components import remove_small_components
from rewild.utils.arrays import BoolArray, FloatArray

# By check. The keys and the texts are stored in the results.
REJECTION_REASONS = {
    "slip": "the labels are not on the markers",
    "left": "a marker is left in the picture",
    "outside": "part of the subject is missing from the mask",
    "jump": "the mask jumps",
}
_NEIGHBOR_FRAME_COUNT = 4
_MAX_OUTSIDE_DISTANCE = 0.06  # fraction of the subject's size
_MAX_AREA_CHANGE = 0.25  # fraction of the mask's area
_MAX_FRAGMENT_AREA = 0.1  # fraction of the mask's area
_LIKELY_LOGIT, _CERTAIN_LOGIT = 2.0, 5.0  # of the marker detector
_MIN_MATCHED_FRACTION = 0.25  # relative to the sequence's typical fraction of matched markers


class FrameMeasurements(NamedTuple):
    area: float  # of the mask, in pixels
    # How far the two farthest markers lie outside the mask, per subject size. Weighted 3:1 toward
    # the second farthest.
    outside_distance: float
    markers_outside: int
    residual_marker_logit: float  # the maximum detection at a keypoint, after inpainting
    unmatched_detection_logit: float  # the maximum detection anywhere on the subject
    residual_marker_count: int


def measure_frame(
    box: Box,
    mask: BoolArray,
    keypoints_px: FloatArray,
    radius_px: float,
    detections_px: FloatArray,
    detection_logits: FloatArray,
) -> FrameMeasurements:
    """Measure `mask`, which covers `box`. Points are (N, 2), in the full frame's coordinates."""
    keypoints_px = keypoints_px[np.isfinite(keypoints_px[:, 0])]
    x, y = box.to_pixel_indices(keypoints_px)
    box_distances_px = np.linalg.norm(keypoints_px - box.top_left - np.column_stack([x, y]), axis=1)
    # A marker protrudes from the coat, so its center may lie slightly outside the contour.
    tolerance_px = 2 * radius_px + 2
    is_outside = ~_remove_fragments(mask, tolerance_px)
    excess_px = cv2.distanceTransform(is_outside.view(np.uint8), cv2.DIST_L2, 3) - tolerance_px
    distances_px = np.clip(excess_px[y, x] + box_distances_px, 0, sum(box.size))
    farthest_px = np.sort(np.append(distances_px, [0, 0]))[-2:]
    subject_size_px = np.hypot(*Box.from_points(keypoints_px).size)

    is_on_subject = excess_px[box.to_pixel_indices(detections_px)[::-1]] < -radius_px
    keypoint_distances_px = np.linalg.norm(detections_px[:, None] - keypoints_px, axis=2)
    is_at_keypoint = (keypoint_distances_px < radius_px + 1).any(axis=1)
    is_residual = (detection_logits > _LIKELY_LOGIT) & is_at_keypoint
    is_residual |= (detection_logits > _CERTAIN_LOGIT) & is_on_subject
    return FrameMeasurements(
        area=float(np.count_nonzero(mask)),
        outside_distance=float(farthest_px @ [0.75, 0.25] / subject_size_px),
        markers_outside=int(np.count_nonzero(distances_px)),
        residual_marker_logit=float(detection_logits[is_at_keypoint].max(initial=0)),
        unmatched_detection_logit=float(detection_logits[is_on_subject].max(initial=0)),
        residual_marker_count=int(is_residual.sum()),
    )


def _remove_fragments(mask: BoolArray, margin_px: float) -> BoolArray:
    """A detached component at a marker, such as a paw, must not hide that its leg is missing."""
    kernel = np.ones((2 * round(margin_px) + 1,) * 2, np.uint8)
    dilated = cv2.dilate(mask.view(np.uint8), kernel).view(bool)
    return mask & remove_small_components(dilated, _MAX_FRAGMENT_AREA * np.count_nonzero(dilated))


def compute_severities(
    measurements: list[FrameMeasurements],
    residuals_px: FloatArray,
    radius_px: float,
    is_tracked: BoolArray,
) -> dict[str, FloatArray]:
    """Return (frames,) severities by check. `residuals_px`, `is_tracked`: (frames, keypoints)."""
    areas = np.array([frame.area for frame in measurements], float)
    outside_distances = np.array([frame.outside_distance for frame in measurements], float)
    return {
        "slip": _compute_slip_severity(residuals_px, radius_px, is_tracked),
        "left": _compute_residual_marker_severity(measurements),
        "outside": np.where(areas > 0, outside_distances / _MAX_OUTSIDE_DISTANCE, 9),
        "jump": _compute_jump_severity(areas),
    }


def _compute_slip_severity(
    residuals_px: FloatArray, radius_px: float, is_tracked: BoolArray
) -> FloatArray:
    """Fail if most keypoints miss their markers. A single outlier may be the detector's error."""
    residuals = np.nan_to_num(residuals_px, nan=np.inf) / (radius_px + 1.5)
    matched_fractions = (residuals < 1).sum(axis=1) / np.maximum(is_tracked.sum(axis=1), 1)
    typical_fraction = np.percentile(matched_fractions, 75)
    if typical_fraction == 0:
        return np.zeros(len(residuals))  # the alignment used no marker detections
    deficits = (1 - matched_fractions / typical_fraction) / (1 - _MIN_MATCHED_FRACTION)
    max_residuals = np.where(np.isfinite(residuals), residuals, 0).max(axis=1)
    return np.maximum(np.clip(deficits, 0, None) ** 2, _compress_below_failure(max_residuals / 5))


def _compute_residual_marker_severity(measurements: list[FrameMeasurements]) -> FloatArray:
    residual_logits = np.array([frame.residual_marker_logit for frame in measurements], float)
    unmatched_logits = np.array([frame.unmatched_detection_logit for frame in measurements], float)
    # An eye or a buckle is a false positive in every frame, and is no reason to reject one.
    baseline = np.clip(np.median(unmatched_logits), _LIKELY_LOGIT, _CERTAIN_LOGIT - 1)
    unmatched_severity = _compress_below_failure((unmatched_logits - baseline) / 3)
    return np.maximum(residual_logits / _CERTAIN_LOGIT, unmatched_severity)


def _compute_jump_severity(areas: FloatArray) -> FloatArray:
    log_areas = np.log(areas + 1)
    padded = np.pad(log_areas, min(_NEIGHBOR_FRAME_COUNT, len(areas) - 1), mode="reflect")
    running_median = np.median(sliding_window_view(padded, len(padded) - len(areas) + 1), axis=1)
    return np.abs(log_areas - running_median) / np.log1p(_MAX_AREA_CHANGE)


def _compress_below_failure(scores: FloatArray) -> FloatArray:
    """Map `scores` monotonically to severities below 1, which rank frames but reject none."""
    return np.interp(scores, (0, 1, 4), (0, 0.9, 0.99))

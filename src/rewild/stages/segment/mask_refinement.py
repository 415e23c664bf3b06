"""Refines a segmenter's logits with the image and the marker positions."""

import cv2
import numpy as np

from rewild.imaging.connected_components import remove_small_components, select_seeded_components
from rewild.stages.segment.soft_mask import MAX_LOGIT, SoftMask
from rewild.utils.arrays import BoolArray, FloatArray, Image

# Scales of `_compute_distance_ramp`, as fractions of the crop's longer side.
_CONFIDENT_RADIUS, _MARKER_RADIUS, _PREVIOUS_MASK_RADIUS = 0.02, 0.06, 0.04
_TOP_EDGE_FRACTION = 0.03  # of the crop's height
_MIN_DISTRACTOR_AREA = 0.01  # fraction of the subject's area
_MAX_SPECK_AREA = 0.002  # fraction of the subject's area; the limit for holes is a third of it
_CANDIDATE_LOGIT, _CONFIDENT_LOGIT = -1.3, 2.0
_THRESHOLD_LOGIT, _THRESHOLD_LOGIT_WITH_DISTRACTORS = 0.4, 1.5
# On a scale from -1 to 1. Negative, as SAM omits more fur than it includes background.
_CONTOUR_THRESHOLD = -0.05
_GUIDED_FILTER_WINDOW = (7, 7)
_GUIDED_FILTER_EPSILON = 100.0  # squared gray levels


def find_distractors(logits: FloatArray) -> BoolArray:
    """Return low-confidence components that touch the crop's top edge, as a handler does."""
    if not (is_confident := logits >= _CONFIDENT_LOGIT).any():
        return is_confident
    is_candidate = cv2.blur(logits, (5, 5)) > _CANDIDATE_LOGIT
    is_candidate &= _compute_distance_ramp(is_confident, _CONFIDENT_RADIUS) > 0
    is_top_edge = np.zeros_like(is_candidate)
    is_top_edge[: round(_TOP_EDGE_FRACTION * len(is_top_edge)) + 1] = True
    distractors = select_seeded_components(is_candidate, is_top_edge)
    return distractors & (distractors.sum() > _MIN_DISTRACTOR_AREA * is_confident.sum())


def suppress_distractors(
    mask: SoftMask, markers_px: FloatArray, distractors: BoolArray
) -> SoftMask:
    """Remove low-confidence regions that are far from confident ones and from the markers.

    The threshold is highest on `distractors`. If there are any, it is raised everywhere, because
    the subject's occlusion disconnects their feet from them.
    """
    logits, box = mask.logits, mask.box
    if not (is_confident := logits >= _CONFIDENT_LOGIT).any():
        return mask
    threshold = _THRESHOLD_LOGIT_WITH_DISTRACTORS if distractors.any() else _THRESHOLD_LOGIT
    is_marker = np.zeros(logits.shape, bool)
    is_marker[box.to_pixel_indices(exclude_dorsal_markers(markers_px))[::-1]] = True
    penalty = np.maximum(
        threshold * _compute_distance_ramp(logits >= threshold, _CONFIDENT_RADIUS),
        _CONFIDENT_LOGIT
        * distractors
        * _compute_distance_ramp(is_confident, _CONFIDENT_RADIUS / 2),
    )
    penalized = logits - penalty * _compute_distance_ramp(is_marker, _MARKER_RADIUS)
    return SoftMask(box, np.maximum(penalized, -MAX_LOGIT).astype(np.float32))


def suppress_new_regions(
    mask: SoftMask, previous_mask: BoolArray, markers_px: FloatArray
) -> SoftMask:
    """Remove low-confidence regions that are far from the markers and from `previous_mask`."""
    is_supported = previous_mask.copy()
    is_supported[mask.box.to_pixel_indices(markers_px)[::-1]] = True
    penalty = _CONFIDENT_LOGIT * _compute_distance_ramp(is_supported, _PREVIOUS_MASK_RADIUS)
    return SoftMask(mask.box, np.maximum(mask.logits - penalty, -MAX_LOGIT))


def remove_specks(mask: BoolArray) -> BoolArray:
    """Return `mask` without its smallest connected components and holes."""
    max_area_px = _MAX_SPECK_AREA * np.count_nonzero(mask)
    return ~remove_small_components(~remove_small_components(mask, max_area_px), max_area_px / 3)


def refine_mask_edges(mask: SoftMask, image: Image) -> BoolArray:
    """Binarize `mask`, with its contour aligned to the edges of `image` by a guided filter."""

    def average_window(values: FloatArray) -> FloatArray:
        return cv2.blur(values, _GUIDED_FILTER_WINDOW)

    def sum_channels(values: FloatArray) -> FloatArray:
        return cv2.transform(values, np.ones((1, 3)))

    def repeat_channels(values: FloatArray) -> FloatArray:
        return cv2.merge([values] * 3)

    colors = image[mask.box.slices].astype(np.float32)
    scores = np.tanh(mask.logits / 2).astype(np.float32)
    mean_color, mean_score = average_window(colors), average_window(scores)
    variance = average_window(sum_channels(colors * colors)) - sum_channels(mean_color * mean_color)
    mean_product = average_window(colors * repeat_channels(scores))
    covariance = mean_product - mean_color * repeat_channels(mean_score)
    slope = covariance / repeat_channels(variance + _GUIDED_FILTER_EPSILON)
    intercept = average_window(mean_score - sum_channels(slope * mean_color))
    return sum_channels(average_window(slope) * colors) + intercept > _CONTOUR_THRESHOLD


def exclude_dorsal_markers(markers_px: FloatArray) -> FloatArray:
    """Drop the markers along the back: they protrude, and may overlap a distractor behind it."""
    extent_px = np.ptp(markers_px, axis=0).max()
    offsets = markers_px - markers_px[:, None]
    is_above = (offsets[..., 1] < -0.015 * extent_px) & (np.abs(offsets[..., 0]) < 0.12 * extent_px)
    has_marker_above = is_above.any(axis=1)
    return markers_px[has_marker_above] if has_marker_above.sum() > 2 else markers_px


def _compute_distance_ramp(mask: BoolArray, radius_fraction: float) -> FloatArray:
    """Rise from 0 at half the radius from `mask` to 1 at one and a half times the radius."""
    distances_px = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return np.clip(distances_px / (radius_fraction * max(mask.shape)) - 0.5, 0, 1)

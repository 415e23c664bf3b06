"""Estimates from the frames which markers are visible, and refines their footprints."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.geometry.trajectories import interpolate_short_gaps
from rewild.markers.base_detection import detect_marker_bases
from rewild.markers.detector import DetectionMap, MarkerDetector, select_detection_scale
from rewild.markers.footprints import compute_core_radius_px
from rewild.utils.arrays import BoolArray, FloatArray, Image

# In detector logits. The visibility threshold is this far below the median detection of the
# sequence, within this range.
_THRESHOLD_BELOW_MEDIAN, _THRESHOLD_RANGE = 5.5, (-2.5, 0.5)
_OCCLUSION_PRIOR_LOGIT = 0.6  # subtracted if the 3D geometry predicts occlusion; otherwise added
# Inpainting an occluded marker costs less than leaving a partly visible one.
_INPAINT_THRESHOLD_MARGIN = 1.2
_CONFIDENT_LOGIT = 3.0
_MIN_LOGIT = -6.0
# A base is detected in this fraction of a marker's visible frames; a dark patch of coat in fewer.
_MIN_BASE_FRACTION = 0.7
# Blur and a pixel of error would put the base of a smaller marker outside its support.
_MIN_RADIUS_WITH_BASE_PX = 3.0
_MAX_RESIDUAL_GAP_FRAMES = 12  # the reprojection error is nearly constant for this long
_SEARCH_RADIUS_IN_RADII = 7  # for a marker that is untracked or displaced from its projection
_TEMPORAL_WINDOW_FRAMES = 3


@dataclass(frozen=True)
class MarkerVisibility:
    is_visible: BoolArray  # (frames, markers)
    footprints: MarkerFootprints  # (frames, markers)
    residuals_px: FloatArray  # (frames, markers), to the detection; NaN without a confident one
    has_base: BoolArray  # (markers,)


@dataclass(frozen=True)
class _Detections:
    """The detector's evidence for each footprint, with the same leading axes."""

    logits: FloatArray
    centers_px: FloatArray
    unmatched_centers_px: FloatArray  # a nearby detection that matches no footprint; NaN if none
    has_base: BoolArray


def estimate_marker_visibility(
    frames: Iterable[Image],
    footprints: MarkerFootprints,
    is_tracked: BoolArray,
    is_occluded: BoolArray,
) -> MarkerVisibility:
    """Compare the projected `footprints` with the detections in `frames`.

    The other arguments are (frames, markers). Where `is_tracked` is false, a footprint is only an
    initial estimate. `is_occluded` is the prediction of the 3D geometry.
    """
    footprints, detections = _track_markers(frames, footprints, is_tracked)
    logits = detections.logits
    is_detected = logits > 0
    threshold = _compute_visibility_threshold(logits[is_detected])
    prior = np.where(is_occluded, -_OCCLUSION_PRIOR_LOGIT, _OCCLUSION_PRIOR_LOGIT)
    evidence = _smooth_temporally(np.clip(logits - threshold, -4, 4)) + prior
    is_visible = evidence > 0
    base_counts = (detections.has_base & is_visible).sum(axis=0)
    has_base = base_counts > _MIN_BASE_FRACTION * is_visible.sum(axis=0)

    # An unmatched detection near a recently detected marker is that marker, despite the mocap.
    is_detected_nearby = _dilate_in_time(is_detected, 1) | _dilate_in_time(is_detected, -1)
    has_unmatched = np.isfinite(detections.unmatched_centers_px[..., 0])
    is_displaced = ~is_detected & has_unmatched & (is_detected_nearby | ~is_tracked)
    is_inpainted = np.maximum(evidence, logits - threshold) > -_INPAINT_THRESHOLD_MARGIN
    is_inpainted |= (detections.has_base & has_base & ~is_occluded) | is_displaced
    # Specular highlights flicker, so short gaps are closed.
    is_in_short_gap = _dilate_in_time(is_inpainted, 1) & _dilate_in_time(is_inpainted, -1)
    is_inpainted |= is_in_short_gap & ((logits > _MIN_LOGIT) | ~is_occluded)

    has_center = logits > threshold - _INPAINT_THRESHOLD_MARGIN
    detected_centers_px = np.where(has_center[..., None], detections.centers_px, np.nan)
    detected_centers_px[is_displaced] = detections.unmatched_centers_px[is_displaced]
    footprints, residuals_px = _refine_footprints(footprints, detected_centers_px, has_base)
    return MarkerVisibility(
        is_visible=is_visible,
        footprints=footprints.keep_where(is_inpainted),
        residuals_px=np.where(is_tracked & (is_detected | is_displaced), residuals_px, np.nan),
        has_base=has_base,
    )


def _track_markers(
    frames: Iterable[Image], footprints: MarkerFootprints, is_tracked: BoolArray
) -> tuple[MarkerFootprints, _Detections]:
    """Return the footprints, with untracked ones following their detections, and the detections."""
    detector, scale = MarkerDetector(), select_detection_scale(np.nanmedian(footprints.radii_px))
    logits = np.full(is_tracked.shape, _MIN_LOGIT)
    detected_px, unmatched_px = np.full((2, *is_tracked.shape, 2), np.nan)
    has_base = np.zeros_like(is_tracked)
    footprints = replace(footprints, centers_px=footprints.centers_px.copy())
    drift_px = np.zeros((is_tracked.shape[1], 2))
    for index, image in enumerate(frames):
        centers_px = footprints.centers_px[index]
        drift_px[is_tracked[index]] = 0
        drifted_px = np.clip(centers_px + drift_px, 0, np.subtract(image.shape[1::-1], 1))
        centers_px[:] = np.where(drift_px != 0, drifted_px, centers_px)
        is_valid = footprints[index].is_valid
        if is_valid.any():
            detections = _detect_near_footprints(
                detector, image, footprints[index, is_valid], scale
            )
            logits[index, is_valid] = detections.logits
            detected_px[index, is_valid] = detections.centers_px
            unmatched_px[index, is_valid] = detections.unmatched_centers_px
            has_base[index, is_valid] = detections.has_base
        is_confident = logits[index, :, None] > _CONFIDENT_LOGIT
        confident_px = np.where(is_confident, detected_px[index], np.nan)
        drift_px += np.nan_to_num(np.fmax(unmatched_px[index], confident_px) - centers_px)
    return footprints, _Detections(logits, detected_px, unmatched_px, has_base)


def _detect_near_footprints(
    detector: MarkerDetector, image: Image, footprints: MarkerFootprints, scale: float
) -> _Detections:
    margin_px = _SEARCH_RADIUS_IN_RADII * footprints.radii_px.max() + 16
    box = Box.from_points(footprints.centers_px).pad_by(margin_px).clip_to_image(image.shape[1::-1])
    detection_map = detector.detect_markers(image[box.slices], scale)
    centers_px = footprints.centers_px - box.top_left
    cell_logits, cell_centers_px = detection_map.sample_near_points(centers_px)
    marker_indices = np.arange(len(footprints))
    all_distances_px = np.abs((cell_centers_px @ [1, 1j])[..., None] - centers_px @ [1, 1j])
    distances_px = all_distances_px[marker_indices, :, marker_indices]
    # A detection that is clearly nearer to another marker belongs to that one.
    is_nearest = distances_px < all_distances_px.min(axis=2) + 1.5 / scale
    tolerances_px = compute_core_radius_px(footprints.radii_px[:, None]).clip(min=2.5 / scale)
    penalties = (np.maximum(distances_px - tolerances_px, 0) * scale) ** 2
    cell_logits = np.where(is_nearest, np.maximum(cell_logits - penalties, _MIN_LOGIT), _MIN_LOGIT)
    best_cells = marker_indices, cell_logits.argmax(axis=1)
    logits = cell_logits[best_cells]
    unmatched_px = _assign_unmatched_peaks(
        detection_map, centers_px, footprints.radii_px, is_missed=logits < 0
    )
    return _Detections(
        logits=logits,
        centers_px=cell_centers_px[best_cells] + box.top_left,
        unmatched_centers_px=unmatched_px + box.top_left,
        has_base=detect_marker_bases(image, footprints, scale),
    )


def _assign_unmatched_peaks(
    detection_map: DetectionMap, centers_px: FloatArray, radii_px: FloatArray, is_missed: BoolArray
) -> FloatArray:
    """Return for each missed marker the strongest nearby peak outside all cores; NaN if none."""
    assigned_px = np.full((len(centers_px), 2), np.nan)
    missed_indices = np.flatnonzero(is_missed)
    if len(missed_indices) == 0:
        return assigned_px
    complex_centers = centers_px @ [1, 1j]
    core_radii_px = compute_core_radius_px(radii_px)
    search_radii_px = _SEARCH_RADIUS_IN_RADII * radii_px
    peaks_px, peak_logits = detection_map.find_peaks()
    for peak_px, logit in zip(peaks_px[::-1], peak_logits[::-1], strict=True):
        distances_px = np.abs(complex_centers - peak_px @ [1, 1j])
        if (distances_px > core_radii_px).all():
            nearest = missed_indices[distances_px[missed_indices].argmin()]
            max_distance_px = search_radii_px[nearest] * (1 if logit > _CONFIDENT_LOGIT else 0.4)
            if distances_px[nearest] < max_distance_px:
                assigned_px[nearest] = peak_px
    return assigned_px


def _compute_visibility_threshold(detected_logits: FloatArray) -> float:
    if len(detected_logits) == 0:
        return _THRESHOLD_RANGE[0]
    return float(np.clip(np.median(detected_logits) - _THRESHOLD_BELOW_MEDIAN, *_THRESHOLD_RANGE))


def _refine_footprints(
    footprints: MarkerFootprints, detected_centers_px: FloatArray, has_base: BoolArray
) -> tuple[MarkerFootprints, FloatArray]:
    """Return the footprints moved toward their detections, and their distances before the move."""
    frame_times = np.arange(len(footprints), dtype=float)
    offsets_px = interpolate_short_gaps(
        detected_centers_px - footprints.centers_px, frame_times, _MAX_RESIDUAL_GAP_FRAMES
    )
    residuals_px = np.linalg.norm(offsets_px, axis=2)
    # The detector's own error is about half a pixel, so only larger offsets are applied.
    offset_weights = np.clip(2 - 1.2 / np.maximum(residuals_px, 1e-6), 0, 1)[..., None]
    refined = MarkerFootprints.from_arrays(
        footprints.centers_px + np.nan_to_num(offset_weights * offsets_px),
        np.maximum(footprints.radii_px, np.where(has_base, _MIN_RADIUS_WITH_BASE_PX, 0)),
        footprints.motion_blur_px,
    )
    return refined, residuals_px


def _smooth_temporally(evidence: FloatArray) -> FloatArray:
    padded = np.pad(evidence, [(1, 1), (0, 0)], mode="edge")
    return 0.7 * evidence + 0.15 * (padded[:-2] + padded[2:])


def _dilate_in_time(mask: BoolArray, direction: int) -> BoolArray:
    """Return whether `mask` is true in each frame or the few after (1) or before (-1) it."""
    window = _TEMPORAL_WINDOW_FRAMES + 1
    counts = np.pad(mask[::-direction].cumsum(axis=0), [(window, 0), (0, 0)])
    return (counts[window:] > counts[:-window])[::-direction]

"""The alignment methods: estimated from marker detections, or taken from the inputs unchanged."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rewild.captures.capture import Capture
from rewild.errors import InputError
from rewild.geometry.camera import Camera
from rewild.geometry.trajectories import resample_trajectories
from rewild.io.video import convert_to_seconds, read_timestamps
from rewild.stages.align.adjustment import Adjustment
from rewild.stages.align.camera_variants import has_same_aspect_ratio
from rewild.stages.align.detection_cache import DetectionCache
from rewild.stages.align.hypotheses import AlignmentHypothesis, generate_hypotheses
from rewild.stages.align.hypothesis_fit import HypothesisFit, fit_best_hypothesis
from rewild.stages.align.settings import AlignParameters
from rewild.utils.arrays import FloatArray

# A correction is applied only if it moves the labels by this fraction of `precision_px`.
_MIN_CAMERA_EFFECT, _MIN_SPECIFIED_OFFSET_EFFECT, _MIN_DEFAULT_OFFSET_EFFECT = 0.33, 0.25, 0.12


class ExampleFrame(NamedTuple):
    frame_index: int
    detections_px: FloatArray  # (n, 2)


@dataclass(frozen=True)
class Alignment:
    camera: Camera
    times_s: FloatArray  # the video timestamps
    positions_mm: FloatArray  # (video frames, markers, 3)
    offset_s: float
    corrections: list[str]
    residual_px: float | None = None  # None if no markers were detected for comparison
    error: str = ""  # if not empty, the reason why these labels must not be used
    example_frame: ExampleFrame | None = None  # for the overlay of `check`


def align_without_refinement(capture: Capture, parameters: AlignParameters) -> Alignment:
    """Apply the calibration and `time_offset_s` without checking them against the video."""
    camera, size = capture.selected_camera.camera, capture.video_metadata.size
    fps = parameters.video_fps
    if not (capture.selected_camera.is_size_inferred or has_same_aspect_ratio(camera.size, size)):
        raise InputError(
            "{} is {}x{}, but its camera is {}x{}, ".format(capture.video, *size, *camera.size)
            + "which is a different aspect ratio. Use a calibration of the video's size, or "
            "align.method: picture."
        )
    if capture.video.is_dir() and not fps:
        raise InputError(
            f"{capture.video} is an image directory, which has no timestamps. Fill in video_fps."
        )
    hypothesis = next(generate_hypotheses(capture, parameters.diameter_mm, fps))[0]
    times_s = convert_to_seconds(capture.video, read_timestamps(capture.video), fps)
    return _build_alignment(hypothesis, times_s, Adjustment(parameters.time_offset_s or 0))


def align_to_detections(capture: Capture, parameters: AlignParameters) -> Alignment:
    """Keep the calibration and `time_offset_s` unless the detections clearly contradict them."""
    specified_offset_s, fps = parameters.time_offset_s, parameters.video_fps
    initial_offset_s = specified_offset_s or 0
    groups = generate_hypotheses(capture, parameters.diameter_mm, fps)
    first_group = next(groups)
    cache = DetectionCache(capture, first_group[0].radius_px)
    fit = first_fit = fit_best_hypothesis(first_group, cache, initial_offset_s, is_exhaustive=True)
    while not (fit and fit.is_accepted) and (group := next(groups, None)) is not None:
        fit = fit_best_hypothesis(group, cache, initial_offset_s)
    if fit is None or not fit.is_accepted or fit.hypothesis.hint:
        is_diagnosed = fit is not None and fit.is_accepted
        hint = fit.hypothesis.hint if fit and is_diagnosed else _diagnose_fit(capture, first_fit)
        return _build_refusal(first_group[0], cache, initial_offset_s, first_fit, hint)

    precision_px = fit.problem.precision_px
    min_offset_effect = (
        _MIN_DEFAULT_OFFSET_EFFECT if specified_offset_s is None else _MIN_SPECIFIED_OFFSET_EFFECT
    )
    adjustment = fit.problem.simplify_adjustment(
        fit.adjustment,
        initial_offset_s,
        min_offset_effect_px=min_offset_effect * precision_px,
        min_camera_effect_px=_MIN_CAMERA_EFFECT * precision_px,
    )
    fit = replace(fit, adjustment=adjustment)
    hypothesis = fit.hypothesis
    alignment = _build_alignment(hypothesis, cache.get_timestamps(hypothesis.fps), adjustment)
    if specified_offset_s is not None and alignment.offset_s != specified_offset_s:
        alignment.corrections.append(
            f"time_offset_s is {alignment.offset_s:.4f}, not {specified_offset_s:g}"
        )
    if hypothesis.fps != fps:
        alignment.corrections.append(
            f"the image directory has {hypothesis.fps:g} frames per second"
        )
    return replace(
        alignment, residual_px=fit.statistics.residual_px, example_frame=_select_example_frame(fit)
    )


def _build_alignment(
    hypothesis: AlignmentHypothesis, video_times_s: FloatArray, adjustment: Adjustment
) -> Alignment:
    markers, mocap_times_s = hypothesis.capture.markers, adjustment.to_mocap_times(video_times_s)
    return Alignment(
        camera=adjustment.transform_camera(hypothesis.camera),
        times_s=video_times_s,
        positions_mm=resample_trajectories(markers.positions, markers.rate, mocap_times_s),
        offset_s=float(adjustment.time_offset_s),
        corrections=[*hypothesis.corrections, *adjustment.describe_corrections()],
    )


def _select_example_frame(fit: HypothesisFit) -> ExampleFrame:
    """Select the earliest good frame, because the video must be decoded up to it."""
    counts = fit.statistics.in_view_counts + fit.statistics.inlier_counts
    index = np.argmax(counts >= 0.9 * counts.max())
    return ExampleFrame(int(fit.frame_indices[index]), fit.problem.detections[index])


def _build_refusal(
    hypothesis: AlignmentHypothesis,
    cache: DetectionCache,
    initial_offset_s: float,
    fit: HypothesisFit | None,
    hint: str,
) -> Alignment:
    """Return the error together with the uncorrected labels, which the overlay shows."""
    capture, uncorrected = hypothesis.capture, Adjustment(initial_offset_s)
    return replace(
        _build_alignment(hypothesis, cache.get_timestamps(hypothesis.fps), uncorrected),
        error=f"Refused: the markers of {capture.marker_file}, projected with camera "
        f'"{hypothesis.camera.name}", do not match those detected in {capture.video}. {hint}',
        example_frame=_select_example_frame(replace(fit, adjustment=uncorrected)) if fit else None,
    )


def _diagnose_fit(capture: Capture, fit: HypothesisFit | None) -> str:
    """Return the likely cause of a rejected fit, and how to fix it."""
    if fit is None:
        return (
            "They never project into the image at a detectable size, so the likely cause is the "
            f"wrong camera or units. Check that {capture.calibration} is of this camera and this "
            "session."
        )
    if fit.has_enough_inliers:
        outlier_times_s = fit.problem.times_s[fit.is_outlier_frame]
        return (
            f"They match only part of the video, and not between {outlier_times_s[0]:.1f} s and "
            f"{outlier_times_s[-1]:.1f} s. The likely cause is a similar but wrong trial, a cut in "
            "the video, or a camera that moved. Check the row's files, or trim the video."
        )
    if np.percentile([len(centers) for centers in fit.problem.detections], 90) < 3:
        return (
            "Almost no markers were detected, so the likely cause is the wrong video or a wrong "
            "markers.diameter_mm. If the markers are not visible, and the calibration and "
            "time_offset_s are known to be correct, set align.method to given."
        )
    inlier_count = fit.statistics.inlier_counts.sum()
    return (
        f"At the best offset, {inlier_count} of {fit.statistics.in_view_counts.sum()} match, so "
        "the likely cause is the wrong trial, or a calibration from another session. Check the "
        "row's files. A slow-motion video needs video_fps."
    )

"""Fits hypotheses to the detections, and decides whether a fit is accepted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rewild.geometry.trajectories import resample_trajectories
from rewild.stages.align.adjustment import Adjustment
from rewild.stages.align.detection_cache import DetectionCache
from rewild.stages.align.hypotheses import AlignmentHypothesis
from rewild.stages.align.refinement import AlignmentProblem, MatchStatistics
from rewild.utils.arrays import BoolArray, FloatArray, IntArray

_MIN_SUBJECT_FRAMES, _EXTRA_SUBJECT_FRAMES, _DENSE_SEARCH_FRAMES = 8, 16, 120
_MIN_INLIER_COUNT = 12
_MIN_INLIER_FRACTION_OF_IN_VIEW, _MIN_INLIER_FRACTION_OF_MATCHES = 0.14, 0.62
_MIN_INLIERS_PER_FRAME = 4
_MIN_CONSISTENT_FRAME_FRACTION = 0.8
_MAX_ROTATION_DEG = 3


@dataclass(frozen=True)
class HypothesisFit:
    hypothesis: AlignmentHypothesis
    frame_indices: IntArray  # of the sampled frames
    problem: AlignmentProblem
    adjustment: Adjustment

    @cached_property
    def statistics(self) -> MatchStatistics:
        return self.problem.compute_match_statistics(self.adjustment)

    @property
    def is_subject_in_view(self) -> BoolArray:
        in_view_counts = self.statistics.in_view_counts
        return in_view_counts >= max(0.6 * in_view_counts.max(), 1)

    @property
    def has_enough_inliers(self) -> bool:
        """Whether the fit is plausible overall, although it may fail in part of the video."""
        statistics = self.statistics
        min_inlier_count = max(
            _MIN_INLIER_COUNT,
            _MIN_INLIER_FRACTION_OF_IN_VIEW * float(statistics.in_view_counts.sum()),
            _MIN_INLIER_FRACTION_OF_MATCHES * float(statistics.match_counts.sum()),
        )
        if statistics.inlier_counts.sum() < min_inlier_count:
            return False
        if self.adjustment.rotation_deg > _MAX_ROTATION_DEG:
            return False
        # Among thousands of offsets and poses, some have one or two inliers per frame by chance.
        median_inliers = np.median(statistics.inlier_counts[self.is_subject_in_view])
        median_in_view = float(np.median(statistics.in_view_counts[self.is_subject_in_view]))
        return bool(median_inliers >= min(_MIN_INLIERS_PER_FRAME, median_in_view / 2))

    @property
    def is_outlier_frame(self) -> BoolArray:
        """Per sampled frame, whether its inlier fraction is far below that of the others."""
        fractions = self.statistics.inlier_counts / np.maximum(self.statistics.in_view_counts, 1)
        threshold = 0.3 * np.percentile(fractions[self.is_subject_in_view], 80)
        return self.is_subject_in_view & (fractions < threshold)

    @property
    def is_accepted(self) -> bool:
        max_outlier_frames = (1 - _MIN_CONSISTENT_FRAME_FRACTION) * self.is_subject_in_view.sum()
        return self.has_enough_inliers and bool(self.is_outlier_frame.sum() <= max_outlier_frames)


def fit_best_hypothesis(
    hypotheses: list[AlignmentHypothesis],
    cache: DetectionCache,
    initial_offset_s: float,
    is_exhaustive: bool = False,
) -> HypothesisFit | None:
    """Return the fit with the highest score, or None if no hypothesis has markers in view.

    If `is_exhaustive`, a poor fit is retried with more frames.
    """

    def fit_hypothesis(hypothesis: AlignmentHypothesis, extra_frames: list[int]) -> HypothesisFit:
        frame_indices, detections = cache.get_detections(hypothesis.radius_px, extra_frames)
        markers = hypothesis.capture.markers
        times_s = cache.get_timestamps(hypothesis.fps)[frame_indices]
        positions_mm = markers.positions
        if hypothesis.marker_scale != 1:
            positions_mm = hypothesis.marker_scale * positions_mm
        problem = AlignmentProblem(
            hypothesis.camera, positions_mm, markers.rate, times_s, detections, hypothesis.radius_px
        )
        adjustment = problem.fit_adjustment(initial_offset_s)
        return HypothesisFit(hypothesis, frame_indices, problem, adjustment)

    def find_best_fit(extra_frames: list[int]) -> HypothesisFit:
        fits = (fit_hypothesis(hypothesis, extra_frames) for hypothesis in feasible)
        return max(fits, key=lambda fit: fit.statistics.score)

    feasible = [hypothesis for hypothesis in hypotheses if np.isfinite(hypothesis.radius_px)]
    if not feasible:
        return None
    fit = find_best_fit([])
    frame_count = len(cache.get_timestamps(None))
    is_sparse = len(fit.frame_indices) < min(frame_count // 4, _DENSE_SEARCH_FRAMES)
    if is_exhaustive and not fit.is_accepted and is_sparse:
        # The subject may have been in view only between the sampled frames.
        fit = find_best_fit(_subsample_frames(np.arange(frame_count)[::4], _DENSE_SEARCH_FRAMES))
    is_promising = is_exhaustive or fit.has_enough_inliers
    if is_promising and fit.is_subject_in_view.sum() < _MIN_SUBJECT_FRAMES:
        subject_frames = _find_subject_frames(fit, cache.get_timestamps(fit.hypothesis.fps))
        fit = fit_hypothesis(
            fit.hypothesis, _subsample_frames(subject_frames, _EXTRA_SUBJECT_FRAMES)
        )
    return fit


def _find_subject_frames(fit: HypothesisFit, video_times_s: FloatArray) -> IntArray:
    markers = fit.hypothesis.capture.markers
    camera = fit.adjustment.transform_camera(fit.hypothesis.camera)
    mocap_times_s = fit.adjustment.to_mocap_times(video_times_s)
    positions_mm = resample_trajectories(markers.positions, markers.rate, mocap_times_s)
    in_view_counts = camera.is_in_image(camera.project(positions_mm)).sum(axis=1)
    return np.flatnonzero(in_view_counts > 0.6 * in_view_counts.max())


def _subsample_frames(frame_indices: IntArray, target_count: int) -> list[int]:
    stride = max(len(frame_indices) // target_count, 1)
    return [int(index) for index in frame_indices[::stride]]

"""Fits the clock and the camera pose so that projected markers coincide with detections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rewild.geometry.camera import Camera
from rewild.geometry.trajectories import resample_trajectories
from rewild.stages.align.adjustment import (
    ALL_PARAMETERS,
    CLOCK_DRIFT,
    ROTATION,
    TIME_OFFSET,
    TRANSLATION,
    Adjustment,
)
from rewild.stages.align.gauss_newton import apply_gauss_newton_step, compute_jacobian
from rewild.stages.align.offset_search import OFFSET_STEP_S, OffsetCandidate, find_offset_candidates
from rewild.utils.arrays import FloatArray, IntArray

_CELL_RADIANS = 0.004  # the votes then cover a camera rotation of 1.6 degrees
_TOLERANCE_RADIANS = 0.0017  # 5 mm at 3 m: the error of good mocap and calibrations
_OFFSET_CANDIDATE_COUNT = 5
_MAX_VOTES, _MIN_VOTING_FRAMES, _MAX_FITTED_FRAMES = 2e7, 24, 64
_MATCH_RADIUS_IN_TOLERANCES = 3
_VELOCITY_STEP_S = OFFSET_STEP_S / 5


@dataclass(frozen=True)
class Correspondences:
    """Pairs of a projected marker and a detection that are mutual nearest neighbors."""

    frame_indices: IntArray  # into the sampled frames
    marker_indices: IntArray
    detections_px: FloatArray  # (n, 2)
    distances_px: FloatArray

    def select_within(self, max_distance_px: float) -> "Correspondences":
        is_selected = self.distances_px < max_distance_px
        return Correspondences(
            self.frame_indices[is_selected],
            self.marker_indices[is_selected],
            self.detections_px[is_selected],
            self.distances_px[is_selected],
        )


@dataclass(frozen=True)
class MatchStatistics:
    """The counts have one entry per sampled frame."""

    in_view_counts: IntArray  # markers that project into the image
    match_counts: IntArray  # markers with a corresponding detection nearby
    inlier_counts: IntArray  # matches within `tolerance_px`
    score: float
    residual_px: float  # the median distance of the matches


class _Iteration(NamedTuple):
    gate_in_tolerances: float
    free_parameters: list[int] = ALL_PARAMETERS


@dataclass(frozen=True)
class AlignmentProblem:
    camera: Camera
    positions_mm: FloatArray  # (mocap samples, markers, 3)
    rate: float  # of the mocap, in Hz
    times_s: FloatArray  # the video timestamps of the sampled frames
    detections: list[FloatArray]  # per sampled frame, the detected centers (n, 2) in pixels
    radius_px: float

    @property
    def precision_px(self) -> float:
        """The bound on the localization error of almost all detections."""
        return 1.1 + 0.25 * self.radius_px

    @property
    def tolerance_px(self) -> float:
        """The maximum reprojection error of an inlier."""
        return max(
            self.precision_px, 0.75 * self.radius_px, _TOLERANCE_RADIANS * self.camera.focal_px
        )

    @property
    def _cell_px(self) -> float:
        return max(_CELL_RADIANS * self.camera.focal_px, self.tolerance_px)

    def fit_adjustment(self, initial_offset_s: float) -> Adjustment:
        """Return the best adjustment; one near `initial_offset_s` needs only 90% of its score."""
        subset = self._select_informative_frames(_MIN_VOTING_FRAMES)
        candidates = self._find_offset_candidates(initial_offset_s)
        fits = [subset._refine_candidate(candidate) for candidate in candidates]
        scores = [subset.compute_match_statistics(fit).score for fit in fits]
        best_fit = fits[0 if scores[0] >= 0.9 * max(scores) else np.argmax(scores)]
        return self._select_informative_frames(_MAX_FITTED_FRAMES)._run_iterations(
            best_fit, [_Iteration(2), _Iteration(1), _Iteration(1)]
        )

    def simplify_adjustment(
        self,
        best_fit: Adjustment,
        initial_offset_s: float,
        min_offset_effect_px: float,
        min_camera_effect_px: float,
    ) -> Adjustment:
        """Reset each group of parameters whose RMS effect on the labels is below its minimum.

        A correction smaller than the precision of the detections would add error.
        """
        inliers = self._match_markers(best_fit).select_within(self.tolerance_px)
        initial_vector = Adjustment(initial_offset_s).to_vector()
        accepted, free_parameters = best_fit, ALL_PARAMETERS
        for fixed_parameters, min_effect_px in (
            (TRANSLATION, min_camera_effect_px),
            (ROTATION, min_camera_effect_px),
            (CLOCK_DRIFT, min_camera_effect_px),
            (TIME_OFFSET, min_offset_effect_px),
        ):
            remaining = [index for index in free_parameters if index not in fixed_parameters]
            vector = accepted.to_vector()
            vector[fixed_parameters] = initial_vector[fixed_parameters]
            simplified = Adjustment.from_vector(vector)
            for _ in range(3):
                simplified = self._update_adjustment(
                    simplified, inliers, remaining, self.tolerance_px
                )
            reference = accepted if fixed_parameters is TIME_OFFSET else best_fit
            reference_px = self._project_matches(reference, inliers)
            shifts_px = np.linalg.norm(
                self._project_matches(simplified, inliers) - reference_px, axis=1
            )
            shifts_px = shifts_px[np.isfinite(shifts_px)]
            retains_inliers = len(shifts_px) > len(reference_px) / 2
            if retains_inliers and np.sqrt(np.mean(shifts_px**2)) < min_effect_px:
                accepted, free_parameters = simplified, remaining
        return accepted

    def compute_match_statistics(self, adjustment: Adjustment) -> MatchStatistics:
        pairs = self._match_markers(adjustment)
        matches = pairs.select_within(_MATCH_RADIUS_IN_TOLERANCES * self.tolerance_px)
        inliers = pairs.select_within(self.tolerance_px)
        is_in_image = self.camera.is_in_image(self._project_markers(adjustment))
        distances_px = matches.distances_px
        return MatchStatistics(
            in_view_counts=is_in_image.sum(axis=1),
            match_counts=np.bincount(matches.frame_indices, minlength=len(self.detections)),
            inlier_counts=np.bincount(inliers.frame_indices, minlength=len(self.detections)),
            score=float(np.exp(-2 * (pairs.distances_px / self.tolerance_px) ** 2).sum()),
            residual_px=float(np.median(distances_px)) if len(distances_px) else np.nan,
        )

    def _select_informative_frames(self, frame_count: int) -> "AlignmentProblem":
        """Keep frames with many detections, which show the subject, spread over the clip."""
        ranking = np.argsort([-len(centers) for centers in self.detections], kind="stable")
        candidates = np.sort(ranking[: 3 * frame_count])
        indices = candidates[
            np.unique(np.linspace(0, len(candidates) - 1, frame_count).astype(int))
        ]
        detections = [self.detections[index] for index in indices]
        return replace(self, times_s=self.times_s[indices], detections=detections)

    def _find_offset_candidates(self, initial_offset_s: float) -> list[OffsetCandidate]:
        mocap_times_s = np.arange(0, (len(self.positions_mm) - 0.5) / self.rate, OFFSET_STEP_S)
        stride = max(int(self.rate * 2 * OFFSET_STEP_S), 1)
        tracks_px = self.camera.project(self.positions_mm[::stride])
        votes_per_frame = len(mocap_times_s) * tracks_px.shape[1]
        subset = self._select_informative_frames(
            max(int(_MAX_VOTES / votes_per_frame), _MIN_VOTING_FRAMES)
        )
        return find_offset_candidates(
            tracks_px=tracks_px,
            track_rate=self.rate / stride,
            mocap_times_s=mocap_times_s,
            image_size=self.camera.size,
            video_times_s=subset.times_s,
            detections=subset.detections,
            cell_px=self._cell_px,
            peak_count=_OFFSET_CANDIDATE_COUNT,
            initial_offset_s=initial_offset_s,
        )

    def _refine_candidate(self, candidate: OffsetCandidate) -> Adjustment:
        pan, tilt = candidate.shift_px / self.camera.focal_px
        initial_estimate = Adjustment(candidate.offset_s, rotation_vector=np.array([-tilt, pan, 0]))
        coarse_gate = 2 * self._cell_px / self.tolerance_px
        coarse = [_Iteration(coarse_gate, TIME_OFFSET + ROTATION)] * 2
        fine = [_Iteration(coarse_gate / 2), _Iteration(1.5), _Iteration(1)]
        return self._run_iterations(initial_estimate, coarse + fine)

    def _run_iterations(
        self, adjustment: Adjustment, iterations: Sequence[_Iteration]
    ) -> Adjustment:
        """Alternate matching and optimization, as in iterative closest point."""
        for iteration in iterations:
            gate_px = iteration.gate_in_tolerances * self.tolerance_px
            pairs = self._match_markers(adjustment).select_within(2 * gate_px)
            adjustment = self._update_adjustment(
                adjustment, pairs, iteration.free_parameters, gate_px
            )
        return adjustment

    def _compute_camera_points(self, adjustment: Adjustment) -> FloatArray:
        mocap_times_s = adjustment.to_mocap_times(self.times_s)
        positions_mm = resample_trajectories(self.positions_mm, self.rate, mocap_times_s)
        return adjustment.transform_camera(self.camera).to_camera_space(positions_mm)

    def _project_markers(self, adjustment: Adjustment) -> FloatArray:
        return self.camera.project_camera_points(self._compute_camera_points(adjustment))

    def _project_matches(self, adjustment: Adjustment, pairs: Correspondences) -> FloatArray:
        points_mm = self._compute_camera_points(adjustment)
        return self.camera.project_camera_points(
            points_mm[pairs.frame_indices, pairs.marker_indices]
        )

    def _match_markers(self, adjustment: Adjustment) -> Correspondences:
        frame_indices, marker_indices = [np.empty(0, int)], [np.empty(0, int)]
        detections_px, distances_px = [np.empty((0, 2))], [np.empty(0)]
        frames = zip(self._project_markers(adjustment), self.detections, strict=True)
        for frame_index, (pixels, centers) in enumerate(frames):
            in_view = np.flatnonzero(self.camera.is_in_image(pixels))
            if len(in_view) and len(centers):
                # As complex numbers, the points need no third array axis.
                distances = np.abs((pixels[in_view] @ [1, 1j])[:, None] - centers @ [1, 1j])
                nearest = distances.argmin(axis=1)
                mutual = np.flatnonzero(
                    distances.argmin(axis=0)[nearest] == np.arange(len(in_view))
                )
                frame_indices.append(np.full(len(mutual), frame_index))
                marker_indices.append(in_view[mutual])
                detections_px.append(centers[nearest[mutual]])
                distances_px.append(distances[mutual, nearest[mutual]])
        return Correspondences(
            np.concatenate(frame_indices),
            np.concatenate(marker_indices),
            np.concatenate(detections_px),
            np.concatenate(distances_px),
        )

    def _update_adjustment(
        self,
        adjustment: Adjustment,
        pairs: Correspondences,
        free_parameters: list[int],
        gate_px: float,
    ) -> Adjustment:
        points_mm = self._compute_camera_points(adjustment)[
            pairs.frame_indices, pairs.marker_indices
        ]
        pixels = self.camera.project_camera_points(points_mm)
        advanced = replace(adjustment, time_offset_s=adjustment.time_offset_s + _VELOCITY_STEP_S)
        velocities = (self._project_matches(advanced, pairs) - pixels) / _VELOCITY_STEP_S
        jacobian = compute_jacobian(
            points_mm, velocities, self.times_s[pairs.frame_indices], self.camera.focal_px
        )
        return apply_gauss_newton_step(
            adjustment, jacobian, pairs.detections_px - pixels, free_parameters, gate_px
        )

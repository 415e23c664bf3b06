"""Projects aligned markers to keypoint labels and marker footprints."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rewild.artifacts.labels import AlignedTrial, FrameLabels
from rewild.errors import InputError, format_quoted
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.geometry.trajectories import (
    compute_velocities,
    fill_gaps_from_neighbors,
    interpolate_short_gaps,
)
from rewild.io.video import FrameReader
from rewild.keypoints.names import derive_keypoint_names
from rewild.markers.footprints import compute_marker_radius_px, compute_max_radius_px
from rewild.runner.process import logger
from rewild.stages.project.occlusion import estimate_self_occlusion
from rewild.stages.project.settings import ProjectParameters
from rewild.stages.project.visibility import MarkerVisibility, estimate_marker_visibility
from rewild.utils.arrays import FloatArray, IntArray
from rewild.utils.progress import log_progress

# A marker in a tracking gap has no label, but must still be inpainted.
_MAX_INTERPOLATED_GAP_S = 0.2
# A swapped marker appears to cross the image in one frame; real motion blur is shorter.
_MAX_BLUR_IN_SUPPORT_RADII = 2


def project_markers(
    read_frames: FrameReader, trial: AlignedTrial, parameters: ProjectParameters
) -> FrameLabels:
    """Return the keypoints, their visibility and the markers' footprints in each frame in view."""
    names = derive_keypoint_names(trial.names, parameters.rename, parameters.exclude)
    if not any(names):
        raise InputError(
            "No marker can be a keypoint: each is unlabelled, has a repeated name or matches "
            "keypoints.exclude. Label the markers and export the trial again, or exclude fewer."
        )
    if skipped := {label for label, name in zip(trial.names, names, strict=True) if not name}:
        logger.info(
            "Unlabelled, repeated or excluded markers, which are only inpainted: %s",
            format_quoted(sorted(skipped)),
        )
    keypoints = _ProjectedKeypoints.from_trial(trial, names)
    frame_indices = _select_frames_in_view(keypoints, parameters.min_in_view, trial.camera.name)
    return _label_frames(read_frames, trial, parameters, keypoints, frame_indices)


def project_all_frames(
    read_frames: FrameReader, trial: AlignedTrial, parameters: ProjectParameters
) -> FrameLabels:
    """As `project_markers`, but ignore `min_in_view`, and accept a trial without keypoints."""
    names = derive_keypoint_names(trial.names, parameters.rename, parameters.exclude)
    keypoints = _ProjectedKeypoints.from_trial(trial, names)
    return _label_frames(read_frames, trial, parameters, keypoints, np.arange(len(trial.times_s)))


@dataclass(frozen=True)
class _ProjectedKeypoints:
    names: list[str]
    marker_indices: IntArray
    points_mm: FloatArray  # (frames, keypoints, 3) in camera space
    points_px: FloatArray  # (frames, keypoints, 2); NaN outside the image

    @classmethod
    def from_trial(cls, trial: AlignedTrial, names: list[str]) -> Self:
        """`names` has one entry per marker, which is empty if the marker is not a keypoint."""
        marker_indices = np.flatnonzero(np.array(names) != "")
        positions_mm = trial.positions_mm[:, marker_indices]
        points_px = trial.camera.project(positions_mm)
        points_px[~trial.camera.is_in_image(points_px)] = np.nan
        points_mm = trial.camera.to_camera_space(positions_mm)
        return cls([name for name in names if name], marker_indices, points_mm, points_px)


def _select_frames_in_view(
    keypoints: _ProjectedKeypoints, min_in_view: float, camera_name: str
) -> IntArray:
    in_view_counts = np.isfinite(keypoints.points_px[..., 0]).sum(axis=1)
    tracked_count = np.isfinite(keypoints.points_mm[..., 0]).sum(axis=1).max()
    frame_indices = np.flatnonzero(in_view_counts >= max(min_in_view * tracked_count, 1))
    if len(frame_indices) == 0:
        raise InputError(
            f"The subject is never in view: at most {in_view_counts.max()} of its {tracked_count} "
            f'markers project into the image of camera "{camera_name}". If the camera shows only '
            f"part of the subject, lower frames.min_in_view from {min_in_view:g}."
        )
    return frame_indices


def _label_frames(
    read_frames: FrameReader,
    trial: AlignedTrial,
    parameters: ProjectParameters,
    keypoints: _ProjectedKeypoints,
    frame_indices: IntArray,
) -> FrameLabels:
    points_mm = keypoints.points_mm[frame_indices]
    is_tracked = np.isfinite(trial.positions_mm[frame_indices, :, 0])
    is_occluded = np.zeros_like(is_tracked)
    is_occluded[:, keypoints.marker_indices] = list(map(estimate_self_occlusion, points_mm))
    positions_mm = interpolate_short_gaps(
        trial.positions_mm, trial.times_s, _MAX_INTERPOLATED_GAP_S
    )
    if parameters.detects_markers:
        positions_mm = fill_gaps_from_neighbors(positions_mm, trial.times_s)
        footprints = _project_footprints(trial, positions_mm, parameters)
        frames = log_progress(read_frames(frame_indices.tolist()), len(frame_indices))
        visibility = estimate_marker_visibility(
            frames, footprints[frame_indices], is_tracked, is_occluded
        )
    else:
        footprints = _project_footprints(trial, positions_mm, parameters)[frame_indices]
        visibility = MarkerVisibility(
            is_visible=~is_occluded,
            footprints=footprints,
            residuals_px=np.full(is_occluded.shape, np.nan),
            has_base=np.zeros(len(trial.names), bool),
        )
    return FrameLabels(
        camera=trial.camera,
        names=keypoints.names,
        frame_indices=frame_indices,
        times_s=trial.times_s[frame_indices],
        keypoints_px=keypoints.points_px[frame_indices],
        points_mm=points_mm,
        marker_radius_px=float(np.nanmedian(footprints.radii_px)),
        is_visible=visibility.is_visible[:, keypoints.marker_indices],
        residuals_px=visibility.residuals_px[:, keypoints.marker_indices],
        footprints=visibility.footprints,
        has_base=visibility.has_base,
        floor_plane=trial.floor_plane,
    )


def _project_footprints(
    trial: AlignedTrial, positions_mm: FloatArray, parameters: ProjectParameters
) -> MarkerFootprints:
    camera, times_s = trial.camera, trial.times_s
    centers_px = camera.project(positions_mm)
    radii_px = compute_marker_radius_px(
        camera.to_camera_space(positions_mm)[..., 2],
        diameter_mm=parameters.diameter_mm,
        focal_px=camera.focal_px,
    )
    support_px = compute_max_radius_px(radii_px)[..., None]
    exposure_s = parameters.shutter * np.median(np.diff(times_s)) if len(times_s) > 1 else 0
    motion_blur_px = compute_velocities(centers_px, times_s) * exposure_s / 2
    blur_length_px = np.linalg.norm(motion_blur_px, axis=2, keepdims=True)
    motion_blur_px /= np.maximum(blur_length_px / (_MAX_BLUR_IN_SUPPORT_RADII * support_px), 1)
    # A marker whose center is just outside the image is still partly visible.
    overlaps_image = (centers_px > -support_px) & (centers_px < camera.size + support_px - 1)
    # A point very near the lens is a spurious reflection.
    has_plausible_size = support_px < min(camera.size) / 4
    footprints = MarkerFootprints.from_arrays(centers_px, radii_px, motion_blur_px)
    return footprints.keep_where(np.all(overlaps_image & has_plausible_size, axis=2))

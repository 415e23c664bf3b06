"""Writes a copy of one video without its markers, outside the workflow."""

import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rewild.artifacts.inpainting import create_clean_frame_reader
from rewild.artifacts.labels import AlignedTrial
from rewild.captures.calibration.reader import list_camera_names, read_cameras, select_camera
from rewild.captures.capture import read_capture
from rewild.errors import InputError, InputWarning, format_quoted
from rewild.io.atomic import write_atomically
from rewild.io.video import create_frame_reader
from rewild.io.video_encoding import VIDEO_SUFFIXES, encode_video_like
from rewild.stages.align import AlignParameters, align_capture
from rewild.stages.inpaint import InpaintParameters, inpaint_markers, inpaint_with_patch_net
from rewild.stages.project import ProjectParameters, project_all_frames

_MAX_EXTENSION_S = 0.2


@dataclass(frozen=True)
class RemovalSummary:
    frame_count: int
    inpainted_frame_count: int
    warnings: list[str]


def remove_markers(
    video: Path,
    markers: Path,
    calibration: Path,
    output_path: Path,
    camera_name: str | None,
    diameter_mm: float,
) -> RemovalSummary:
    """Write every frame of `video`, with its markers inpainted, to the new file `output_path`."""
    _check_output_path(output_path)
    with write_atomically(output_path) as temporary_path:
        temporary_path.touch()  # an unwritable directory fails before the slow stages
        with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
            trial = _align_files(video, markers, calibration, camera_name, diameter_mm)
        trial = _extend_trajectories(trial)
        read_frames = create_frame_reader(video)
        labels = project_all_frames(read_frames, trial, ProjectParameters(diameter_mm=diameter_mm))
        inpainted = inpaint_markers(
            read_frames, labels, inpaint_with_patch_net, InpaintParameters()
        )
        frames = create_clean_frame_reader(read_frames, inpainted)(labels.frame_indices.tolist())
        encode_video_like(video, temporary_path, frames, labels.times_s)
        _check_output_path(output_path)  # another process may have created it meanwhile

    messages = list(dict.fromkeys(str(warning.message) for warning in caught))
    frame_count = len(trial.times_s)
    if untracked_count := int(np.isnan(trial.positions_mm).all(axis=(1, 2)).sum()):
        messages.append(
            f"{markers} has no tracked marker in {untracked_count} of the {frame_count} frames. "
            "Any marker that is visible in those frames may remain."
        )
    return RemovalSummary(frame_count, int((labels.count_inpainted_markers() > 0).sum()), messages)


def _check_output_path(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and is never overwritten. Choose another --out.")
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise InputError(
            f"--out is {path}, but must end in one of {format_quoted(VIDEO_SUFFIXES)}."
        )


def _align_files(
    video: Path, markers: Path, calibration: Path, camera_name: str | None, diameter_mm: float
) -> AlignedTrial:
    """Align the capture. The stages' errors refer to a sheet, so these add the options' names."""
    cameras = read_cameras(calibration)
    try:
        select_camera(calibration, cameras, camera_name)
    except InputError as error:
        names = format_quoted(list_camera_names(cameras))
        raise InputError(
            f"Set --camera to one of the cameras in {calibration}: {names}."
        ) from error
    capture = read_capture(video, markers, calibration, camera_name, None)
    try:
        return align_capture(capture, AlignParameters(diameter_mm=diameter_mm))
    except InputError as error:
        raise InputError(
            f"{error}\nThis command takes markers.diameter_mm as --diameter-mm (now "
            f"{diameter_mm:g}). Other settings need a project; see `rewild init`."
        ) from error


def _extend_trajectories(trial: AlignedTrial) -> AlignedTrial:
    """Repeat the first and last marker positions in the frames just outside the mocap recording.

    The two recordings rarely start and end together. Detection then refines these positions.
    """
    tracked_indices = np.flatnonzero(np.isfinite(trial.positions_mm).any(axis=(1, 2)))
    frame_indices = np.arange(len(trial.times_s))
    nearest_indices = frame_indices.clip(tracked_indices[0], tracked_indices[-1])
    is_near = np.abs(trial.times_s - trial.times_s[nearest_indices]) <= _MAX_EXTENSION_S
    source_indices = np.where(is_near, nearest_indices, frame_indices)
    return replace(trial, positions_mm=trial.positions_mm[source_indices])

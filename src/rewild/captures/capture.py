"""Reads the video metadata, the markers and the calibration of one capture."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from rewild.captures.calibration.fields import CalibrationEntry
from rewild.captures.calibration.reader import read_cameras, select_camera
from rewild.captures.mocap.reader import Markers, read_markers
from rewild.errors import InputError
from rewild.io.video import VideoMetadata, check_frame_count, read_video_metadata
from rewild.utils.limits import MAX_IMAGE_SIDE_PX, MAX_MARKERS


@dataclass(frozen=True)
class Capture:
    """One trial as recorded by one camera. Markers and video are not yet synchronized."""

    video: Path
    marker_file: Path
    calibration: Path
    video_metadata: VideoMetadata
    markers: Markers
    selected_camera: CalibrationEntry
    cameras: list[CalibrationEntry]


def read_capture(
    video: str | PathLike[str],
    markers: str | PathLike[str],
    calibration: str | PathLike[str],
    camera: str | None = None,
    unit: str | None = None,
) -> Capture:
    """Read the three inputs of a capture. Only the first video frame is decoded.

    `video` is a video file or an image directory. `markers` is as for `read_markers`, and
    `calibration`, `camera` and `unit` are the `path`, `name` and `unit` of `read_camera`.

    In the result, `markers.positions` is (frames, markers, 3) in mm, `video_metadata.size` is
    (width, height) in pixels, and `selected_camera.camera` is the `Camera`.
    Raises one `InputError` that reports every unreadable or oversized input.
    """
    video, markers, calibration = Path(video), Path(markers), Path(calibration)
    errors = []

    def try_read(read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return read(*arguments)
        except InputError as error:
            errors.append(str(error))
            return None

    video_metadata, mocap = (
        try_read(_read_bounded_metadata, video),
        try_read(_read_bounded_markers, markers),
    )
    cameras = try_read(read_cameras, calibration, unit)
    selected_camera = cameras and try_read(select_camera, calibration, cameras, camera)
    if errors:
        raise InputError(" Also, ".join(errors))
    return Capture(video, markers, calibration, video_metadata, mocap, selected_camera, cameras)


def _read_bounded_metadata(path: Path) -> VideoMetadata:
    video_metadata = read_video_metadata(path)
    check_frame_count(path, video_metadata.estimated_frame_count)
    if max(video_metadata.size) > MAX_IMAGE_SIDE_PX:
        raise InputError(
            f"{path} has a side of {max(video_metadata.size)} px, and the limit is "
            f"{MAX_IMAGE_SIDE_PX}. Scale it down; the calibration needs no change."
        )
    return video_metadata


def _read_bounded_markers(path: Path) -> Markers:
    if len((markers := read_markers(path)).names) > MAX_MARKERS:
        raise InputError(
            f"{path} has {len(markers.names):,} markers, and the limit is {MAX_MARKERS:,}. "
            "Export the trial without its unlabeled trajectories."
        )
    return markers

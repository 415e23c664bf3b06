"""Writes captures of any length by looping a short one."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rewild import read_camera, read_markers
from rewild.captures.calibration.toml import write_toml_camera
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.geometry.trajectories import resample_trajectories
from rewild.io.video import open_video_writer, read_frames, read_timestamps, read_video_metadata

VIDEO_RATE = 30


def build_row(name: str, capture: Path) -> dict[str, str]:
    """Return the sheet row of the capture in the directory `capture`."""
    files = {"video": "video.mp4", "markers": "markers.c3d", "calibration": "calibration.toml"}
    return {"sequence": name, "subject": name} | {
        column: str(capture / file_name) for column, file_name in files.items()
    }


def write_looped_capture(
    capture: Path, frame_count: int, directory: Path, canvas: tuple[int, int] | None = None
) -> Path:
    """Write `capture` looped forward and backward, padded to the size `canvas` if given."""
    times_s = read_timestamps(capture / "video.mp4")
    size = read_video_metadata(capture / "video.mp4").size
    images = list(read_frames(capture / "video.mp4", range(len(times_s))))
    width, height = canvas or size
    padding = 0, height - size[1], 0, width - size[0]
    last_index = len(images) - 1
    with open_video_writer(directory / "video.mp4", (width, height), VIDEO_RATE) as write_frame:
        for frame_index in range(frame_count):
            image = images[abs((frame_index + last_index) % (2 * last_index) - last_index)]
            write_frame(cv2.copyMakeBorder(image, *padding, cv2.BORDER_REPLICATE))
    markers = read_markers(capture / "markers.c3d")
    reversal_s, mocap_times_s = (
        times_s[-1],
        np.arange(0, frame_count / VIDEO_RATE, 1 / markers.rate),
    )
    source_times_s = np.abs((mocap_times_s + reversal_s) % (2 * reversal_s) - reversal_s)
    positions = resample_trajectories(markers.positions, markers.rate, source_times_s)
    write_c3d(directory / "markers.c3d", markers.names, markers.rate, positions)
    camera = read_camera(capture / "calibration.toml")
    write_toml_camera(directory / "calibration.toml", replace(camera, size=(width, height)))
    return directory

"""Writes points as a TRC file, for OpenSim."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rewild.io.atomic import write_atomically
from rewild.utils.arrays import FloatArray

_HEADER_KEYS = (
    "DataRate CameraRate NumFrames NumMarkers Units OrigDataRate OrigDataStartFrame OrigNumFrames"
)


def write_trc(
    path: Path, names: Sequence[str], start_s: float, rate: float, positions_mm: FloatArray
) -> None:
    """Write `positions_mm` (frames, points, 3), sampled at `rate` Hz from `start_s`."""
    frame_count = len(positions_mm)
    lines: list[Sequence[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        _HEADER_KEYS.split(),
        [rate, rate, frame_count, len(names), "mm", rate, 1, frame_count],
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{index + 1}" for index in range(len(names)) for axis in "XYZ")],
        [],
    ]
    for frame_index, points in enumerate(positions_mm):
        cells = ("NaN" if np.isnan(value) else f"{value:.3f}" for value in points.flat)
        lines.append([frame_index + 1, f"{start_s + frame_index / rate:.6f}", *cells])
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(
            "".join("\t".join(map(str, line)) + "\n" for line in lines), "utf-8"
        )

"""The outputs of the `align` and `project` stages: synchronized markers, and their labels."""

from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Self, TypeVar, get_type_hints

import numpy as np
from numpy.lib.npyio import NpzFile

from rewild.geometry.camera import Camera
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.io.atomic import write_atomically
from rewild.utils.arrays import BoolArray, FloatArray, IntArray, Size

Record = TypeVar("Record")


@dataclass(frozen=True)
class _NpzRecord:
    camera: Camera
    names: list[str]

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            np.savez(temporary_path, **_flatten_record(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as archive:
            return _read_record(cls, archive)


@dataclass(frozen=True)
class AlignedTrial(_NpzRecord):
    """Every marker, named as in its file, at the timestamp of every video frame."""

    times_s: FloatArray  # (frames,)
    positions_mm: FloatArray  # (frames, markers, 3) in world space; NaN if missing
    floor_plane: FloatArray  # in camera space; see `geometry.floor.estimate_floor_plane`


@dataclass(frozen=True)
class FrameLabels(_NpzRecord):
    """The labels of the selected frames. `names` are those of the keypoints."""

    frame_indices: IntArray
    times_s: FloatArray
    keypoints_px: FloatArray  # (frames, keypoints, 2); NaN if missing or outside the image
    points_mm: FloatArray  # (frames, keypoints, 3) in camera space; NaN if missing
    marker_radius_px: float  # the median over frames and markers
    is_visible: BoolArray  # (frames, keypoints)
    residuals_px: FloatArray  # (frames, keypoints), to the detection; NaN without a confident one
    footprints: MarkerFootprints  # (frames, markers), including markers that are not keypoints
    has_base: BoolArray  # (markers,), whether a dark base is visible beside the marker
    floor_plane: FloatArray

    def count_inpainted_markers(self) -> IntArray:
        """Return the number of markers that are inpainted in each frame."""
        return self.footprints.is_valid.sum(axis=1)


def _flatten_record(record: Any, prefix: str = "") -> dict[str, Any]:
    """Return the fields by name. Those of a nested record are named like `camera_matrix`."""
    arrays: dict[str, Any] = {}
    for field in fields(record):
        key, value = prefix + field.name, getattr(record, field.name)
        arrays |= _flatten_record(value, f"{key}_") if is_dataclass(value) else {key: value}
    return arrays


def _read_record(record_type: type[Record], archive: NpzFile, prefix: str = "") -> Record:
    values: dict[str, object] = {}
    for name, field_type in get_type_hints(record_type).items():
        key = prefix + name
        if isinstance(field_type, type) and is_dataclass(field_type):
            values[name] = _read_record(field_type, archive, f"{key}_")
        elif field_type == Size:
            values[name] = tuple(archive[key].tolist())
        elif field_type in (str, bool, float, list[str]):
            values[name] = archive[key].tolist()
        else:
            values[name] = archive[key]
    return record_type(**values)

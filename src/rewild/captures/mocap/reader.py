"""Reads the physical markers of a trial from any supported format."""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from rewild.captures.mocap.c3d_file import read_c3d
from rewild.captures.mocap.text_formats import read_3ddogs_points, read_trc
from rewild.keypoints.names import remove_subject_prefix
from rewild.utils.arrays import FloatArray

_READERS = {".trc": read_trc, ".txt": read_3ddogs_points}
# Plug-in Gait stores each segment's origin and three axes as points, and flags none of them.
_SEGMENT_POINT = re.compile(r"(.*:)?(PEL|HED|TRX|[LR](FE|TI|FO|TO|CL|HU|RA|HN))[OALP]")
# Centers of mass, and of the hip, knee, ankle, shoulder, elbow and wrist joints.
_MODELED_CENTER = re.compile(r"CentreOfMass.*|([LR][._ ]?)?[HKASEW]JC([._ ].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Markers:
    """Marker trajectories, in the coordinate system of their file."""

    names: list[str]  # in file order; empty for an unlabeled marker
    rate: float  # in Hz
    positions: FloatArray  # (frames, markers, 3) in mm, NaN where missing


def read_markers(path: str | PathLike[str]) -> Markers:
    """Read the marker trajectories of a C3D, TRC (.trc) or 3DDogs (.txt) file.

    `positions` is (frames, markers, 3) in mm on the file's axes, with NaN for gaps. Frame `i` is
    `i / rate` seconds after the first. Modeled points (angles, forces, joint centers) are omitted.
    Raises `InputError` if the file is unreadable. A truncated file gives its complete frames and
    an `InputWarning`.
    """
    path = Path(path)
    points = _READERS.get(path.suffix.lower(), read_c3d)(path)
    labels = set(points.labels)
    physical_indices = [
        index
        for index, label in enumerate(points.labels)
        if not (label and label in points.modeled_labels)
        and not _MODELED_CENTER.fullmatch(remove_subject_prefix(label))
        and not _is_segment_point(label, labels)
    ]
    positions = points.positions_mm
    if len(physical_indices) < len(points.labels):
        positions = positions[:, physical_indices]
    return Markers([points.labels[index] for index in physical_indices], points.rate, positions)


def _is_segment_point(label: str, labels: set[str]) -> bool:
    # All four must be present, since RCLA alone is a marker on the clavicle.
    return bool(_SEGMENT_POINT.fullmatch(label)) and all(
        label[:-1] + suffix in labels for suffix in "OALP"
    )

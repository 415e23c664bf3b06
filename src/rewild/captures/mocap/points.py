"""Point trajectories, and the conversions that all marker formats share."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rewild.errors import InputError, InputWarning
from rewild.geometry.units import MM_PER_UNIT
from rewild.utils.arrays import FloatArray
from rewild.utils.batches import split_rows

# Keyed by a unit's first three letters, since C3D files truncate "meters".
_MM_PER_UNIT = MM_PER_UNIT | {"mil": 1, "cen": 10, "met": 1000}


@dataclass(frozen=True)
class PointTrajectories:
    labels: list[str]
    rate: float  # in Hz
    positions_mm: FloatArray  # (frames, points, 3), NaN where missing
    modeled_labels: Collection[str] = ()  # labels that the file itself declares not to be markers


def convert_to_mm(positions: FloatArray, unit: str, path: Path) -> FloatArray:
    """Convert (frames, points, 3) in place. All-zero and non-finite points become NaN."""
    if unit.lower()[:3] not in _MM_PER_UNIT:
        raise InputError(f'{path} has the unknown unit "{unit}". Export it in mm, cm or m.')
    with np.errstate(over="ignore", invalid="ignore"):
        positions *= _MM_PER_UNIT[unit.lower()[:3]]
        for rows in split_rows(*positions.shape[:2]):
            batch = positions[rows]
            l1_norm = np.abs(batch[..., 0]) + np.abs(batch[..., 1]) + np.abs(batch[..., 2])
            batch[(l1_norm == 0) | ~np.isfinite(l1_norm)] = np.nan
    return positions


def warn_truncated_file(path: Path, frame_count: int, declared_count: int) -> None:
    warnings.warn(
        f"{path} ends early: only {frame_count} of its {declared_count} frames are present. "
        "Copy or export it again if you need the rest.",
        InputWarning,
        stacklevel=4,
    )

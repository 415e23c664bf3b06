"""The output of the `matte` stage."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rewild.artifacts.array_stream import read_array_stream, write_array_stream
from rewild.geometry.boxes import Box
from rewild.imaging.sparse_pixels import SparsePixels


@dataclass(frozen=True)
class SubjectMatte:
    box: Box
    alpha: NDArray[np.uint8]  # (height, width) of `box`, 0 to 255
    foreground: SparsePixels  # in `box`: where the foreground color differs from the clean frame's
    decoys_px: NDArray[np.floating]  # (decoys, 2) in the full frame; NaN for an unplaced decoy


@dataclass(frozen=True)
class MattedFrame:
    frame_index: int
    mattes: tuple[SubjectMatte, ...]  # one per subject, from back to front


def write_matted_frames(path: Path, frames: Iterable[MattedFrame]) -> None:
    records = (
        (
            frame.frame_index,
            (matte.box, matte.alpha, *matte.foreground.to_deltas(), matte.decoys_px),
        )
        for frame in frames
        for matte in frame.mattes
    )
    write_array_stream(path, records)


def read_matted_frames(path: Path) -> Iterator[MattedFrame]:
    for frame_index, records in groupby(read_array_stream(path), itemgetter(0)):
        mattes = tuple(
            SubjectMatte(
                Box(*box.tolist()), alpha, SparsePixels.from_deltas(deltas, colors), decoys
            )
            for _, (box, alpha, deltas, colors, decoys) in records
        )
        yield MattedFrame(frame_index, mattes)

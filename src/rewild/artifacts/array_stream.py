"""A compressed file of NumPy arrays per frame, which is written and read one frame at a time."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewild.io.atomic import write_atomically


def write_array_stream(path: Path, records: Iterable[tuple[int, Sequence[ArrayLike]]]) -> None:
    """Write pairs of a frame index and that frame's arrays."""
    with write_atomically(path) as temporary, gzip.open(temporary, "wb", compresslevel=1) as file:
        for frame_index, arrays in records:
            for array in ((frame_index, len(arrays)), *arrays):
                np.lib.format.write_array(file, np.asarray(array))


def read_array_stream(path: Path) -> Iterator[tuple[int, list[NDArray[Any]]]]:
    with gzip.open(path) as file:
        while file.peek(1):
            frame_index, array_count = np.lib.format.read_array(file).tolist()
            yield frame_index, [np.lib.format.read_array(file) for _ in range(array_count)]

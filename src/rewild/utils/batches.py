"""Bounds the temporary arrays of a row-wise computation on a long trial."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_POINTS_PER_BATCH = 50_000


def split_rows(row_count: int, points_per_row: int) -> list[slice]:
    """Return consecutive slices of about `_POINTS_PER_BATCH` points each."""
    batch_size = max(_POINTS_PER_BATCH // max(points_per_row, 1), 1)
    return [slice(start, start + batch_size) for start in range(0, row_count, batch_size)]


def map_batches(
    function: Callable[[NDArray[Any]], NDArray[Any]], rows: NDArray[Any], points_per_row: int
) -> NDArray[Any]:
    """Return `function(rows)`, evaluated in batches. Each output row depends on one input row."""
    batches = split_rows(len(rows), points_per_row)
    if len(batches) <= 1:
        return function(rows)
    first_output = function(rows[batches[0]])
    output = np.empty((len(rows), *first_output.shape[1:]), first_output.dtype)
    output[batches[0]] = first_output
    for batch in batches[1:]:
        output[batch] = function(rows[batch])
    return output

"""Marker formats with one text row per frame: TRC, and that of the 3DDogs-Lab release."""

import math
import re
from array import array
from pathlib import Path
from warnings import warn

import numpy as np

from rewild.captures.mocap.points import PointTrajectories, convert_to_mm, warn_truncated_file
from rewild.errors import InputError, InputWarning
from rewild.io.files import read_text
from rewild.utils.arrays import FloatArray, IntArray
from rewild.utils.limits import MAX_MARKER_FILE_MB

_HINT = "Correct it, or export the trial again."
_MAX_HEADER_LINES = 20
_MAX_FRAMES_PER_ROW = 10  # a larger frame number indicates corruption, not a gap


def read_trc(path: Path) -> PointTrajectories:
    lines = read_text(path, MAX_MARKER_FILE_MB).splitlines(keepends=True)
    keys_index, names_index = (
        _find_header_line(path, lines, prefix) for prefix in ("DataRate", "Frame#")
    )
    keys, values = (_split_cells(line) for line in [*lines, ""][keys_index : keys_index + 2])
    header = dict(zip(map(str.lower, keys), values, strict=False))
    names = _split_cells(lines[names_index])[2:]
    if "\t" in lines[names_index]:
        if any(names[1::3] + names[2::3]):
            raise InputError(
                f"{path}, line {names_index + 1} does not name every third column. {_HINT}"
            )
        names = names[::3]
    table = _parse_table(
        path, lines, names_index + 1, 2, len(names), _parse_number(header.get("numframes"))
    )
    frame_indices = _compute_frame_indices(path, table[:, 0])
    rate = _resolve_trc_rate(
        path, _parse_number(header.get("datarate")), frame_indices, table[:, 1]
    )
    return _build_trajectories(
        path, names, rate, frame_indices, table[:, 2:], header.get("units", "")
    )


def read_3ddogs_points(path: Path) -> PointTrajectories:
    lines = read_text(path, MAX_MARKER_FILE_MB).splitlines(keepends=True)
    rate_index, names_index = (
        _find_header_line(path, lines, prefix) for prefix in ("fps", "frame_num")
    )
    rate, names = _parse_number(lines[rate_index].split()[-1]), lines[names_index].split()[1:]
    if rate <= 0:
        raise InputError(f'{path}, line {rate_index + 1} is not like "fps 60". {_HINT}')
    lines = [line.replace("\t", " ") for line in lines]
    table = _parse_table(path, lines, names_index + 1, 1, len(names), declared_count=0)
    return _build_trajectories(
        path, names, rate, _compute_frame_indices(path, table[:, 0]), table[:, 1:], "m"
    )


def _split_cells(line: str) -> list[str]:
    """An empty tab-separated cell is a gap. Trailing empty cells are dropped."""
    line = line.rstrip()
    return [cell.strip(' "') for cell in line.split("\t")] if "\t" in line else line.split()


def _find_header_line(path: Path, lines: list[str], prefix: str) -> int:
    for index, line in enumerate(lines[:_MAX_HEADER_LINES]):
        if line.lstrip(' \t"').lower().startswith(prefix.lower()):
            return index
    raise InputError(
        f'{path} has no header line that starts with "{prefix}". Export the trial as C3D or TRC.'
    )


def _parse_number(cell: str | None) -> float:
    try:
        number = float((cell or "0").replace(",", "."))
    except ValueError:
        return 0
    return number if math.isfinite(number) else 0


def _parse_table(
    path: Path,
    lines: list[str],
    start: int,
    leading_count: int,
    marker_count: int,
    declared_count: float,
) -> FloatArray:
    """Parse the rows from `start` on: `leading_count` cells, then x, y and z per marker.

    Empties `lines`, so that the text and the table are not in memory together.
    """
    # One buffer is released whole, whereas an array per row would fragment the heap.
    values = array("d")
    row_lengths: list[int] = []
    for line_number, line in enumerate(lines[start:], start + 1):
        cells = _split_cells(line.replace(",", "."))
        if not cells or (not row_lengths and re.match(r'[\s"]*X\d*\b', line, re.IGNORECASE)):
            continue
        if not line.endswith(("\n", "\r")) and (
            len(row_lengths) + 1 < declared_count
            or (not declared_count and len(cells) < leading_count + 3 * marker_count)
        ):
            declared_count = max(declared_count, len(row_lengths) + 1)
            break  # truncated, possibly within a number
        try:
            row = np.array([cell or "nan" for cell in cells], float)
        except ValueError as error:
            raise InputError(f"{path}, line {line_number}: {error}. {_HINT}") from error
        is_missing = np.isnan(row[leading_count:])
        is_complete = (
            len(row) >= leading_count
            and len(is_missing) % 3 == 0
            and np.isfinite(row[:leading_count]).all()
        )
        if (
            not is_complete
            or (is_missing[::3] != is_missing[2::3]).any()
            or (is_missing[::3] != is_missing[1::3]).any()
        ):
            raise InputError(
                f"{path}, line {line_number} lacks a cell or has one too many. {_HINT}"
            )
        if "\t" not in line and len(is_missing) != 3 * marker_count:
            raise InputError(
                f"{path}, line {line_number} has {len(is_missing) // 3} markers "
                f"for {marker_count} names. {_HINT}"
            )
        values.frombytes(row.tobytes())
        row_lengths.append(len(row))
    lines.clear()
    row_count = len(row_lengths)
    if not row_count or not marker_count:
        raise InputError(f"{path} contains no {'frames' if marker_count else 'markers'}. {_HINT}")
    if row_count < declared_count:
        warn_truncated_file(path, row_count, round(declared_count))
    width = max(leading_count + 3 * marker_count, *row_lengths)
    if row_count * width > 100 * len(values) + 1e6:
        raise InputError(f"{path} has almost no positions in its rows. {_HINT}")
    table = np.full((row_count, width), np.nan)
    table[np.arange(width) < np.array(row_lengths)[:, None]] = np.frombuffer(values)
    return table


def _compute_frame_indices(path: Path, frame_numbers: FloatArray) -> IntArray:
    """Return each row's frame index, starting at 0. Omitted rows become gaps."""
    frame_indices = frame_numbers - frame_numbers[0]
    if len(
        invalid_indices := np.flatnonzero(
            (np.diff(frame_indices) < 1) | (frame_indices[1:] % 1 != 0)
        )
    ):
        previous, current = frame_numbers[invalid_indices[0] : invalid_indices[0] + 2]
        raise InputError(f"{path} has frame {current:g} after frame {previous:g}. {_HINT}")
    # A resampled trial may keep every other frame's number.
    frame_indices = frame_indices / (np.diff(frame_indices).min() if len(frame_indices) > 1 else 1)
    if frame_indices[-1] > _MAX_FRAMES_PER_ROW * len(frame_indices) or (frame_indices % 1).any():
        raise InputError(f"{path} skips frame numbers before frame {frame_numbers[-1]:g}. {_HINT}")
    return frame_indices.astype(int)


def _resolve_trc_rate(
    path: Path, header_rate: float, frame_indices: IntArray, times_s: FloatArray
) -> float:
    """Prefer the header's rate, since times are rounded, unless the times contradict it."""
    elapsed_s = times_s - times_s[0]
    if header_rate > 0 and (
        not elapsed_s.any() or np.abs(elapsed_s * header_rate - frame_indices).max() < 1
    ):
        return header_rate
    rate = float(frame_indices[-1] / elapsed_s[-1]) if elapsed_s[-1] > 0 else 0
    if not 0 < rate < 1e5 or np.abs(elapsed_s * rate - frame_indices).max() >= 1:
        raise InputError(f"{path} has times that do not advance with its frames. {_HINT}")
    if header_rate > 0:
        warn(
            f"{path} has a DataRate of {header_rate:g}, but its times advance at {rate:g} Hz, "
            "which is used.",
            InputWarning,
            stacklevel=4,
        )
    return rate


def _build_trajectories(
    path: Path, names: list[str], rate: float, frame_indices: IntArray, table: FloatArray, unit: str
) -> PointTrajectories:
    positions = np.full((frame_indices[-1] + 1, table.shape[1] // 3, 3), np.nan)
    positions[frame_indices] = table.reshape(len(table), -1, 3)
    return PointTrajectories(
        names + [""] * (positions.shape[1] - len(names)), rate, convert_to_mm(positions, unit, path)
    )

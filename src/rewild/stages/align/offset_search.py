"""A coarse search over all time offsets that tolerates a small camera rotation.

Each projected marker votes for the image shift to its nearest detection. At the correct offset,
the votes agree.
"""

from typing import NamedTuple

import cv2
import numpy as np

from rewild.geometry.trajectories import resample_trajectories
from rewild.utils.arrays import FloatArray, IntArray, Size
from rewild.utils.batches import map_batches

OFFSET_STEP_S = 0.005
_MAX_SHIFT_CELLS = 7  # in each direction
_WINDOW_CELLS = 2 * _MAX_SHIFT_CELLS + 1
_NO_VOTE = _WINDOW_CELLS**2
_SHIFTS = np.indices((_WINDOW_CELLS, _WINDOW_CELLS)).reshape(2, -1).T[:, ::-1] - _MAX_SHIFT_CELLS
_OFFSETS_PER_BATCH = 4096
_MIN_PEAK_SEPARATION_S = 0.05


class OffsetCandidate(NamedTuple):
    offset_s: float
    shift_px: FloatArray  # (x, y), from the projected markers to the detections


def find_offset_candidates(
    *,
    tracks_px: FloatArray,
    track_rate: float,
    mocap_times_s: FloatArray,
    image_size: Size,
    video_times_s: FloatArray,
    detections: list[FloatArray],
    cell_px: float,
    peak_count: int,
    initial_offset_s: float,
) -> list[OffsetCandidate]:
    """Return `initial_offset_s`, then up to `peak_count` offsets in descending order of votes.

    `tracks_px` (samples, markers, 2) is resampled at `mocap_times_s`, `OFFSET_STEP_S` apart.
    `detections` holds the detected centers (n, 2) at each of `video_times_s`.
    """
    grid_size = np.ceil(np.divide(image_size, cell_px)).astype(int)

    def compute_marker_cells(times_s: FloatArray) -> IntArray:
        pixels = resample_trajectories(tracks_px, track_rate, times_s)
        return _to_cell_indices(pixels, cell_px, grid_size)

    marker_cells = map_batches(compute_marker_cells, mocap_times_s, tracks_px.shape[1])
    vote_lookups = [
        _build_vote_lookup(_to_cell_indices(centers, cell_px, grid_size), grid_size)
        for centers in detections
    ]
    frame_steps = np.round(video_times_s / OFFSET_STEP_S).astype(int)
    offset_steps = np.arange(-frame_steps.max(), len(marker_cells) - frame_steps.min())
    batches = np.array_split(offset_steps, len(offset_steps) // _OFFSETS_PER_BATCH + 1)
    vote_counts, shift_indices = np.hstack(
        [_count_votes(marker_cells, vote_lookups, frame_steps, batch) for batch in batches]
    )
    kernel = np.ones((round(2 * _MIN_PEAK_SEPARATION_S / OFFSET_STEP_S) + 1, 1))
    local_maxima = cv2.dilate(vote_counts.astype(np.float32), kernel).ravel()
    peak_indices = np.flatnonzero(vote_counts == local_maxima)
    peaks: list[OffsetCandidate] = []
    for index in peak_indices[np.argsort(-vote_counts[peak_indices], kind="stable")]:
        if len(peaks) >= peak_count:
            break
        offset_s = offset_steps[index] * OFFSET_STEP_S
        if all(abs(offset_s - peak.offset_s) > _MIN_PEAK_SEPARATION_S for peak in peaks):
            peaks.append(OffsetCandidate(offset_s, cell_px * _SHIFTS[shift_indices[index]]))
    initial_index = np.abs(offset_steps - initial_offset_s / OFFSET_STEP_S).argmin()
    initial_shift_px = cell_px * _SHIFTS[shift_indices[initial_index]]
    return [OffsetCandidate(initial_offset_s, initial_shift_px), *peaks]


def _to_cell_indices(pixels: FloatArray, cell_px: float, grid_size: IntArray) -> IntArray:
    """Return row-major cell indices; the cell count for points that are NaN or off the grid."""
    x, y = np.moveaxis(np.floor((pixels + 0.5) / cell_px), -1, 0)
    is_inside = (x >= 0) & (x < grid_size[0]) & (y >= 0) & (y < grid_size[1])
    return np.where(is_inside, y * grid_size[0] + x, grid_size.prod()).astype(np.int32)


def _build_vote_lookup(detection_cells: IntArray, grid_size: IntArray) -> IntArray:
    """Return, per cell index, the index in `_SHIFTS` of the shift to the nearest detection."""
    padding = _MAX_SHIFT_CELLS
    y, x = np.divmod(detection_cells[detection_cells < grid_size.prod()], grid_size[0])
    longest_first = np.argsort(-np.hypot(*_SHIFTS.T), kind="stable")
    source_x, source_y = np.array([x, y])[:, None] - _SHIFTS[longest_first].T[..., None] + padding
    lookup = np.full(grid_size[::-1] + 2 * padding, _NO_VOTE, np.uint8)
    lookup[source_y, source_x] = longest_first[:, None]  # shorter shifts overwrite longer ones
    return np.append(lookup[padding:-padding, padding:-padding], np.uint8(_NO_VOTE))


def _count_votes(
    marker_cells: IntArray,
    vote_lookups: list[IntArray],
    frame_steps: IntArray,
    offset_steps: IntArray,
) -> IntArray:
    """Return (2, offsets): the vote count of each offset's best shift, and that shift's index."""
    offset_count = len(offset_steps)
    histograms = np.zeros((offset_count, _NO_VOTE + 1), np.uint16)
    row_starts = np.arange(offset_count)[:, None] * (_NO_VOTE + 1)
    for lookup, frame_step in zip(vote_lookups, frame_steps, strict=True):
        start = offset_steps[0] + frame_step
        votes = lookup.take(marker_cells[max(start, 0) : max(start + offset_count, 0)])
        bin_indices = (row_starts[max(-start, 0) :][: len(votes)] + votes)[votes != _NO_VOTE]
        np.add.at(histograms.reshape(-1), bin_indices, np.uint16(1))
    smoothed = histograms[:, :-1].reshape(-1, _WINDOW_CELLS, _WINDOW_CELLS).astype(np.int32)
    for axis in 1, 2:  # both ends of a shift were quantized to a cell
        smoothed = 2 * smoothed + np.roll(smoothed, 1, axis) + np.roll(smoothed, -1, axis)
    flattened = smoothed.reshape(offset_count, -1)
    return np.array([flattened.max(axis=1), flattened.argmax(axis=1)])

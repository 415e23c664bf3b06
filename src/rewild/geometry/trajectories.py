"""Resampling, gap interpolation and differentiation of marker trajectories."""

from functools import partial

import numpy as np

from rewild.utils.arrays import FloatArray, IntArray
from rewild.utils.batches import map_batches

# Video containers round timestamps, some to a millisecond.
_TIMESTAMP_ERROR_S = 5e-4
# A step this much longer than both adjacent steps is a marker swap or a cut, not motion.
_JUMP_STEP_RATIO, _JUMP_MARGIN_MM = 4, 15
_MIN_TRACKED_FRACTION = 0.1  # of the frames


def resample_trajectories(samples: FloatArray, rate: float, times_s: FloatArray) -> FloatArray:
    """Interpolate `samples` (n, markers, axes), recorded at `rate` Hz, at `times_s`.

    The result is NaN in gaps, across jumps and outside the recording.
    """
    return map_batches(partial(_resample_batch, samples, rate), times_s, samples.shape[1])


def _resample_batch(samples: FloatArray, rate: float, times_s: FloatArray) -> FloatArray:
    fractional_index = np.clip(times_s * rate, -1, len(samples))
    nearest_index = np.round(fractional_index).astype(int)
    floor_index = np.floor(fractional_index).astype(int)
    alpha = (fractional_index - floor_index)[:, None, None]
    previous, start, end, following = (
        _gather_samples(samples, floor_index + step) for step in range(-1, 3)
    )
    interpolated = start + alpha * (end - start)
    steps = [
        np.linalg.norm(step, axis=2) for step in (start - previous, end - start, following - end)
    ]
    is_jump = steps[1] > _JUMP_STEP_RATIO * np.fmax(steps[0], steps[2]) + _JUMP_MARGIN_MM
    interpolated[is_jump] = np.nan
    # A time that coincides with a sample needs no neighbor, which may be NaN or out of range.
    is_on_sample = np.abs(fractional_index - nearest_index) <= min(_TIMESTAMP_ERROR_S * rate, 0.25)
    return np.where(
        np.isnan(interpolated) & is_on_sample[:, None, None],
        _gather_samples(samples, nearest_index),
        interpolated,
    )


def _gather_samples(samples: FloatArray, indices: IntArray) -> FloatArray:
    is_recorded = (indices >= 0) & (indices < len(samples))
    # ndarray.take would copy all of a non-contiguous `samples` on every call.
    return np.where(is_recorded[:, None, None], samples[indices.clip(0, len(samples) - 1)], np.nan)


def interpolate_short_gaps(tracks: FloatArray, times_s: FloatArray, max_gap_s: float) -> FloatArray:
    """Linearly interpolate gaps of at most `max_gap_s` in `tracks` (frames, markers, axes)."""
    result = tracks.copy()
    for track in result.swapaxes(0, 1):
        valid_frames = np.flatnonzero(np.isfinite(track[:, 0]))
        is_short = (np.diff(valid_frames) > 1) & (np.diff(times_s[valid_frames]) <= max_gap_s)
        for start, end in zip(valid_frames[:-1][is_short], valid_frames[1:][is_short], strict=True):
            alpha = (times_s[start:end, None] - times_s[start]) / (times_s[end] - times_s[start])
            track[start:end] = track[start] + alpha * (track[end] - track[start])
    return result


def fill_gaps_from_neighbors(tracks: FloatArray, times_s: FloatArray) -> FloatArray:
    """Estimate gaps in `tracks` (frames, markers, axes) from the nearest tracked marker."""
    result, is_valid = tracks.copy(), np.isfinite(tracks[..., 0])
    # A briefly tracked marker is a reflection, or a fragment of another marker's track.
    is_persistent = is_valid.sum(axis=0) > _MIN_TRACKED_FRACTION * is_valid.any(axis=1).sum()
    for marker in np.flatnonzero(is_persistent & ~is_valid.all(axis=0)):
        is_tracked = is_valid[:, marker]
        sampled_frames = np.flatnonzero(is_tracked)[:: max(is_tracked.sum() // 20, 1)]
        distances = np.linalg.norm(
            tracks[sampled_frames] - tracks[sampled_frames, marker, None], axis=2
        )
        max_distances = np.fmax.reduce(distances, axis=0)
        for neighbor in np.argsort(max_distances)[1 : min(np.isfinite(max_distances).sum(), 5)][
            ::-1
        ]:
            are_both_tracked, is_gap = (
                is_tracked & is_valid[:, neighbor],
                ~is_tracked & is_valid[:, neighbor],
            )
            offsets = (tracks[are_both_tracked, marker] - tracks[are_both_tracked, neighbor]).T
            interpolated = [
                np.interp(times_s[is_gap], times_s[are_both_tracked], axis) for axis in offsets
            ]
            result[is_gap, marker] = tracks[is_gap, neighbor] + np.transpose(interpolated)
    return result


def compute_velocities(tracks: FloatArray, times_s: FloatArray) -> FloatArray:
    """Return the change per second: the mean of the valid one-sided differences, or else zero."""
    steps = np.full((len(tracks) + 1, *tracks.shape[1:]), np.nan)
    steps[1:-1] = np.diff(tracks, axis=0) / np.diff(times_s)[:, None, None]
    is_valid = np.isfinite(steps).astype(np.uint8)
    steps = np.nan_to_num(steps, copy=False)
    return (steps[:-1] + steps[1:]) / np.maximum(is_valid[:-1] + is_valid[1:], 1)

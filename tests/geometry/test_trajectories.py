import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rewild.geometry.trajectories import (
    compute_velocities,
    interpolate_short_gaps,
    resample_trajectories,
)


def make_track(*values):
    return np.array(values, float)[:, None, None]


@given(st.floats(20, 1000), st.floats(5, 240), st.floats(0, 0.5))
def test_resample_trajectories_is_exact_for_constant_velocity(mocap_rate, video_rate, offset_s):
    samples = make_track(*(np.arange(2 * mocap_rate) / mocap_rate * 700))
    times_s = np.arange(video_rate) / video_rate + offset_s

    assert_allclose(
        resample_trajectories(samples, mocap_rate, times_s).ravel(), 700 * times_s, atol=1e-6
    )


def test_resample_trajectories_preserves_gaps_and_does_not_extrapolate():
    samples = make_track(0, 10, np.nan, 30, 40)
    times_s = np.array([-0.05, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.45, 99])

    actual = resample_trajectories(samples, 10, times_s).ravel()

    assert_allclose(actual, [np.nan, 5, 10, np.nan, np.nan, np.nan, 30, 40, np.nan, np.nan])


def test_interpolate_short_gaps_leaves_long_gaps():
    track_with_gaps = make_track(np.nan, 1, np.nan, 3, np.nan, np.nan, 6)

    interpolated = interpolate_short_gaps(track_with_gaps, np.arange(7.0), max_gap_s=2).ravel()

    assert_allclose(interpolated, [np.nan, 1, 2, 3, np.nan, np.nan, 6])


def test_compute_velocities_uses_valid_neighbors():
    actual = compute_velocities(make_track(0, 1, 4, np.nan, 9), np.arange(5) / 2).ravel()

    assert_allclose(actual, [2, 4, 6, 0, 0])


def test_resample_trajectories_returns_nan_across_jump():
    swapped = make_track(0, 10, 20, 300, 310, 320)

    assert_allclose(
        resample_trajectories(swapped, 1, np.array([1.5, 2, 2.5, 3.5])).ravel(),
        [15, 20, np.nan, 305],
    )

"""Clock drift, estimated from synthetic detections of a one-minute trial."""

import numpy as np
import pytest

from rewild.stages.align.adjustment import Adjustment
from rewild.stages.align.refinement import AlignmentProblem

MOCAP_RATE, STORED_FPS, OFFSET_S = 100, 30, 0.25
FRAME_INDICES = np.arange(0, 1800, 24)


def compute_positions(times_s):
    """Return 20 markers that oscillate independently, 2 m in front of the `camera` fixture."""
    rng = np.random.default_rng(0)
    centers_mm = rng.uniform([-500, -350, 1900], [500, 350, 2100], (20, 3))
    frequencies_hz, phases = rng.uniform(0.3, 1.5, (20, 3)), rng.uniform(0, 2 * np.pi, (20, 3))
    return centers_mm + 80 * np.sin(2 * np.pi * frequencies_hz * times_s[:, None, None] + phases)


def estimate_adjustment(camera, true_fps):
    true_px = camera.project(compute_positions(FRAME_INDICES / true_fps + OFFSET_S))
    detections = list(true_px + np.random.default_rng(1).normal(0, 0.3, true_px.shape))
    positions_mm = compute_positions(np.arange(61 * MOCAP_RATE) / MOCAP_RATE)
    problem = AlignmentProblem(
        camera, positions_mm, MOCAP_RATE, FRAME_INDICES / STORED_FPS, detections, radius_px=3.5
    )
    return problem.simplify_adjustment(
        problem.fit_adjustment(initial_offset_s=0),
        initial_offset_s=0,
        min_offset_effect_px=0.25,
        min_camera_effect_px=0.65,
    )


def test_fit_adjustment_estimates_drift_of_ntsc_video_stored_as_30_fps(camera):
    adjustment = estimate_adjustment(camera, true_fps=29.97)

    # Without the drift, the last frame would be 59 ms early.
    assert adjustment.clock_drift == pytest.approx(30 / 29.97 - 1, rel=0.01)
    assert adjustment.time_offset_s == pytest.approx(OFFSET_S, abs=0.0005)
    assert adjustment.describe_corrections() == ["the mocap clock drifts by +60 ms per minute"]


def test_simplify_adjustment_removes_drift_if_clocks_agree(camera):
    assert estimate_adjustment(camera, true_fps=30).clock_drift == 0


def test_to_mocap_times_applies_drift_and_offset():
    adjustment = Adjustment(time_offset_s=0.25, clock_drift=0.001)

    assert adjustment.to_mocap_times(np.array([0, 60])) == pytest.approx([0.25, 60.31])

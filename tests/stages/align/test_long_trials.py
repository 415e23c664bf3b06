"""Peak memory and memory requests for long marker files."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rewild.captures.mocap.points import convert_to_mm
from rewild.captures.mocap.text_formats import read_trc
from rewild.geometry.trajectories import resample_trajectories
from rewild.stages.align.refinement import AlignmentProblem
from rewild.utils import batches
from rewild.workflow.resources import JOB_COSTS, estimate_memory_mb

RATE = 240


def make_positions(sample_count, marker_count=50):
    """Return markers that move randomly 2 m in front of the `camera` fixture, with gaps."""
    rng = np.random.default_rng(0)
    positions_mm = rng.normal([0, 0, 2000], 100, (sample_count, marker_count, 3))
    positions_mm[rng.random((sample_count, marker_count)) < 0.05] = np.nan
    return positions_mm


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_fit_adjustment_memory_grows_slower_than_positions(camera):
    def measure_fit_bytes(positions_mm):
        detections = [np.array([[320.0, 240.0]])] * 2
        problem = AlignmentProblem(
            camera, positions_mm, RATE, np.array([0, 0.1]), detections, radius_px=3
        )
        return measure_peak_bytes(lambda: problem.fit_adjustment(initial_offset_s=0))

    short, long = make_positions(10_000), make_positions(20_000)

    assert measure_fit_bytes(long) - measure_fit_bytes(short) < long.nbytes - short.nbytes


def test_convert_to_mm_does_not_copy_positions(tmp_path):
    positions_mm = make_positions(10_000)

    peak_bytes = measure_peak_bytes(lambda: convert_to_mm(positions_mm, "m", tmp_path))

    assert peak_bytes < positions_mm.nbytes / 4


def test_read_trc_releases_text_before_allocating_positions(tmp_path):
    header = "DataRate\tUnits\n100\tmm\nFrame#\tTime\t" + "\t\t\t".join(map(str, range(50)))
    rows = (f"{index}\t{index / 100}" + "\t1234.56" * 150 for index in range(1000))
    (path := tmp_path / "trial.trc").write_text("\n".join([header, *rows, ""]))

    assert measure_peak_bytes(lambda: read_trc(path)) < 3 * path.stat().st_size


@pytest.mark.parametrize("points_per_batch", [1, 35])
def test_resample_and_project_are_independent_of_batch_size(camera, monkeypatch, points_per_batch):
    positions_mm, times_s = make_positions(101, marker_count=5), np.linspace(-0.1, 0.6, 53)
    expected = camera.project(resample_trajectories(positions_mm, RATE, times_s))

    monkeypatch.setattr(batches, "_POINTS_PER_BATCH", points_per_batch)

    assert_array_equal(camera.project(resample_trajectories(positions_mm, RATE, times_s)), expected)


@pytest.mark.parametrize("stage", ["align", "check_view", "project"])
@pytest.mark.parametrize("trial_size", [{"marker_file_mb": 115}, {"frame_count": 36_000}])
def test_estimate_memory_mb_grows_with_trial_size(stage, trial_size):
    cost = JOB_COSTS[stage]

    assert estimate_memory_mb(cost, 1, attempt=1, **trial_size) > estimate_memory_mb(
        cost, 1, attempt=1
    )

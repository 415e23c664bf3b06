import numpy as np
from numpy.testing import assert_allclose

from rewild.stages.align.adjustment import Adjustment
from rewild.stages.align.gauss_newton import compute_jacobian


def test_compute_jacobian_matches_finite_differences(camera):
    rng = np.random.default_rng(0)
    start_mm = rng.uniform([-600, -450, 1500], [600, 450, 3000], (20, 3))
    velocities_mm_per_s, times_s = rng.normal(0, 100, (20, 3)), rng.uniform(0, 2, 20)

    def compute_positions(mocap_times_s):
        return start_mm + velocities_mm_per_s * mocap_times_s[:, None]

    def project_points(vector):
        adjustment = Adjustment.from_vector(vector)
        positions_mm = compute_positions(adjustment.to_mocap_times(times_s))
        return adjustment.transform_camera(camera).project(positions_mm)

    expected = np.dstack(
        [(project_points(step) - project_points(-step)) / 2e-4 for step in 1e-4 * np.eye(8)]
    )
    velocities_px_per_s = expected[..., 0]  # the column of the time offset

    jacobian = compute_jacobian(
        compute_positions(times_s), velocities_px_per_s, times_s, camera.focal_px
    )

    assert_allclose(jacobian, expected, rtol=1e-5, atol=1e-6)

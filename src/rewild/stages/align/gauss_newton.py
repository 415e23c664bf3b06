"""One robust Gauss-Newton step on the reprojection error.

`scipy.optimize.least_squares` with a numerical Jacobian was as accurate, but took 1.4 times the CPU
time for a whole job and 2.9 times for a refusal, even when limited to one step.
"""

import numpy as np

from rewild.stages.align.adjustment import Adjustment
from rewild.utils.arrays import FloatArray

# The typical magnitude of each parameter, and the standard deviation of its prior.
_PARAMETER_SCALES = np.array([0.05, 0.002, 0.02, 0.02, 0.02, 20, 20, 20])


def compute_jacobian(
    camera_points_mm: FloatArray,
    velocities_px_per_s: FloatArray,
    video_times_s: FloatArray,
    focal_px: float,
) -> FloatArray:
    """Return the derivatives (n, 2, 8) of n pixels with respect to `Adjustment.to_vector()`.

    The pose columns assume a pinhole camera and a small rotation.
    """
    x, y, z = camera_points_mm.T
    u, v, ones, zeros = x / z, y / z, np.ones_like(z), np.zeros_like(z)
    pose_columns = focal_px * np.array(
        [
            [-u * v, ones + u * u, -v, 1 / z, zeros, -u / z],
            [-ones - v * v, u * v, u, zeros, 1 / z, -v / z],
        ]
    )
    clock_columns = velocities_px_per_s[..., None] * np.column_stack([ones, video_times_s])[:, None]
    return np.dstack([clock_columns, pose_columns.transpose(2, 0, 1)])


def apply_gauss_newton_step(
    adjustment: Adjustment,
    jacobian: FloatArray,
    residuals_px: FloatArray,
    free_parameters: list[int],
    gate_px: float,
) -> Adjustment:
    """Update `free_parameters`. `residuals_px` (n, 2) are detections minus projections.

    Geman-McClure weights suppress residuals that are large relative to `gate_px`.
    """
    scales = _PARAMETER_SCALES[free_parameters]
    scaled_jacobian = jacobian[..., free_parameters] * scales
    is_valid = np.isfinite(jacobian[:, 0, 0])  # a marker next to a gap has no velocity
    scaled_jacobian, residuals_px = scaled_jacobian[is_valid], residuals_px[is_valid]
    weights = 1 / (1 + 4 * (residuals_px**2).sum(axis=1) / gate_px**2) ** 2
    matrix_shape = 2 * len(weights), len(free_parameters)
    weighted_transpose = (scaled_jacobian * weights[:, None, None]).reshape(matrix_shape).T
    # The prior holds unobservable parameters near zero, and the offset near its current value.
    vector = adjustment.to_vector()
    prior_residuals = np.append(0, vector[1:] / _PARAMETER_SCALES[1:])[free_parameters]
    hessian = weighted_transpose @ scaled_jacobian.reshape(matrix_shape) + np.eye(len(scales))
    negative_gradient = weighted_transpose @ residuals_px.ravel() - prior_residuals
    vector[free_parameters] += np.linalg.solve(hessian, negative_gradient) * scales
    return Adjustment.from_vector(vector)

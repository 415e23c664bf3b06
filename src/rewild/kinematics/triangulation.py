"""Multi-view triangulation, and filtering of trajectories."""

from collections.abc import Sequence

import numpy as np

from rewild.geometry.camera import Camera
from rewild.utils.arrays import FloatArray

_MIN_RAY_SPREAD = 1e-3  # rays closer to parallel than about 2.5 degrees give no depth


def triangulate_points(
    cameras: Sequence[Camera], keypoints_px: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return the weighted least-squares intersections of the rays, in world millimeters (..., 3).

    `keypoints_px` is (cameras, ..., 2). The result is NaN where fewer than two rays exist.
    """
    normal_matrices = np.zeros((*keypoints_px.shape[1:-1], 3, 3))
    right_hand_sides = np.zeros((*keypoints_px.shape[1:-1], 3, 1))
    for camera, view_keypoints_px, weight in zip(cameras, keypoints_px, weights, strict=True):
        rays = camera.unproject_pixels(view_keypoints_px) @ camera.rotation
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        projectors = np.eye(3) - rays[..., None] * rays[..., None, :]
        projectors = np.nan_to_num(projectors * weight[..., None, None])
        normal_matrices += projectors
        right_hand_sides += projectors @ (-camera.rotation.T @ camera.translation_mm)[:, None]
    eigenvalues = np.linalg.eigvalsh(normal_matrices)
    is_determined = eigenvalues[..., 0] > _MIN_RAY_SPREAD / 2 * eigenvalues[..., 2]
    points_mm = np.full((*keypoints_px.shape[1:-1], 3), np.nan)
    points_mm[is_determined] = np.linalg.solve(
        normal_matrices[is_determined], right_hand_sides[is_determined]
    )[..., 0]
    return points_mm


def apply_low_pass_filter(
    trajectories: FloatArray, sample_rate_hz: float, cutoff_hz: float
) -> FloatArray:
    """Zero-phase filter each gap-free segment of `trajectories` (frames, keypoints, axes)."""
    from scipy.ndimage import find_objects, label
    from scipy.signal import butter, sosfiltfilt

    filtered = trajectories.copy()
    if cutoff_hz >= sample_rate_hz / 2:
        return filtered  # the cutoff is at or above the Nyquist frequency
    sections = butter(2, cutoff_hz, fs=sample_rate_hz, output="sos")
    for trajectory in filtered.swapaxes(0, 1):
        for segment in find_objects(label(np.isfinite(trajectory[:, 0]))[0]):
            trajectory[segment] = sosfiltfilt(
                sections, trajectory[segment], axis=0, padlen=len(trajectory[segment]) - 1
            )
    return filtered

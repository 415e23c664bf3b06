"""The subject's soft shadow on the floor under diffuse overhead light."""

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.geometry.camera import Camera
from rewild.utils.arrays import FloatArray, Image

_MAX_ATTENUATION = 0.62
_FOOT_SIGMA, _CONTACT_HEIGHT = 0.03, 0.075  # fractions of the subject's size
_SIGMA_PER_HEIGHT = 0.22
_BODY_DENSITY, _FOOT_DENSITY = 3.0, 1.1
_GRID_SIZE = 160  # the shadow is evaluated on this many cells per side, then resized


def cast_shadow(
    image: Image, camera: Camera, floor_plane: FloatArray, points_mm: FloatArray
) -> None:
    """Darken `image` in place with a Gaussian below each marker: the lower, the darker and sharper.

    `floor_plane` (4,) and `points_mm` (markers, 3) are in camera space. NaN points are ignored.
    """
    points_mm = points_mm[np.isfinite(points_mm[:, 0])]
    heights_mm = points_mm @ floor_plane[:3] + floor_plane[3]
    floor_points_mm = points_mm - heights_mm[:, None] * floor_plane[:3]
    centers_px = camera.project_camera_points(floor_points_mm)
    is_valid = np.isfinite(centers_px[:, 0])
    if is_valid.sum() < 2:
        return
    heights_mm = np.maximum(heights_mm[is_valid], 0)
    floor_points_mm, centers_px = floor_points_mm[is_valid], centers_px[is_valid]

    subject_size_mm = np.linalg.norm(np.ptp(points_mm, axis=0)) + 1
    sigmas_mm = _FOOT_SIGMA * subject_size_mm + _SIGMA_PER_HEIGHT * heights_mm
    sigmas_x_px = sigmas_mm * camera.focal_px / floor_points_mm[:, 2]
    foreshortening = np.maximum(abs(floor_plane[3]) / np.linalg.norm(floor_points_mm, axis=1), 0.2)
    sigmas_px = np.column_stack([sigmas_x_px, sigmas_x_px * foreshortening])
    contact_weights = np.exp(-((heights_mm / (_CONTACT_HEIGHT * subject_size_mm)) ** 2))
    densities = _BODY_DENSITY / len(points_mm) + _FOOT_DENSITY * contact_weights

    extremes_px = np.vstack([centers_px - 3.3 * sigmas_px, centers_px + 3.3 * sigmas_px])
    box = Box.from_points(extremes_px).clip_to_image(camera.size)
    if min(box.size) == 0:
        return
    x_weights = _sample_gaussians(box.left, box.size[0], centers_px[:, 0], sigmas_px[:, 0])
    y_weights = _sample_gaussians(box.top, box.size[1], centers_px[:, 1], sigmas_px[:, 1])
    gain = 1 - _MAX_ATTENUATION * (1 - np.exp(-(y_weights * densities) @ x_weights.T))
    gain = cv2.cvtColor(cv2.resize(gain.astype(np.float32), box.size), cv2.COLOR_GRAY2BGR)
    image[box.slices] = cv2.multiply(image[box.slices], gain, dtype=cv2.CV_8U)


def _sample_gaussians(
    start_px: int, length_px: int, centers_px: FloatArray, sigmas_px: FloatArray
) -> FloatArray:
    """Return (_GRID_SIZE, markers) values of 1D Gaussians with a peak of 1."""
    grid_px = start_px + (np.arange(_GRID_SIZE)[:, None] + 0.5) * length_px / _GRID_SIZE
    return np.exp(-0.5 * ((grid_px - centers_px) / sigmas_px) ** 2)

"""A calibrated camera: x right, y down, z forward, in millimeters."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import cv2
import numpy as np
from numpy.typing import ArrayLike

from rewild.utils.arrays import BoolArray, FloatArray, Size
from rewild.utils.batches import map_batches, split_rows

_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 50, 1e-9)


@dataclass(frozen=True)
class Camera:
    name: str
    size: Size
    matrix: FloatArray
    distortions: FloatArray
    rotation: FloatArray  # 3 x 3, world to camera
    translation_mm: FloatArray
    fisheye: bool = False
    max_valid_tangent: float = np.inf  # of the maximum off-axis angle that `distortions` models

    def to_camera_space(self, points_mm: ArrayLike) -> FloatArray:
        return np.asarray(points_mm, np.float64) @ self.rotation.T + self.translation_mm

    def project(self, points_mm: ArrayLike) -> FloatArray:
        """Map world points (..., 3) to pixels; NaN if missing or outside the valid field."""
        points = np.asarray(points_mm)
        rows = np.atleast_2d(points)
        pixels = map_batches(
            lambda batch: self.project_camera_points(self.to_camera_space(batch)),
            rows,
            prod(rows.shape[1:-1]),
        )
        return pixels.reshape(*points.shape[:-1], 2)

    def project_camera_points(self, camera_points_mm: FloatArray) -> FloatArray:
        """As `project`, for points (..., 3) in camera space."""
        off_axis_mm = np.hypot(camera_points_mm[..., 0], camera_points_mm[..., 1])
        is_valid = (camera_points_mm[..., 2] > 0) & (
            off_axis_mm <= self._max_tangent * camera_points_mm[..., 2]
        )
        pixels = np.full((*camera_points_mm.shape[:-1], 2), np.nan)
        pixels[is_valid] = self._apply_intrinsics(camera_points_mm[is_valid])
        return pixels

    def unproject_pixels(self, pixels: FloatArray) -> FloatArray:
        """Map pixels (..., 2) to camera-space points (..., 3) at a depth of 1."""
        flat_pixels = pixels.reshape(-1, 1, 2).astype(np.float64)
        undistort_points = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        normalized = undistort_points(
            np.nan_to_num(flat_pixels), self.matrix, self.distortions, criteria=_UNDISTORT_CRITERIA
        )
        rays = np.dstack([normalized, np.ones((len(flat_pixels), 1))])
        rays = rays + 0 * flat_pixels[..., :1]  # propagates NaN
        return rays.reshape(*pixels.shape[:-1], 3)

    def is_in_image(self, pixels: FloatArray) -> BoolArray:
        return np.asarray(((pixels >= 0) & (pixels <= np.subtract(self.size, 1))).all(axis=-1))

    @property
    def focal_px(self) -> float:
        return float(self.matrix[0, 0] + self.matrix[1, 1]) / 2

    def _apply_intrinsics(self, camera_points_mm: FloatArray) -> FloatArray:
        project_points = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        zero_vector, pixels = np.zeros(3), np.empty((len(camera_points_mm), 2))
        # OpenCV builds a Jacobian for every point that it projects.
        for batch in split_rows(len(camera_points_mm), points_per_row=1):
            projected = project_points(
                camera_points_mm[batch, None],
                zero_vector,
                zero_vector,
                self.matrix,
                self.distortions,
            )[0]
            pixels[batch] = projected.reshape(-1, 2)
        return pixels

    @cached_property
    def _max_tangent(self) -> float:
        """Beyond this tangent, the distortion is not monotonic and maps points back into view."""
        tangents = np.tan(np.radians(np.arange(0, 89.5, 0.25)))
        right = np.column_stack([tangents, np.zeros_like(tangents), np.ones_like(tangents)])
        # The tangential terms cancel in the distance between mirrored points.
        spans_px = (self._apply_intrinsics(right) - self._apply_intrinsics(right * [-1, 1, 1]))[
            :, 0
        ]
        reversal_indices = np.flatnonzero(np.diff(spans_px) <= 0)
        return min(
            float(tangents[reversal_indices[0] if len(reversal_indices) else -1]),
            self.max_valid_tangent,
        )

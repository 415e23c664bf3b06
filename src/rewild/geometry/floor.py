"""Estimates the up axis and the floor plane."""

import numpy as np

from rewild.geometry.camera import Camera
from rewild.utils.arrays import FloatArray


def get_axis_name(direction: FloatArray) -> str:
    axis = np.abs(direction).argmax()
    return ("-" if direction[axis] < 0 else "") + "xyz"[axis]


_AXES = {get_axis_name(axis): axis for axis in np.vstack([np.eye(3), -np.eye(3)])}
_FOOT_MARKER_HEIGHT_MM = 30  # the typical height of a foot marker
_FLOOR_AT_ORIGIN_MM = (-50, 150)  # the lowest marker's height, if the origin is on the floor
_MAX_HEIGHT_VARIATION_MM = 40


def estimate_up_axis(camera: Camera, positions_mm: FloatArray) -> str:
    """Return the world axis that points up in the image, and has the lowest markers near zero.

    The marker heights outweigh the orientation of a camera that is pitched down or rolled.
    """

    def score_axis(name: str) -> float:
        min_heights_mm = _compute_min_heights(positions_mm, _AXES[name])
        low_mm, median_mm, high_mm = np.percentile(min_heights_mm, [10, 50, 75])
        is_camera_above = (-camera.rotation.T @ camera.translation_mm) @ _AXES[name] > median_mm
        is_steady = high_mm - low_mm < _MAX_HEIGHT_VARIATION_MM
        height_score = 0.8 * _is_at_origin(low_mm) + 0.4 * is_steady
        image_score = -(camera.rotation @ _AXES[name])[1]
        return image_score + is_camera_above * height_score

    return max(_AXES, key=score_axis)


def estimate_floor_plane(camera: Camera, positions_mm: FloatArray, up: str) -> FloatArray:
    """Return (a, b, c, d): a camera-space point is a x + b y + c z + d mm above the floor."""
    low_mm = float(np.percentile(_compute_min_heights(positions_mm, _AXES[up]), 10))
    floor_height_mm = 0 if _is_at_origin(low_mm) else low_mm - _FOOT_MARKER_HEIGHT_MM
    normal = camera.rotation @ _AXES[up]
    return np.append(normal, -normal @ camera.translation_mm - floor_height_mm)


def compute_y_up_rotation(up: str) -> FloatArray:
    """Return a proper rotation (3, 3), never a reflection, that maps the axis `up` to y."""
    y = _AXES[up]
    x = np.array([0.0, 0, 1] if y[0] else [1.0, 0, 0])
    return np.array([x, y, np.cross(x, y)])


def _compute_min_heights(positions_mm: FloatArray, axis: FloatArray) -> FloatArray:
    heights_mm = np.fmin.reduce(positions_mm @ axis, axis=1)
    return heights_mm[np.isfinite(heights_mm)]


def _is_at_origin(height_mm: float) -> bool:
    return bool(_FLOOR_AT_ORIGIN_MM[0] < height_mm < _FLOOR_AT_ORIGIN_MM[1])

"""A camera model without roll, in which the horizon is an image row."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from rewild.geometry.camera import Camera
from rewild.utils.arrays import FloatArray, Image, Size

_MIN_ROLL_RAD = np.radians(0.5)
_MIN_HEIGHT_MM = 20.0


@dataclass(frozen=True)
class LevelCamera:
    """A pinhole camera above the floor, without roll or lens distortion."""

    size: Size
    focal_px: float
    principal_point: FloatArray  # (x, y) in pixels
    pitch_rad: float  # positive below the horizon
    height_mm: float
    max_subject_distance_mm: float  # along the floor, in the viewing direction

    @property
    def horizon_row(self) -> float:
        return float(self.principal_point[1] - self.focal_px * np.tan(self.pitch_rad))

    def project_floor_distance(self, distance_mm: float) -> float:
        """Return the image row of the floor at `distance_mm` in front of the camera."""
        angle_rad = min(np.arctan2(self.height_mm, distance_mm) - self.pitch_rad, 1.5)
        return float(self.principal_point[1] + self.focal_px * np.tan(max(angle_rad, -1.5)))

    def unproject_to_floor(self, rows: slice) -> tuple[FloatArray, FloatArray]:
        """Return the lateral and forward floor coordinates in mm, each (len(rows), width)."""
        y, x = np.mgrid[rows, : self.size[0]].astype(np.float32)
        u, v = (
            (coordinates - float(center)) / self.focal_px
            for coordinates, center in zip((x, y), self.principal_point, strict=True)
        )
        cos, sin = float(np.cos(self.pitch_rad)), float(np.sin(self.pitch_rad))
        depth = self.height_mm / np.maximum(v * cos + sin, 2e-3)
        return depth * u, depth * (cos - v * sin)

    def scale_by(self, factor: float) -> "LevelCamera":
        width, height = (max(round(coordinates * factor), 32) for coordinates in self.size)
        return LevelCamera(
            (width, height),
            self.focal_px * factor,
            self.principal_point * factor,
            self.pitch_rad,
            self.height_mm,
            self.max_subject_distance_mm,
        )


def render_with_camera_roll(
    render: Callable[[LevelCamera], Image],
    camera: Camera,
    floor_plane: FloatArray,
    points_mm: FloatArray,
) -> Image:
    """Call `render` with a level version of `camera`, and rotate its image by the camera's roll.

    `floor_plane` (4,) and the subject's `points_mm` (..., 3) are in camera space.
    """
    up = floor_plane[:3]
    roll_rad = float(np.arctan2(up[0], -up[1]))
    roll_rad *= abs(roll_rad) > _MIN_ROLL_RAD
    pitch_rad = float(np.arcsin(np.clip(-up[2], -1, 1)))
    forward = np.array([0, 0, 1]) - up[2] * up
    max_distance_mm = np.nanmax(points_mm @ forward) / max(np.linalg.norm(forward), 1e-6)

    # The level image is the bounding box of the rotated frame.
    principal_point = camera.matrix[:2, 2]
    to_level = cv2.getRotationMatrix2D(principal_point.tolist(), np.degrees(roll_rad), 1)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.subtract(camera.size, 1)
    level_corners = corners @ to_level[:, :2].T + to_level[:, 2]
    top_left = level_corners.min(axis=0)
    to_level[:, 2] -= top_left
    width, height = (np.ceil(np.ptp(level_corners, axis=0) - 1e-6) + 1).astype(int).tolist()
    level_camera = LevelCamera(
        size=(width, height),
        focal_px=camera.focal_px,
        principal_point=principal_point - top_left,
        pitch_rad=pitch_rad,
        height_mm=max(float(floor_plane[3]), _MIN_HEIGHT_MM),
        max_subject_distance_mm=float(max_distance_mm),
    )
    image = render(level_camera)
    if not roll_rad:
        return image
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        image, to_level, camera.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )

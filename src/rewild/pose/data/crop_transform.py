"""Transforms between image coordinates and a network's input and target.

Normalized coordinates range from -1 to 1: x and y span the crop, and z is the depth relative to
the subject's centroid.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rewild.geometry.camera import Camera
from rewild.utils.arrays import FloatArray, Image, Size

CROP_MARGIN = 1.25  # the crop's side length relative to the box's
_DEPTH_PER_WIDTH = 2  # an animal that faces the camera is longer than its box is wide


@dataclass(frozen=True)
class CropTransform:
    center: FloatArray
    half_width_px: float
    size: Size  # of the crop
    rotation_rad: float = 0
    is_flipped: bool = False

    @classmethod
    def from_box(cls, box: FloatArray, size: Size, margin: float = CROP_MARGIN) -> "CropTransform":
        width = max(box[2], box[3] * size[0] / size[1], 1)
        return cls(box[:2] + box[2:] / 2 - 0.5, margin * width / 2, size)

    @property
    def affine(self) -> FloatArray:
        """The 3 x 3 matrix from image coordinates to crop coordinates."""
        cos, sin = np.cos(self.rotation_rad), np.sin(self.rotation_rad)
        linear = np.array([[cos, sin], [-sin, cos]]) * self.size[0] / (2 * self.half_width_px)
        linear[0] *= -1 if self.is_flipped else 1
        shift = np.subtract(self.size, 1) / 2 - linear @ self.center
        return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])

    def crop_image(self, image: Image, source_to_image: FloatArray | None = None) -> Image:
        """Warp `image` to the crop. If it is itself a crop, pass its 3 x 3 `source_to_image`."""
        affine = self.affine if source_to_image is None else self.affine @ source_to_image
        # A warp alone would alias, and make downsampled features such as markers flicker.
        if (factor := int(1 / np.hypot(*affine[0, :2]))) > 1:
            image, downsampled_to_source = self._downsample_region(image, affine, factor)
            affine = affine @ downsampled_to_source
        return cv2.warpAffine(image, affine[:2], self.size)

    def to_crop_coordinates(self, keypoints_px: FloatArray) -> FloatArray:
        affine = self.affine
        return keypoints_px @ affine[:2, :2].T + affine[:2, 2]

    def normalize_keypoints(self, keypoints_px: FloatArray, depths_px: FloatArray) -> FloatArray:
        depths = depths_px / (_DEPTH_PER_WIDTH * self.half_width_px)
        return np.column_stack(
            [(2 * self.to_crop_coordinates(keypoints_px) + 1) / self.size - 1, depths]
        )

    def denormalize_keypoints(self, normalized: FloatArray) -> tuple[FloatArray, FloatArray]:
        in_crop, crop_to_image = (
            ((normalized[:, :2] + 1) * self.size - 1) / 2,
            np.linalg.inv(self.affine),
        )
        depths_px = normalized[:, 2] * _DEPTH_PER_WIDTH * self.half_width_px
        return in_crop @ crop_to_image[:2, :2].T + crop_to_image[:2, 2], depths_px

    def _downsample_region(
        self, image: Image, affine: FloatArray, factor: int
    ) -> tuple[Image, FloatArray]:
        corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * np.array(self.size)[:, None]
        source_corners = (np.linalg.inv(affine) @ np.vstack([corners, np.ones(4)]))[:2]
        image_size = np.array(image.shape[1::-1])
        factor = min(factor, *image_size)
        start = np.clip(source_corners.min(axis=1) - factor, 0, image_size - factor).astype(int)
        output_size = np.clip(
            (source_corners.max(axis=1) - start) // factor + 2, 1, (image_size - start) // factor
        )
        (left, top), (right, bottom) = start, start + factor * output_size.astype(int)
        region = image[top:bottom, left:right]
        downsampled = cv2.resize(
            region, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA
        )
        x, y = start + (factor - 1) / 2
        return downsampled, np.array([[factor, 0, x], [0, factor, y], [0, 0, 1]])


def compute_mean_depth_mm(points_mm: FloatArray) -> float:
    """The mean depth of the labeled keypoints."""
    depths = points_mm[np.isfinite(points_mm[:, 2]), 2]
    return float(depths.mean()) if len(depths) else np.nan


def compute_relative_depths_px(points_mm: FloatArray, camera: Camera) -> FloatArray:
    """Return depths relative to the mean depth, in pixels at the image scale of that depth."""
    return (points_mm[:, 2] / compute_mean_depth_mm(points_mm) - 1) * camera.focal_px


def unproject_keypoints(
    keypoints_px: FloatArray, depths_px: FloatArray, camera: Camera, mean_depth_mm: float
) -> FloatArray:
    """Invert `compute_relative_depths_px`, and return points (keypoints, 3) in camera space."""
    return (
        camera.unproject_pixels(keypoints_px)
        * (mean_depth_mm * (1 + depths_px / camera.focal_px))[:, None]
    )


def compute_rms_radius(points: FloatArray) -> float:
    """Return the RMS distance from the centroid, a size that is invariant to rotation."""
    return float(np.sqrt(np.nanvar(points, axis=0).sum()))

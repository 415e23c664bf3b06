"""Axis-aligned bounding boxes with integer coordinates."""

from typing import NamedTuple

import cv2
import numpy as np

from rewild.utils.arrays import BoolArray, FloatArray, IntArray, Size


class Box(NamedTuple):
    """`right` and `bottom` are exclusive, as in a slice."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def from_points(cls, points: FloatArray) -> "Box":
        """Return the bounding box of `points` (n, 2), ignoring NaN."""
        left, top = np.floor(np.nanmin(points, axis=0)).astype(int).tolist()
        right, bottom = np.ceil(np.nanmax(points, axis=0)).astype(int).tolist()
        return cls(left, top, right + 1, bottom + 1)

    @classmethod
    def from_mask(cls, mask: BoolArray) -> "Box":
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    @property
    def top_left(self) -> FloatArray:
        return np.array([self.left, self.top])

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def pad_by(self, pixels: float) -> "Box":
        padding = round(pixels)
        return Box(
            self.left - padding, self.top - padding, self.right + padding, self.bottom + padding
        )

    def translate_by(self, shift: FloatArray) -> "Box":
        x, y = np.round(shift).astype(int).tolist()
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def merge_with(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def clip_to_image(self, size: Size) -> "Box":
        return Box(*np.clip(self, 0, size * 2).tolist())

    def to_pixel_indices(self, points: FloatArray) -> tuple[IntArray, IntArray]:
        """Return the nearest column and row within the box for each point that is not NaN."""
        indices = (points[np.isfinite(points[:, 0])] - self.top_left).round().astype(int)
        x, y = np.clip(indices, 0, np.subtract(self.size, 1)).T
        return x, y

    def to_crop_coordinates(self, points: FloatArray, size: Size) -> FloatArray:
        """Map image points (..., 2) to the crop of this box, resized to `size`."""
        return (points - self.top_left + 0.5) * np.divide(size, self.size) - 0.5

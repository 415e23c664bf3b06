"""Geometric and photometric augmentation of training crops."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from rewild.pose.data.crop_transform import CropTransform
from rewild.utils.arrays import BGR_LUMA_WEIGHTS, FloatArray, Image

_GRAYSCALE_MATRIX = np.tile(BGR_LUMA_WEIGHTS, (3, 1))
_MAX_COLOR_JITTER = 0.4
_MAX_HUE_SHIFT = 0.1  # a fraction of the hue circle
_BLUR_SIGMA_RANGE_PX = (0.1, 2)
_ROTATION_PROBABILITY = 0.6


@dataclass(frozen=True)
class Augmentation:
    color_probability: float = 0  # of color jitter, blur and grayscale, drawn independently
    box_jitter: float = 0  # a fraction of the box's size; it shifts by up to half of that
    rotate_deg: float = 0
    flip: bool = False

    @property
    def context_scale(self) -> float:
        """The size of the region that an augmented crop can cover, relative to the plain crop."""
        rotation_rad = np.radians(min(self.rotate_deg, 45))
        return float((1 + 2 * self.box_jitter) * (np.cos(rotation_rad) + np.sin(rotation_rad)))

    def randomize_crop(self, transform: CropTransform, rng: Generator) -> CropTransform:
        zoom, *shift = rng.uniform(-self.box_jitter, self.box_jitter, 3)
        return replace(
            transform,
            center=transform.center + transform.half_width_px * np.array(shift),
            half_width_px=transform.half_width_px * (1 + zoom),
            rotation_rad=np.radians(rng.uniform(-1, 1) * self.rotate_deg)
            * (rng.random() < _ROTATION_PROBABILITY),
            is_flipped=self.flip and rng.random() < 0.5,
        )

    def randomize_colors(self, crop: Image, rng: Generator) -> Image:
        applies_jitter, applies_blur, applies_grayscale = rng.random(3) < self.color_probability
        if applies_jitter:
            crop = cv2.transform(crop, _sample_color_matrix(np.array(cv2.mean(crop)[:3]), rng))
        if applies_blur:
            crop = cv2.GaussianBlur(crop, (7, 7), rng.uniform(*_BLUR_SIGMA_RANGE_PX))
        return cv2.transform(crop, _GRAYSCALE_MATRIX) if applies_grayscale else crop


def _sample_color_matrix(mean_color: FloatArray, rng: Generator) -> FloatArray:
    """Combine brightness, contrast, saturation and hue in one 3 x 4 matrix, for a single pass."""
    brightness, contrast, saturation = 1 + rng.uniform(-_MAX_COLOR_JITTER, _MAX_COLOR_JITTER, 3)
    hue = cv2.Rodrigues(
        np.full(3, 2 * np.pi * rng.uniform(-_MAX_HUE_SHIFT, _MAX_HUE_SHIFT) / 3**0.5)
    )[0]
    linear = contrast * hue @ (_GRAYSCALE_MATRIX + saturation * (np.eye(3) - _GRAYSCALE_MATRIX))
    return brightness * np.column_stack([linear, (1 - contrast) * _GRAYSCALE_MATRIX @ mean_color])

"""Color construction, blending, comparison and quantization."""

import cv2
import numpy as np

from rewild.utils.arrays import FloatArray, Image


def compute_max_channel_difference(first: Image, second: Image) -> Image:
    """Return each pixel's maximum absolute difference over the channels, (height, width)."""
    blue, green, red = cv2.split(cv2.absdiff(first, second))
    return np.maximum(np.maximum(blue, green), red)


def make_bgr(red: float, green: float, blue: float) -> FloatArray:
    return np.array([blue, green, red], np.float32)


def blend_colors(first: FloatArray, second: FloatArray, weight: FloatArray) -> FloatArray:
    """Interpolate from `first` to `second`. `weight` has no channel axis; it is clipped to 0..1."""
    return first + np.clip(weight, 0, 1)[..., None] * (second - first)


def to_uint8(image: FloatArray) -> Image:
    """Round and saturate values on the scale 0..255."""
    return np.clip(image + 0.5, 0, 255).astype(np.uint8)

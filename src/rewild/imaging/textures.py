"""Fractal noise and mipmapped texture sampling."""

import cv2
import numpy as np
from numpy.random import Generator

from rewild.utils.arrays import FloatArray, Size


def generate_fractal_noise(
    rng: Generator, size: Size, coarsest_px: float, roughness: float = 0.6
) -> FloatArray:
    """Return (height, width) noise with zero mean and unit standard deviation.

    Each octave has `roughness` times the amplitude of the next coarser one.
    """
    last_octave = max(int(np.log2(coarsest_px)), 0)
    noise: FloatArray = np.zeros((1, 1), np.float32)
    for octave in range(last_octave + 1):
        width, height = (max(side >> (last_octave - octave), 2) for side in size)
        noise = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
        noise = noise + roughness**octave * rng.standard_normal((height, width), np.float32)
    return (noise - noise.mean()) / noise.std()


def sample_texture(texture: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    """Sample the mirror-tiled BGR `texture` trilinearly at 2D maps of texel coordinates."""
    x, y = x.astype(np.float32), y.astype(np.float32)
    texels_per_px = np.sqrt(np.hypot(*np.gradient(x)) * np.hypot(*np.gradient(y)))
    mip_levels = np.clip(np.log2(texels_per_px + 1e-6), 0, 5)
    image = np.zeros((*x.shape, 3), np.float32)
    for level in range(6):
        weight = np.maximum(1 - np.abs(mip_levels - level), 0)
        if len(rows := np.flatnonzero(weight.any(axis=1))):
            row_slice = slice(rows[0], rows[-1] + 1)
            coordinates = (x[row_slice] / 2**level, y[row_slice] / 2**level)
            layer = cv2.remap(
                texture, *coordinates, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT_101
            )
            image[row_slice] += weight[row_slice, :, None] * layer
        texture = cv2.pyrDown(texture)
    return image

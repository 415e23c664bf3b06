"""Synthetic images and masks for the tests of the segment stage."""

import numpy as np

from rewild.geometry.boxes import Box
from rewild.imaging.color import to_uint8
from rewild.imaging.textures import generate_fractal_noise
from rewild.stages.segment.soft_mask import SoftMask

FUR_COLOR = (30, 120, 220)


def create_soft_mask(mask, logit=6.0):
    return SoftMask(Box(0, 0, *mask.shape[::-1]), np.where(mask, 1, -1).astype(np.float32) * logit)


def render_block(x, pan=0):
    noise = generate_fractal_noise(np.random.default_rng(0), (600, 200), 16)[
        :, pan : pan + 400, None
    ]
    image = to_uint8(np.array([150, 130, 110]) * (1 + 0.15 * noise))
    mask = np.zeros((200, 400), bool)
    mask[70:130, x : x + 60] = True
    image[mask] = FUR_COLOR
    return image, mask

"""Synthetic images with markers, for the inpainting tests."""

import cv2
import numpy as np

from rewild.imaging.color import to_uint8
from rewild.imaging.textures import generate_fractal_noise
from rewild.markers.patch_inpainter import PatchInpainter

SKIN_BGR = (110, 150, 200)


def create_skin_image(width, height):
    return np.full((height, width, 3), SKIN_BGR, np.uint8)


def draw_marker(image, x, y, radius):
    """Draw a white marker on a dark base, in place."""
    cv2.circle(image, (x + radius // 2, y), round(1.7 * radius), (30, 30, 30), -1, cv2.LINE_AA)
    cv2.circle(image, (x, y), radius, (235, 235, 235), -1, cv2.LINE_AA)
    return image


def generate_moving_fur(frame_count):
    """Return 400 x 200 frames of a texture that moves right by 3 px per frame."""
    noise = generate_fractal_noise(np.random.default_rng(0), (400, 200), 8, 1)
    fur = to_uint8(np.add(SKIN_BGR, 7 * noise[..., None]))
    return [np.roll(fur, 3 * index, axis=1) for index in range(frame_count)]


def inpaint_image(image, footprints, inpainter=None):
    return (inpainter or PatchInpainter())(image, footprints).paste_into(image.copy())

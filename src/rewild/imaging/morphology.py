"""Structuring elements for morphological operations."""

import cv2

from rewild.utils.arrays import Image


def make_disk_kernel(radius_px: int) -> Image:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)

"""Crops with border replication."""

import cv2

from rewild.geometry.boxes import Box
from rewild.utils.arrays import Image, Size


def crop_and_resize(image: Image, box: Box, size: Size) -> Image:
    """Return `box` resized to `size`. Outside the image, the border pixels are replicated."""
    center = (box.left + box.right - 1) / 2, (box.top + box.bottom - 1) / 2
    is_downscaled = size[0] * size[1] < box.size[0] * box.size[1]
    interpolation = cv2.INTER_AREA if is_downscaled else cv2.INTER_CUBIC
    return cv2.resize(cv2.getRectSubPix(image, box.size, center), size, interpolation=interpolation)

"""Trimaps: definite foreground, definite background, and the unknown band between them."""

import cv2
import numpy as np

from rewild.imaging.morphology import make_disk_kernel
from rewild.utils.arrays import BoolArray, Image

BACKGROUND, UNKNOWN, FOREGROUND = 0, 128, 255


def make_trimap(mask: BoolArray, erode_px: int, dilate_px: int) -> Image:
    """Mark as unknown the band from `erode_px` inside `mask` to `dilate_px` outside it."""
    binary = mask.astype(np.uint8)
    trimap = cv2.dilate(binary, make_disk_kernel(dilate_px)) * np.uint8(UNKNOWN)
    depth_px = cv2.distanceTransform(binary, cv2.DIST_L2, 5)
    # Erosion would remove a thin leg or tail entirely, so its medial axis stays foreground.
    # A tuft of hair has no such ridge, as the depth increases monotonically from its tip.
    is_ridge = (depth_px > 0) & (depth_px + 0.5 >= cv2.dilate(depth_px, make_disk_kernel(erode_px)))
    trimap[(depth_px > erode_px) | is_ridge] = FOREGROUND
    return trimap

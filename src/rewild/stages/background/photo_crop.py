"""Crops a background from a photo."""

import cv2
import numpy as np
from numpy.random import Generator

from rewild.stages.background.level_camera import LevelCamera
from rewild.utils.arrays import Image, Size

_MAX_ZOOM = 1.6
_THUMBNAIL_HEIGHT_PX = 90
_HORIZON_RANGE = (0.1, 0.62)  # fractions of the photo's height


def crop_photo(
    photo: Image, rng: Generator, size: Size, camera: LevelCamera | None = None
) -> Image:
    """Return a random, possibly mirrored crop of `size`, scaled equally in x and y.

    With `camera`, the photo's horizon is aligned with the camera's as far as _MAX_ZOOM allows.
    """
    height, width = photo.shape[:2]
    max_scale = min(width / size[0], height / size[1])  # photo pixels per output pixel
    scale, top = max_scale * rng.uniform(0.85, 1), float(height)
    if camera is not None:
        source_row, target_row = estimate_horizon_row(photo), camera.horizon_row
        max_scale_above = source_row / max(target_row, 1)
        max_scale_below = (height - source_row) / max(size[1] - target_row, 1)
        scale = max(min(scale, max_scale_above, max_scale_below), max_scale / _MAX_ZOOM)
        top = source_row - scale * target_row
    crop_width, crop_height = (max(round(side * scale), 1) for side in size)
    left = rng.integers(width - crop_width + 1)
    top = round(np.clip(top, 0, height - crop_height))
    crop = photo[top : top + crop_height, left : left + crop_width][:, :: rng.choice([1, -1])]
    interpolation = cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC
    return cv2.resize(np.ascontiguousarray(crop), size, interpolation=interpolation)


def estimate_horizon_row(photo: Image) -> float:
    """Return the row of maximum vertical color contrast: the horizon, or the base of a wall."""
    thumbnail = cv2.resize(photo, (64, _THUMBNAIL_HEIGHT_PX), interpolation=cv2.INTER_AREA)
    cielab = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2Lab).astype(float)
    candidate_rows = range(*(round(fraction * _THUMBNAIL_HEIGHT_PX) for fraction in _HORIZON_RANGE))

    def compute_contrast(row: int) -> float:
        global_step = cielab[:row].mean(axis=0) - cielab[row:].mean(axis=0)
        local_step = cielab[row - 4 : row].mean(axis=0) - cielab[row : row + 4].mean(axis=0)
        balance = np.sqrt(row * (_THUMBNAIL_HEIGHT_PX - row))
        return float(balance * np.abs(global_step).mean() * np.sqrt(np.abs(local_step).mean()))

    return float(max(candidate_rows, key=compute_contrast) * len(photo) / _THUMBNAIL_HEIGHT_PX)

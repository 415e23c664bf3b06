"""Filters for the 4-connected components of a binary mask."""

import cv2
import numpy as np

from rewild.utils.arrays import BoolArray, IntArray


def select_seeded_components(
    mask: BoolArray, seeds: BoolArray | tuple[IntArray, IntArray]
) -> BoolArray:
    """Return the components that contain a seed. `seeds` is a mask, or (rows, columns)."""
    label_count, labels = _label_components(mask)
    is_seeded = np.zeros(label_count, bool)
    is_seeded[labels[seeds]] = True
    return _select_components(mask, labels, is_seeded)


def remove_small_components(mask: BoolArray, area_px: float) -> BoolArray:
    """Return the components that are larger than `area_px`."""
    _, labels = _label_components(mask)
    areas_px = np.bincount(labels.ravel())  # faster than cv2.connectedComponentsWithStats
    return _select_components(mask, labels, areas_px > area_px)


def _label_components(mask: BoolArray) -> tuple[int, IntArray]:
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)


def _select_components(mask: BoolArray, labels: IntArray, is_selected: BoolArray) -> BoolArray:
    return mask.copy() if is_selected[1:].all() else mask & is_selected.take(labels)

"""Detects the dark base of a marker, which often has more contrast than the marker itself."""

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.imaging.connected_components import select_seeded_components
from rewild.imaging.crops import crop_and_resize
from rewild.imaging.morphology import make_disk_kernel
from rewild.markers.footprints import compute_max_radius_px, rasterize_footprints
from rewild.utils.arrays import BoolArray, FloatArray, Image

_MAX_INTENSITY_RATIO = 0.58  # of a base to its surroundings
_NOISE_MARGIN = 8  # gray levels


def segment_marker_base(
    patch: FloatArray | Image, core: FloatArray, support: FloatArray, radius_px: float
) -> BoolArray:
    """Return the small dark components that touch the mask `core` and lie within `support`."""
    gray = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
    closing_kernel = make_disk_kernel(round(1.5 * radius_px + 2))
    surroundings = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, closing_kernel)
    is_dark = gray < _MAX_INTENSITY_RATIO * surroundings - _NOISE_MARGIN
    if not is_dark.any():
        return is_dark
    is_outside_support = cv2.dilate(support, make_disk_kernel(1)) < 0.5
    is_near_core = cv2.dilate(core, make_disk_kernel(2)) > 0.5
    exceeds_support = select_seeded_components(is_dark, is_outside_support)
    candidates = select_seeded_components(is_dark, is_near_core) & ~exceeds_support
    # Erosion rejects the marker's own shadow, which is a thin rim.
    erosion_kernel = np.ones((round(0.8 * radius_px + 0.5),) * 2)
    eroded = cv2.erode(candidates.view(np.uint8), erosion_kernel)
    return select_seeded_components(candidates, eroded > 0)


def detect_marker_bases(image: Image, footprints: MarkerFootprints, scale: float) -> BoolArray:
    """Return whether each valid footprint has a visible base in `image` resized by `scale`."""
    radius_px = float(np.median(footprints.radii_px)) * scale
    half_size = round(compute_max_radius_px(np.array(radius_px)).item()) + 4
    y, x = np.ogrid[-half_size : half_size + 1, -half_size : half_size + 1]
    core, support = rasterize_footprints(x, y, MarkerFootprints.from_arrays([0, 0], radius_px))
    crop_size = round((2 * half_size + 1) / scale)

    def has_base(center_px: FloatArray) -> bool:
        box = Box(0, 0, crop_size, crop_size).translate_by(center_px - (crop_size - 1) / 2)
        patch = crop_and_resize(image, box, core.shape)
        return bool(segment_marker_base(patch, core, support, radius_px).sum() >= radius_px**2)

    return np.array([has_base(center_px) for center_px in footprints.centers_px])

"""The image regions that a marker can cover.

The core is the marker's sphere, and is always inpainted. The support also bounds its base and its
motion blur; the inpainting network decides which of those pixels to replace.
"""

import numpy as np

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.utils.arrays import BoolArray, FloatArray, IntArray

_MAX_BASE_TO_MARKER_RATIO = 2.5
# Margins for lens blur, codec blur and small calibration errors.
_CORE_MARGIN_PX = 1.0
_SUPPORT_MARGIN_PX = 2.5


def compute_marker_radius_px(
    depth_mm: FloatArray | np.floating, *, diameter_mm: float, focal_px: float
) -> FloatArray:
    """Return the apparent radius near the optical axis; NaN if missing or behind the camera."""
    return focal_px * (diameter_mm / 2) / np.where(depth_mm > 0, depth_mm, np.nan)


def compute_core_radius_px(radius_px: FloatArray) -> FloatArray:
    """Return the radius of the disk that is always inpainted."""
    return radius_px + _CORE_MARGIN_PX


def compute_max_radius_px(radius_px: FloatArray) -> FloatArray:
    """Return the radius of the support around the blur path. No pixel beyond it is inpainted."""
    return _MAX_BASE_TO_MARKER_RATIO * radius_px + _SUPPORT_MARGIN_PX


def compute_footprint_extent_px(footprints: MarkerFootprints) -> FloatArray:
    """Return the maximum distance from each center at which its masks are nonzero."""
    blur_px = footprints.motion_blur_px
    blur_length_px = np.hypot(blur_px[..., 0], blur_px[..., 1])
    return compute_max_radius_px(footprints.radii_px) + 1 + blur_length_px


def compute_footprint_box(footprint: MarkerFootprints) -> Box:
    """Return the bounding box of the masks of a single footprint."""
    extent_px = compute_footprint_extent_px(footprint).item()
    return Box.from_points(footprint.centers_px[None]).pad_by(extent_px)


def rasterize_soft_disk(distances_px: FloatArray, radius_px: FloatArray | float) -> FloatArray:
    """Return 1 within `radius_px`, falling linearly to 0 over the next pixel."""
    return np.clip(radius_px + 1 - distances_px, 0, 1)


def rasterize_footprints(
    x: FloatArray | IntArray, y: FloatArray | IntArray, footprints: MarkerFootprints
) -> tuple[FloatArray, FloatArray]:
    """Return the soft core and support masks at (x, y), which broadcast against `footprints`."""
    dx, dy = x - footprints.centers_px[..., 0], y - footprints.centers_px[..., 1]
    center_distances = np.sqrt(dx * dx + dy * dy)
    path_distances = _compute_distance_to_blur_path(dx, dy, footprints.motion_blur_px)
    return (
        rasterize_soft_disk(center_distances, compute_core_radius_px(footprints.radii_px)),
        rasterize_soft_disk(path_distances, compute_max_radius_px(footprints.radii_px)),
    )


def rasterize_hole_mask(footprints: MarkerFootprints, box: Box) -> BoolArray:
    """Return the union of the supports of one frame's valid footprints, cropped to `box`."""
    mask = np.zeros(box.size[::-1], bool)
    local_centers_px = footprints.centers_px - box.top_left
    extents_px = compute_footprint_extent_px(footprints)[:, None]
    overlaps_box = (local_centers_px > -extents_px) & (local_centers_px < box.size + extents_px)
    for footprint in footprints[np.asarray(overlaps_box.all(axis=1))]:
        local_box = compute_footprint_box(footprint).translate_by(-box.top_left)
        region = local_box.clip_to_image(box.size).slices
        y, x = np.ogrid[region]
        _, support = rasterize_footprints(x + box.left, y + box.top, footprint)
        mask[region] |= support >= 0.5
    return mask


def _compute_distance_to_blur_path(
    dx: FloatArray, dy: FloatArray, motion_blur_px: FloatArray
) -> FloatArray:
    """Return the distance of (dx, dy) from the segment between ±`motion_blur_px`."""
    blur_x, blur_y = motion_blur_px[..., 0], motion_blur_px[..., 1]
    squared_length = blur_x * blur_x + blur_y * blur_y + 1e-6
    path_fraction = np.clip((dx * blur_x + dy * blur_y) / squared_length, -1, 1)
    return np.sqrt((dx - path_fraction * blur_x) ** 2 + (dy - path_fraction * blur_y) ** 2)

"""Estimates from the 3D marker positions which markers the subject's body occludes."""

import numpy as np

from rewild.utils.arrays import BoolArray, FloatArray

_NEIGHBOR_COUNT = 3
# Fractions of the subject's size. The depth margin stops a limb from occluding its own markers.
_CAPSULE_RADIUS_FRACTION, _DEPTH_MARGIN_FRACTION = 0.045, 0.07


def estimate_self_occlusion(points_mm: FloatArray) -> BoolArray:
    """Return whether each of one frame's markers (markers, 3), in camera space, is occluded.

    The body is modeled as capsules between each marker and its nearest neighbors.
    """
    valid_indices = np.flatnonzero(points_mm[:, 2] > 0)
    is_occluded = np.zeros(len(points_mm), bool)
    if len(valid_indices) <= _NEIGHBOR_COUNT:
        return is_occluded
    points = points_mm[valid_indices]
    distances_mm = np.linalg.norm(points[:, None] - points, axis=2)
    subject_size_mm = distances_mm.max()
    starts = np.repeat(np.arange(len(points)), _NEIGHBOR_COUNT)
    ends = np.argsort(distances_mm, axis=1)[:, 1 : _NEIGHBOR_COUNT + 1].ravel()
    depths_mm = points[:, 2]
    normalized = points[:, :2] @ [1, 1j] / depths_mm  # image coordinates as x + iy
    axes, offsets = normalized[ends] - normalized[starts], normalized[:, None] - normalized[starts]
    axis_fractions = np.clip((offsets * axes.conj()).real / (np.abs(axes) ** 2 + 1e-12), 0, 1)
    axis_depths_mm = depths_mm[starts] + axis_fractions * (depths_mm[ends] - depths_mm[starts])
    axis_distances_mm = np.abs(offsets - axis_fractions * axes) * axis_depths_mm
    overlaps_capsule = axis_distances_mm < _CAPSULE_RADIUS_FRACTION * subject_size_mm
    is_behind = depths_mm[:, None] - axis_depths_mm > _DEPTH_MARGIN_FRACTION * subject_size_mm
    is_occluded[valid_indices] = (overlaps_capsule & is_behind).any(axis=1)
    return is_occluded

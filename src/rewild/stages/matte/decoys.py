"""Inpaints positions that never had a marker, so that inpainting artifacts do not leak labels."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.markers.patch_inpainter import PatchInpainter
from rewild.markers.texture_transfer import TextureTransfer
from rewild.utils.arrays import BoolArray, FloatArray, Image

ComplexPoints = NDArray[np.complex128]  # x + iy in pixels; NaN if missing
# The minimum distance of a decoy from keypoints and other decoys is the sum of these two.
_SPACING_IN_HOLE_RADII, _SPACING_PX = 2, 8
_CANDIDATE_COUNT = 12
_HOLE_MARGIN_PX = 1.5  # a hole's radius minus its marker's
_MISSING_POSITION = complex(np.nan, np.nan)


class DecoyInpainter:
    """Moves each decoy with the nearby keypoints, so it must be called on the frames in order."""

    def __init__(self, rng: Generator, count: int) -> None:
        self._rng = rng
        self._positions: ComplexPoints = np.full(count, _MISSING_POSITION)
        self._radius_scales = rng.uniform(0.8, 1.2, count)  # real holes vary with their base
        self._previous_keypoints: ComplexPoints | None = None
        self._inpaint, self._transfer_texture = PatchInpainter(), TextureTransfer()

    def __call__(
        self, image: Image, box: Box, mask: BoolArray, keypoints_px: FloatArray, hole_px: float
    ) -> FloatArray:
        """Inpaint `image` in place, and return the decoys' centers (count, 2); NaN if unplaced.

        `mask` is the subject's mask within `box`, and `hole_px` the radius of the markers' holes.
        """
        keypoints = np.asarray(keypoints_px @ [1, 1j], np.complex128)
        if self._previous_keypoints is not None:
            self._positions += _interpolate_motion(
                self._positions, self._previous_keypoints, keypoints
            )
        self._previous_keypoints = keypoints
        min_spacing_px = _SPACING_IN_HOLE_RADII * hole_px + _SPACING_PX
        self._resample_invalid_positions(box, mask, keypoints, min_spacing_px)
        footprints = MarkerFootprints.from_arrays(
            centers_px=np.column_stack([self._positions.real, self._positions.imag]),
            radii_px=np.maximum(hole_px * self._radius_scales - _HOLE_MARGIN_PX, 1),
        )
        self._transfer_texture(image, self._inpaint(image, footprints), footprints)
        return footprints.centers_px

    def _resample_invalid_positions(
        self, box: Box, mask: BoolArray, keypoints: ComplexPoints, min_spacing_px: float
    ) -> None:
        """Move each decoy that is outside `mask` or too near another point to a random position."""
        width, height = box.size
        shape = len(self._positions), _CANDIDATE_COUNT
        rows, columns = np.divmod(self._rng.choice(np.flatnonzero(mask), shape), width)
        jitter = self._rng.uniform(-0.4, 0.4, (*shape, 2)) @ [1, 1j]
        samples = columns + box.left + 1j * (rows + box.top) + jitter
        for index, position in enumerate(self._positions.copy()):
            self._positions[index] = _MISSING_POSITION
            pixel = np.nan_to_num([position.real, position.imag], nan=-1).round().astype(int)
            x, y = pixel - box.top_left
            is_in_mask = 0 <= x < width and 0 <= y < height and mask[y, x]
            candidates = np.append(position, samples[index]) if is_in_mask else samples[index]
            distances_px = np.abs(candidates[:, None] - np.append(keypoints, self._positions))
            valid_candidates = candidates[~(distances_px < min_spacing_px).any(axis=1)]
            if len(valid_candidates):
                self._positions[index] = valid_candidates[0]


def _interpolate_motion(
    positions: ComplexPoints, previous: ComplexPoints, current: ComplexPoints
) -> ComplexPoints:
    """Return the keypoints' displacement at `positions`, by inverse distance weighting."""
    is_valid = np.isfinite(previous + current)
    # A decoy without a position is NaN and stays NaN, but complex division warns about NaN.
    distances_px = np.abs(np.nan_to_num(positions)[:, None] - previous[is_valid])
    weights = 1 / (distances_px**2 + 1) ** 2
    return weights @ (current - previous)[is_valid] / (weights.sum(axis=1) + 1e-30)

"""Restores texture in inpainted holes, from nearby source patches that are tracked over time."""

from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.markers.detail_blending import CHROMA_BLEED_RADIUS_PX, transfer_detail
from rewild.markers.footprints import compute_core_radius_px, compute_footprint_extent_px
from rewild.utils.arrays import FloatArray, Image, IntArray

Scalar = TypeVar("Scalar", bound=np.generic)
_CONTEXT_PX = 4  # the margin around a hole that a source patch must match
_SEARCH_TO_PATCH_RADIUS_RATIO = 4.5
_TRACKING_RADIUS_PX = 3  # the maximum change of a source patch's offset per frame
_TEMPLATE_RADIUS_PX = 7
_MAX_COST_RATIO = 2.2  # a source patch is replaced when its initial cost has grown by this factor
_MIN_HOLE_DIFFERENCE = 25  # gray levels
_CONTRAST_FEATURE_WEIGHT = 18.0


@dataclass(frozen=True)
class _SourcePatch:
    offset_px: IntArray  # from the marker
    template: Image  # grayscale, for tracking
    initial_cost: float


class _SearchRegion:
    """The crop of an inpainted frame that contains all holes and candidate source patches."""

    def __init__(self, image: Image, hole_pixels: IntArray, box: Box) -> None:
        clipped = box.clip_to_image(image.shape[1::-1])
        left, top, right, bottom = np.abs(np.subtract(box, clipped)).tolist()
        self.colors: Image = cv2.copyMakeBorder(
            image[clipped.slices], top, bottom, left, right, cv2.BORDER_REFLECT_101
        )
        self.gray: Image = cv2.cvtColor(self.colors, cv2.COLOR_BGR2GRAY)
        is_outside_holes = np.ones(self.gray.shape, np.uint8)
        is_outside_holes[tuple((hole_pixels - box.top_left).T[::-1])] = 0
        self.hole_distances_px: FloatArray = cv2.distanceTransform(is_outside_holes, cv2.DIST_L2, 3)
        is_padding = np.pad(
            np.zeros(clipped.size[::-1], bool), [(top, bottom), (left, right)], constant_values=True
        )
        # Matching runs at half resolution.
        self._clearances_px = np.where(
            is_padding[::2, ::2], np.float32(0), self.hole_distances_px[::2, ::2]
        )
        self._features = self._compute_features()

    def compute_cost(self, target_center: IntArray, source_center: IntArray, radius: int) -> float:
        target = _crop_square(self._features, target_center // 2, radius // 2)
        source = _crop_square(self._features, source_center // 2, radius // 2)
        clearance_px = _crop_square(self._clearances_px, source_center // 2, 0)
        penalty = _compute_overlap_penalty(clearance_px, radius).item()
        return float(cv2.norm(target, source, cv2.NORM_L2SQR) * penalty)

    def find_source_offset(self, center: IntArray, radius: int, search_radius: int) -> IntArray:
        """Return the offset of the most similar patch that overlaps no hole."""
        window = _crop_square(self._features, center // 2, search_radius // 2 + radius // 2)
        target = _crop_square(self._features, center // 2, radius // 2)
        clearances_px = _crop_square(self._clearances_px, center // 2, search_radius // 2)
        costs = cv2.matchTemplate(window, target, cv2.TM_SQDIFF) + target.size
        costs *= _compute_overlap_penalty(clearances_px, radius)
        return 2 * (np.array(cv2.minMaxLoc(costs)[2]) - search_radius // 2)

    def _compute_features(self) -> FloatArray:
        """Return high-passed luma, chroma and the local contrast outside the holes."""
        ycrcb = cv2.cvtColor(cv2.pyrDown(self.colors), cv2.COLOR_BGR2YCrCb).astype(np.float32)
        ycrcb[..., 0] -= 0.7 * cv2.blur(ycrcb[..., 0], (13, 13))
        detail = cv2.absdiff(self.gray, cv2.GaussianBlur(self.gray, (5, 5), 1))
        weights = np.clip(self._clearances_px / 2 - 0.25, 1e-4, 1)
        weighted_detail = cv2.pyrDown(detail.astype(np.float32)) * weights
        weight_sums = cv2.GaussianBlur(weights, (0, 0), 1.5)
        contrast = cv2.GaussianBlur(weighted_detail, (0, 0), 1.5) / weight_sums
        return np.dstack([ycrcb, _CONTRAST_FEATURE_WEIGHT * np.sqrt(contrast)])


class TextureTransfer:
    """Tracks one source patch per marker, so it must be called on the frames in order."""

    def __init__(self) -> None:
        self._sources: dict[int, _SourcePatch] = {}

    def __call__(
        self, image: Image, inpainted_pixels: SparsePixels, footprints: MarkerFootprints
    ) -> tuple[SparsePixels, float]:
        """Return `inpainted_pixels` with texture, and the median hole radius in pixels.

        `image` is the frame with markers. The result is pasted into it in place.
        """
        marker_indices = np.flatnonzero(footprints.is_valid)
        if len(inpainted_pixels.flat_indices) == 0 or len(marker_indices) == 0:
            self._sources = {}
            return inpainted_pixels, np.nan
        footprints = footprints[marker_indices]
        centers = footprints.centers_px.round().astype(int)
        hole_pixels = _find_hole_pixels(image, inpainted_pixels, footprints)
        distances_px = np.abs((hole_pixels @ [1, 1j])[:, None] - centers @ [1, 1j])
        hole_areas = np.bincount(distances_px.argmin(axis=1), minlength=len(centers))
        hole_radii_px = np.sqrt(hole_areas / np.pi)
        match_radii = np.maximum(hole_radii_px, footprints.radii_px + 1).round().astype(int)
        match_radii += _CONTEXT_PX
        max_hole_extent_px = min(
            distances_px.min(axis=1).max(initial=0), compute_footprint_extent_px(footprints).max()
        )
        blend_radius = int(max_hole_extent_px + CHROMA_BLEED_RADIUS_PX) + 2
        box = _compute_search_box(centers, match_radii.max(), blend_radius)
        region = _SearchRegion(inpainted_pixels.paste_into(image), hole_pixels, box)
        centers -= box.top_left

        self._sources = {
            marker_index: _update_source(region, self._sources.get(marker_index), center, radius)
            for marker_index, center, radius in zip(
                marker_indices.tolist(), centers, match_radii.tolist(), strict=True
            )
        }
        offsets_px = np.array([source.offset_px for source in self._sources.values()])
        positions, colors = _blend_sources(region, centers, offsets_px, blend_radius)
        x, y = (positions + box.top_left).T
        height, width = image.shape[:2]
        is_in_image = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        textured = SparsePixels((y * width + x)[is_in_image], colors[is_in_image])
        changed_pixels = SparsePixels.from_index_arrays(
            textured.paste_into(image), [inpainted_pixels.flat_indices, textured.flat_indices]
        )
        return changed_pixels, float(np.median(hole_radii_px))


def _find_hole_pixels(
    image: Image, inpainted_pixels: SparsePixels, footprints: MarkerFootprints
) -> IntArray:
    """Return (x, y) of the inpainted pixels that are in a core or that changed strongly."""
    rows, columns = np.divmod(inpainted_pixels.flat_indices, image.shape[1])
    distances_px = np.abs((columns + 1j * rows)[:, None] - footprints.centers_px @ [1, 1j])
    is_in_core = (distances_px <= compute_core_radius_px(footprints.radii_px) + 0.5).any(axis=1)
    differences = np.abs(image[rows, columns] - inpainted_pixels.colors.astype(int)).mean(axis=1)
    return np.column_stack([columns, rows])[(differences > _MIN_HOLE_DIFFERENCE) | is_in_core]


def _compute_search_box(centers: FloatArray, match_radius: int, blend_radius: int) -> Box:
    search_radius = int(_SEARCH_TO_PATCH_RADIUS_RATIO * match_radius)
    margin = search_radius + max(blend_radius, match_radius) + 2 * _TRACKING_RADIUS_PX + 4
    box = Box.from_points(centers).pad_by(margin)
    return Box(*(2 * (edge // 2) for edge in box))  # aligned to the video's chroma grid


def _update_source(
    region: _SearchRegion, previous: _SourcePatch | None, center: IntArray, radius: int
) -> _SourcePatch:
    """Track the `previous` source patch while it still matches; otherwise search for a new one."""
    search_radius = int(_SEARCH_TO_PATCH_RADIUS_RATIO * radius)

    def create_source(offset_px: IntArray, initial_cost: float) -> _SourcePatch:
        template = _crop_square(region.gray, center + offset_px, _TEMPLATE_RADIUS_PX)
        return _SourcePatch(offset_px, template, initial_cost)

    if previous is not None and np.abs(previous.offset_px).max() <= search_radius:
        offset_px = _track_source(region.gray, previous, center)
        noise_cost = 4.0 * radius**2
        max_cost = _MAX_COST_RATIO * previous.initial_cost + noise_cost
        if region.compute_cost(center, center + offset_px, radius) <= max_cost:
            return create_source(offset_px, previous.initial_cost)
    offset_px = region.find_source_offset(center, radius, search_radius)
    return create_source(offset_px, region.compute_cost(center, center + offset_px, radius))


def _track_source(gray: Image, source: _SourcePatch, center: IntArray) -> IntArray:
    """Return the new offset of `source`, by template matching with a penalty on displacement."""
    window_radius = _TEMPLATE_RADIUS_PX + _TRACKING_RADIUS_PX
    window = _crop_square(gray, center + source.offset_px, window_radius)
    costs = cv2.matchTemplate(window, source.template, cv2.TM_SQDIFF)
    costs += np.float32(10) * ((np.indices(costs.shape) - _TRACKING_RADIUS_PX) ** 2).sum(axis=0)
    return source.offset_px + cv2.minMaxLoc(costs)[2] - _TRACKING_RADIUS_PX


def _compute_overlap_penalty(clearances_px: FloatArray, radius: int) -> FloatArray:
    overlap_px = np.maximum(radius - clearances_px, 0)
    return 1 + 0.1 * overlap_px**2 + 1000 * np.maximum(overlap_px - _CONTEXT_PX, 0)


def _blend_sources(
    region: _SearchRegion, centers: IntArray, offsets_px: IntArray, radius: int
) -> tuple[IntArray, Image]:
    """Return (x, y) and the new colors of the pixels near holes.

    They are sorted by descending distance from their marker, so the nearest marker is pasted last.
    """

    def crop_patches(layer: NDArray[Scalar], patch_centers: IntArray) -> NDArray[Scalar]:
        return np.array([_crop_square(layer, center, radius) for center in patch_centers])

    target_distances_px = crop_patches(region.hole_distances_px, centers)
    source_distances_px = crop_patches(region.hole_distances_px, centers + offsets_px)
    target_confidence = np.clip((target_distances_px - 1) / 3, 0, 1)
    source_confidence = np.clip((source_distances_px - 1) / 3, 0, 1)
    colors = transfer_detail(
        target=crop_patches(region.colors, centers),
        source=crop_patches(region.colors, centers + offsets_px),
        chroma_source=crop_patches(region.colors, centers + offsets_px // 2 * 2),
        hole_distances_px=target_distances_px,
        confidence=target_confidence * source_confidence,
    )
    patch_indices, y, x = np.nonzero(target_distances_px < CHROMA_BLEED_RADIUS_PX)
    positions = centers[patch_indices] + np.column_stack([x, y]) - radius
    order = np.argsort(-((x - radius) ** 2 + (y - radius) ** 2), kind="stable")
    return positions[order], colors[patch_indices, y, x][order]


def _crop_square(layer: NDArray[Scalar], center: IntArray, radius: int) -> NDArray[Scalar]:
    x, y = center
    return layer[y - radius : y + radius + 1, x - radius : x + radius + 1]

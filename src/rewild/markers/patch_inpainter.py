"""Inpaints markers with a small network, on one patch centered on each marker."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.imaging.color import to_uint8
from rewild.imaging.morphology import make_disk_kernel
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.markers.base_detection import segment_marker_base
from rewild.markers.footprints import (
    compute_footprint_box,
    compute_footprint_extent_px,
    rasterize_footprints,
)
from rewild.models.onnx_session import create_onnx_session
from rewild.utils.arrays import FloatArray, Image, Size

INPAINTER_WEIGHTS_PATH = Path(__file__).with_name("patch_inpainter.onnx")
PATCH_SIZE_PX = 32
MAX_MARKER_RADIUS_PX = 4.2  # larger markers are downscaled to this radius
_PIXEL_OFFSETS = np.arange(PATCH_SIZE_PX, dtype=np.float32) - (PATCH_SIZE_PX - 1) / 2
_PATCH_RADIUS_PX = _PIXEL_OFFSETS[-1]
# The weight of the previous frame's prediction. It halves at this RMS change of the context.
_MAX_TEMPORAL_WEIGHT = 0.5
_CONTEXT_CHANGE_SCALE = 8.0  # gray levels
# Favors recall: inpainting some fur costs less than leaving part of a base.
_MASK_LOGIT_BIAS = 1.5


@dataclass(frozen=True)
class _InpaintedPatch:
    original: FloatArray
    prediction: FloatArray


class PatchInpainter:
    """Smooths its predictions over time, so it must be called on the frames in order."""

    def __init__(self, markers_with_base: Collection[int] = ()) -> None:
        self._markers_with_base = list(markers_with_base)
        self._session = create_onnx_session(INPAINTER_WEIGHTS_PATH)
        self._previous_patches: dict[int, _InpaintedPatch] = {}

    def __call__(self, image: Image, footprints: MarkerFootprints) -> SparsePixels:
        """Return the pixels that replace the valid ones of a frame's `footprints` (markers,)."""
        marker_indices = np.flatnonzero(footprints.is_valid)
        if len(marker_indices) == 0:
            return SparsePixels.from_image(image, np.empty(0, int))
        footprints = footprints[marker_indices]
        scales = _compute_patch_scales(footprints)
        patches = np.array(
            [
                _extract_patch(image, center_px, scale)
                for center_px, scale in zip(footprints.centers_px, scales, strict=True)
            ]
        )
        cores, supports = _rasterize_patch_masks(footprints, scales, image.shape[1::-1])
        # The network segments a round base by itself, but mistakes a square one for the coat.
        for index in np.flatnonzero(np.isin(marker_indices, self._markers_with_base)).tolist():
            radius_px = footprints.radii_px[index] / scales[index]
            cores[index] = _add_base(patches[index], cores[index], supports[index], radius_px)
        inputs = {"patches": patches, "masks": np.stack([cores, supports], axis=3)}
        predictions, mask_logits = self._session.run(None, inputs)
        probabilities = 1 / (1 + np.exp(np.clip(-mask_logits - _MASK_LOGIT_BIAS, -20, 20)))
        alphas = np.maximum(cores, np.clip(1.25 * probabilities - 0.125, 0, 1))[..., None]

        previous_patches, self._previous_patches = self._previous_patches, {}
        for index, marker_index in enumerate(marker_indices.tolist()):
            if previous := previous_patches.get(marker_index):
                predictions[index] = _smooth_temporally(
                    predictions[index], patches[index], alphas[index], previous
                )
            self._previous_patches[marker_index] = _InpaintedPatch(
                patches[index], predictions[index]
            )
        bgra_patches = np.concatenate([predictions, alphas], axis=3)
        return _composite_patches(image, bgra_patches, footprints, scales)


def _compute_patch_scales(footprints: MarkerFootprints) -> FloatArray:
    """Return the image pixels per patch pixel at which each footprint fits its patch."""
    radius_scales = footprints.radii_px / MAX_MARKER_RADIUS_PX
    extent_scales = compute_footprint_extent_px(footprints) / _PATCH_RADIUS_PX
    return np.maximum(np.maximum(radius_scales, extent_scales), 1)


def _extract_patch(image: Image, center_px: FloatArray, scale: float) -> FloatArray:
    crop_size = round(PATCH_SIZE_PX * float(scale))
    box = Box.from_points(center_px[None]).pad_by(crop_size).clip_to_image(image.shape[1::-1])
    step = PATCH_SIZE_PX * scale / crop_size
    origin = center_px - box.top_left - step * (crop_size - 1) / 2
    crop = _resample_grid(image[box.slices].astype(np.float32), origin, step, (crop_size,) * 2)
    return cv2.resize(crop, (PATCH_SIZE_PX, PATCH_SIZE_PX), interpolation=cv2.INTER_AREA)


def _resample_grid(image: FloatArray, origin: FloatArray, step: float, size: Size) -> FloatArray:
    return cv2.warpAffine(
        image,
        np.array([[step, 0, origin[0]], [0, step, origin[1]]], np.float64),
        size,
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT_101,
    )


def _rasterize_patch_masks(
    footprints: MarkerFootprints, scales: FloatArray, image_size: Size
) -> tuple[FloatArray, FloatArray]:
    """Return the core and support masks of each patch, including those of neighboring markers."""
    centers_px = footprints.centers_px
    distances_px = np.abs(centers_px[None] - centers_px[:, None]).max(axis=2)
    overlap_px = _PATCH_RADIUS_PX * scales[:, None] + compute_footprint_extent_px(footprints)
    patch_indices, neighbor_indices = np.nonzero(distances_px < overlap_px)
    # Patches are reflected at the image border, so their masks are too.
    max_coordinates = np.array(image_size, np.float32)[:, None] - 1
    coordinates = centers_px[:, :, None] + scales[:, None, None] * _PIXEL_OFFSETS
    coordinates = max_coordinates - np.abs(max_coordinates - np.abs(coordinates))
    x, y = (coordinates / scales[:, None, None])[patch_indices].swapaxes(0, 1)
    neighbors, pair_scales = footprints[neighbor_indices], scales[patch_indices]
    scaled_neighbors = MarkerFootprints.from_arrays(
        neighbors.centers_px / pair_scales[:, None],
        neighbors.radii_px / pair_scales,
        neighbors.motion_blur_px / pair_scales[:, None],
    )
    pair_masks = rasterize_footprints(x[:, None], y[:, :, None], scaled_neighbors[:, None, None])
    pair_masks_by_kind = np.stack(pair_masks, axis=1)
    masks = np.array(
        [pair_masks_by_kind[patch_indices == index].max(axis=0) for index in range(len(scales))]
    )
    return masks[:, 0], masks[:, 1]


def _add_base(
    patch: FloatArray, core: FloatArray, support: FloatArray, radius_px: float
) -> FloatArray:
    """Return the union of `core` and the feathered mask of the marker's base."""
    base = segment_marker_base(patch, core, support, radius_px).astype(np.float32)
    feathered = cv2.GaussianBlur(cv2.dilate(base, make_disk_kernel(2)), (3, 3), 0.6)
    return np.maximum(core, support * feathered)


def _smooth_temporally(
    prediction: FloatArray, patch: FloatArray, alpha: FloatArray, previous: _InpaintedPatch
) -> FloatArray:
    context_weights = cv2.GaussianBlur(alpha, (0, 0), 3)[..., None] * (1 - alpha)
    squared_change = (context_weights * (previous.original - patch) ** 2).mean()
    rms_change = np.sqrt(squared_change / (context_weights.mean() + 1e-6))
    temporal_weight = _MAX_TEMPORAL_WEIGHT / (1 + (rms_change / _CONTEXT_CHANGE_SCALE) ** 2)
    return prediction + temporal_weight * (previous.prediction - prediction)


def _composite_patches(
    image: Image, bgra_patches: FloatArray, footprints: MarkerFootprints, scales: FloatArray
) -> SparsePixels:
    output, flat_indices = image.copy(), [np.empty(0, int)]
    for patch, footprint, scale in zip(bgra_patches, footprints, scales, strict=True):
        box = compute_footprint_box(footprint).clip_to_image(image.shape[1::-1])
        if 0 in box.size:  # refinement can move a footprint at the border out of the image
            continue
        origin = (box.top_left - footprint.centers_px) / scale + _PATCH_RADIUS_PX
        layer = _resample_grid(patch, origin, 1 / scale, box.size)
        y, x = np.ogrid[box.slices]
        core, support = rasterize_footprints(x, y, footprint)
        alpha = np.maximum(core, support * np.clip(layer[..., 3], 0, 1))[..., None]
        output[box.slices] = to_uint8(alpha * layer[..., :3] + (1 - alpha) * output[box.slices])
        flat_indices.append((y * image.shape[1] + x)[alpha[..., 0] > 0])
    return SparsePixels.from_index_arrays(output, flat_indices)

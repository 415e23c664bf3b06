"""Runs a matting network on the tiles that a trimap's band crosses."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rewild.artifacts.clean_plate import CleanPlate
from rewild.geometry.boxes import Box
from rewild.imaging.color import to_uint8
from rewild.stages.matte.band import estimate_foreground
from rewild.stages.matte.trimap import FOREGROUND, UNKNOWN
from rewild.utils.arrays import BoolArray, FloatArray, Image

MattingNetwork = Callable[[list[Image], list[Image]], list[FloatArray]]
_TILE_PX, _OVERLAP_PX, _CONTEXT_PX = 320, 48, 16


def predict_tiled_alpha(
    network: MattingNetwork, image: Image, trimap: Image, side_px: int
) -> FloatArray:
    """Return alpha (0 to 1) of `trimap`'s shape, from tiles of at most `side_px`.

    Tiles overlap and are feathered toward their edges, where the network lacks context.
    """
    rows, columns = (_split_axis(length, side_px) for length in trimap.shape)
    tiles = [(y, x) for y in rows for x in columns if (trimap[y, x] == UNKNOWN).any()]
    alphas = network([image[tile] for tile in tiles], [trimap[tile] for tile in tiles])
    weighted_sum, weights = np.zeros((2, *trimap.shape), np.float32)
    for tile, alpha in zip(tiles, alphas, strict=True):
        weight = np.outer(*map(_compute_feather_weights, alpha.shape))
        weighted_sum[tile] += weight * alpha
        weights[tile] += weight
    return np.where(
        trimap == UNKNOWN, weighted_sum / np.maximum(weights, 1e-30), trimap == FOREGROUND
    )


def _split_axis(length: int, side: int) -> list[slice]:
    count = max(math.ceil((length - _OVERLAP_PX) / (side - _OVERLAP_PX)), 1) if length > side else 1
    side = min(math.ceil((length + (count - 1) * _OVERLAP_PX) / count), length)
    starts = np.linspace(0, length - side, count).round().astype(int)
    return [slice(start, start + side) for start in starts]


def _compute_feather_weights(length: int) -> FloatArray:
    edge_distances_px = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1))
    return np.minimum(edge_distances_px / _OVERLAP_PX, 1) ** 3


@dataclass
class NetworkMatter:
    """Runs a trimap-based network on tiles around the subject, or on the full frame."""

    network: MattingNetwork
    uses_full_frame: bool
    is_single_threaded: bool = False

    def estimate_matte(
        self, image: Image, box: Box, mask: BoolArray, trimap: Image, plate: CleanPlate | None
    ) -> tuple[Image, Image]:
        size = image.shape[1::-1]
        context, side_px = box.pad_by(_CONTEXT_PX).clip_to_image(size), _TILE_PX
        if self.uses_full_frame:
            context, side_px = Box(0, 0, *size), max(size)
        inner = box.translate_by(-context.top_left).slices
        padded_trimap = np.zeros(context.size[::-1], np.uint8)
        padded_trimap[inner] = trimap
        padded_alpha = predict_tiled_alpha(
            self.network, image[context.slices], padded_trimap, side_px
        )
        alpha = to_uint8(255 * padded_alpha[inner])
        return alpha, estimate_foreground(image[box.slices], alpha, plate)

"""Runs a video inpainter on overlapping temporal windows of full frames or of patch mosaics."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from rewild.geometry.boxes import Box
from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.imaging.crops import crop_and_resize
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.markers.footprints import compute_max_radius_px, rasterize_hole_mask
from rewild.utils.arrays import BoolArray, FloatArray, Image, Size

# From a clip (frames, height, width, 3) and its hole masks to the inpainted clip.
VideoInpainter = Callable[[Image, BoolArray], Image]
Item = TypeVar("Item")
Scalar = TypeVar("Scalar", bound=np.generic)
_CONTEXT_PX = 5  # the margin around the largest hole in a patch
_MOSAIC_AREA_PX = 320**2
MIN_CLIP_SIDE_PX = 128  # below this size, ProPainter's optical flow is NaN without an error


class TemporalWindow(NamedTuple, Generic[Item]):
    frame_slice: slice  # into the sequence
    items: list[Item]
    output_indices: range  # into `items`; the other items are only context


def inpaint_full_frames(
    frames: Iterable[Image],
    footprints: MarkerFootprints,
    inpaint_clip: VideoInpainter,
    window: int,
    long_side_px: int,
) -> Iterator[SparsePixels]:
    """Inpaint frames downscaled to at most `long_side_px`, and upscale only their holes."""
    for frame_slice, clip, output_indices in iter_overlapping_windows(
        frames, len(footprints), window
    ):
        size = clip[0].shape[1::-1]
        scale = min(long_side_px / max(size), 1)
        resize = partial(
            cv2.resize,
            dsize=(round(size[0] * scale), round(size[1] * scale)),
            interpolation=cv2.INTER_AREA,
        )
        holes = [rasterize_hole_mask(row, Box(0, 0, *size)) for row in footprints[frame_slice]]
        inpainted = inpaint_clip(
            np.array([resize(image) for image in clip]),
            np.array([resize(hole.astype(np.float32)) for hole in holes]) > 0,
        )
        for index in output_indices:
            upscaled = cv2.resize(inpainted[index], size)
            yield SparsePixels.from_image(upscaled, np.flatnonzero(holes[index]))


def inpaint_patches(
    frames: Iterable[Image],
    footprints: MarkerFootprints,
    image_size: Size,
    inpaint_clip: VideoInpainter,
    window: int,
) -> Iterator[SparsePixels]:
    """Inpaint one patch per marker. Memory depends on neither frame size nor sequence length."""
    max_size = _compute_patch_size(footprints)
    centers = _hold_last_valid(footprints.centers_px).round().astype(int)
    crops = (
        np.array([crop_and_resize(image, _center_box(xy, max_size), max_size) for xy in row])
        for image, row in zip(frames, centers, strict=True)
    )
    for frame_slice, clip, output_indices in iter_overlapping_windows(
        crops, len(footprints), window
    ):
        clip_footprints = footprints[frame_slice]
        marker_indices = np.flatnonzero(clip_footprints.is_valid.any(axis=0))
        patch_size = _compute_patch_size(clip_footprints)
        center_crop = _center_box(np.floor_divide(max_size, 2), patch_size).slices
        patches = np.array([frame_crops[marker_indices, *center_crop] for frame_crops in clip])
        boxes = [
            [_center_box(xy, patch_size) for xy in row]
            for row in centers[frame_slice, marker_indices]
        ]
        holes = np.array(
            [
                [rasterize_hole_mask(frame_footprints, box) for box in frame_boxes]
                for frame_footprints, frame_boxes in zip(clip_footprints, boxes, strict=True)
            ]
        )
        batch_size = max(_MOSAIC_AREA_PX // math.prod(patch_size), 1)
        for start in range(0, len(marker_indices), batch_size):
            batch = np.s_[:, start : start + batch_size]
            patches[batch] = _inpaint_mosaic(patches[batch], holes[batch], inpaint_clip)
        for index in output_indices:
            yield _gather_hole_pixels(
                patches[index], boxes[index], clip_footprints[index, marker_indices], image_size
            )


def iter_overlapping_windows(
    items: Iterable[Item], count: int, length: int
) -> Iterator[TemporalWindow[Item]]:
    """Yield windows of up to `length` items, whose outputs cover each of the `count` items once."""
    iterator, context = iter(items), length // 8
    start, output_start = 0, 0
    buffer: list[Item] = []
    while output_start < count:
        buffer += islice(iterator, length - len(buffer))
        output_end = count if start + length >= count else start + length - context
        output_indices = range(output_start - start, output_end - start)
        yield TemporalWindow(slice(start, start + len(buffer)), buffer, output_indices)
        buffer = buffer[output_end - context - start :]
        start, output_start = output_end - context, output_end


def _compute_patch_size(footprints: MarkerFootprints) -> Size:
    """Width and height are independent, since motion blur mostly has one direction."""
    support_px = compute_max_radius_px(footprints.radii_px)[..., None]
    extents_px = np.nan_to_num(support_px + np.abs(footprints.motion_blur_px)).max(axis=(0, 1))
    half_width, half_height = np.ceil(extents_px + _CONTEXT_PX).astype(int).tolist()
    return 2 * half_width, 2 * half_height


def _center_box(center: FloatArray, size: Size) -> Box:
    return Box(0, 0, *size).translate_by(center - np.floor_divide(size, 2))


def _hold_last_valid(centers_px: FloatArray) -> FloatArray:
    """Replace each NaN center by the marker's last valid one, or else by its first."""
    is_valid = np.isfinite(centers_px[..., 0])
    last_valid = np.maximum.accumulate(np.where(is_valid, np.arange(len(is_valid))[:, None], 0))
    source_indices = np.maximum(last_valid, is_valid.argmax(axis=0))
    return np.nan_to_num(np.take_along_axis(centers_px, source_indices[..., None], axis=0))


def _inpaint_mosaic(patches: Image, holes: BoolArray, inpaint_clip: VideoInpainter) -> Image:
    """Inpaint `patches` (frames, patches, height, width, 3) as one clip that tiles them."""
    frame_count, patch_count, height, width = holes.shape

    def compute_padded_area(columns: int) -> int:
        rows = math.ceil(patch_count / columns)
        return max(rows * height, MIN_CLIP_SIDE_PX) * max(columns * width, MIN_CLIP_SIDE_PX)

    columns = min(range(1, patch_count + 1), key=compute_padded_area)
    rows = math.ceil(patch_count / columns)

    def tile_patches(tiles: NDArray[Scalar]) -> NDArray[Scalar]:
        grid = tiles[:, np.arange(rows * columns) % patch_count]
        grid = grid.reshape(frame_count, rows, columns, height, width, -1).swapaxes(2, 3)
        return grid.reshape(frame_count, rows * height, columns * width, -1)

    mosaic = inpaint_clip(tile_patches(patches), tile_patches(holes)[..., 0])
    tiles = mosaic.reshape(frame_count, rows, height, columns, width, 3).swapaxes(2, 3)
    return tiles.reshape(frame_count, -1, height, width, 3)[:, :patch_count]


def _gather_hole_pixels(
    patches: Image, boxes: list[Box], footprints: MarkerFootprints, image_size: Size
) -> SparsePixels:
    """Take each marker's hole from its own patch, where the hole has the most context."""
    width, height = image_size
    flat_indices, colors = [np.empty(0, int)], [np.empty((0, 3), np.uint8)]
    for patch, box, footprint in zip(patches, boxes, footprints, strict=True):
        y, x = np.mgrid[box.slices]
        is_in_image = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        hole = rasterize_hole_mask(footprint[None], box) & is_in_image
        flat_indices.append((y * width + x)[hole])
        colors.append(patch[hole])
    unique_indices, first_occurrences = np.unique(np.concatenate(flat_indices), return_index=True)
    return SparsePixels(unique_indices.astype(np.int32), np.concatenate(colors)[first_occurrences])

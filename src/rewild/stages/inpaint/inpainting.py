"""Removes the markers from the frames."""

from collections.abc import Callable, Iterator

import numpy as np

from rewild.artifacts.inpainting import InpaintedFrame
from rewild.artifacts.labels import FrameLabels
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.video import FrameReader
from rewild.markers.texture_transfer import TextureTransfer
from rewild.stages.inpaint.settings import InpaintParameters
from rewild.utils.arrays import Image
from rewild.utils.progress import log_progress

# A back end. For each of the labels' frames, it yields the frame and the pixels that hide markers.
Inpainter = Callable[[FrameReader, FrameLabels], Iterator[tuple[Image, SparsePixels]]]


def inpaint_markers(
    read_frames: FrameReader,
    labels: FrameLabels,
    inpainter: Inpainter,
    parameters: InpaintParameters,
) -> Iterator[InpaintedFrame]:
    """Yield the pixels that replace the markers, for each of `labels.frame_indices` in order."""
    transfer_texture = TextureTransfer()
    frame_indices = log_progress(labels.frame_indices.tolist(), len(labels.frame_indices))
    for frame_index, footprints, (image, pixels) in zip(
        frame_indices, labels.footprints, inpainter(read_frames, labels), strict=True
    ):
        hole_radius_px = np.nan
        if parameters.texture:
            pixels, hole_radius_px = transfer_texture(image, pixels, footprints)
        yield InpaintedFrame(frame_index, pixels, hole_radius_px)

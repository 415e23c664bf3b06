"""The back end `patch_net`: the small U-Net that ships with rewild, on one patch per marker."""

from collections.abc import Iterator

import numpy as np

from rewild.artifacts.labels import FrameLabels
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.video import FrameReader
from rewild.markers.patch_inpainter import PatchInpainter
from rewild.models.manifest import ModelManifest
from rewild.stages.inpaint.inpainting import Inpainter
from rewild.stages.inpaint.settings import InpaintParameters
from rewild.utils.arrays import Image
from rewild.utils.parallel import map_in_background


def load_patch_net(parameters: InpaintParameters, models: ModelManifest, device: str) -> Inpainter:
    return inpaint_with_patch_net


def inpaint_with_patch_net(
    read_frames: FrameReader, labels: FrameLabels
) -> Iterator[tuple[Image, SparsePixels]]:
    """An `Inpainter` that needs no download and no device."""
    inpaint_frame = PatchInpainter(markers_with_base=np.flatnonzero(labels.has_base))
    frames = zip(read_frames(labels.frame_indices.tolist()), labels.footprints, strict=True)
    return map_in_background(lambda frame: (frame[0], inpaint_frame(*frame)), frames)

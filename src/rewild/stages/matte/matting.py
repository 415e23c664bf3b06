"""Estimates the subject's alpha matte and foreground color, and inpaints the decoys."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rewild.artifacts.clean_plate import CleanPlate
from rewild.artifacts.inpainting import InpaintedFrame
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import SegmentedFrame, SubjectMask
from rewild.artifacts.mattes import MattedFrame, SubjectMatte
from rewild.geometry.boxes import Box
from rewild.imaging.color import compute_max_channel_difference
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.video import FrameReader
from rewild.stages.matte.decoys import DecoyInpainter
from rewild.stages.matte.matter import Matter
from rewild.stages.matte.settings import MatteParameters
from rewild.stages.matte.trimap import make_trimap
from rewild.utils.arrays import BoolArray, FloatArray, Image
from rewild.utils.parallel import map_in_background, map_in_threads
from rewild.utils.progress import log_progress
from rewild.utils.seeds import derive_seed

_BACKGROUND_MARGIN_PX = 6  # beyond the trimap's band, to sample the background color


class _Estimate(NamedTuple):
    box: Box
    mask: BoolArray
    alpha: Image
    foreground: Image


def estimate_mattes(
    read_clean_frames: FrameReader,
    labels: FrameLabels,
    inpainted: Iterable[InpaintedFrame],
    segmented: Iterable[SegmentedFrame],
    clean_plate: CleanPlate | None,
    matter: Matter,
    parameters: MatteParameters,
) -> Iterator[MattedFrame]:
    """Yield the mattes of each accepted frame of `segmented`. `inpainted` sizes the decoys."""
    frames = [frame for frame in segmented if frame.is_accepted]
    images = log_progress(read_clean_frames([frame.frame_index for frame in frames]), len(frames))
    hole_radii_px = {frame.frame_index: frame.hole_radius_px for frame in inpainted}
    inpaint_decoys = None
    if parameters.decoys:
        decoy_count = round(labels.count_inpainted_markers().mean())
        inpaint_decoys = DecoyInpainter(
            np.random.default_rng(derive_seed(parameters.sequence)), decoy_count
        )

    def estimate_subject(image: Image, encoded_mask: SubjectMask) -> _Estimate:
        box, mask = encoded_mask.decode(parameters.dilate_px + _BACKGROUND_MARGIN_PX)
        trimap = make_trimap(mask, parameters.erode_px, parameters.dilate_px)
        plate = clean_plate and clean_plate.crop_to_box(box)
        return _Estimate(box, mask, *matter.estimate_matte(image, box, mask, trimap, plate))

    def estimate_frame(pair: tuple[SegmentedFrame, Image]) -> tuple[int, Image, list[_Estimate]]:
        frame, image = pair
        return frame.frame_index, image, [estimate_subject(image, mask) for mask in frame.masks]

    def build_matte(frame_index: int, image: Image, estimate: _Estimate) -> SubjectMatte:
        box = estimate.box
        original = image[box.slices].copy()
        decoys_px: FloatArray = np.empty((0, 2))
        image[box.slices] = estimate.foreground
        if inpaint_decoys:
            keypoints_px = labels.keypoints_px[np.searchsorted(labels.frame_indices, frame_index)]
            radius_px = np.fmax(hole_radii_px[frame_index], labels.marker_radius_px + 1)
            decoys_px = inpaint_decoys(image, box, estimate.mask, keypoints_px, radius_px)
        foreground = np.ascontiguousarray(image[box.slices])
        is_changed = compute_max_channel_difference(foreground, original) > 0
        changed_indices = np.flatnonzero(is_changed & (estimate.alpha > 0))
        pixels = SparsePixels.from_image(foreground, changed_indices)
        return SubjectMatte(box, estimate.alpha, pixels, decoys_px)

    map_frames = map_in_threads if matter.is_single_threaded else map_in_background
    for frame_index, image, estimates in map_frames(
        estimate_frame, zip(frames, images, strict=True)
    ):
        yield MattedFrame(
            frame_index, tuple(build_matte(frame_index, image, estimate) for estimate in estimates)
        )

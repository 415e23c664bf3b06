"""Produces a mask for every frame while running the segmenter on keyframes only."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import call
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from rewild.artifacts.clean_plate import CleanPlate
from rewild.geometry.boxes import Box
from rewild.imaging.connected_components import select_seeded_components
from rewild.stages.segment.background_subtraction import fuse_with_clean_plate
from rewild.stages.segment.keyframes import estimate_marker_translation
from rewild.stages.segment.mask_refinement import (
    refine_mask_edges,
    remove_specks,
    suppress_new_regions,
)
from rewild.stages.segment.propagation import Frame, propagate_mask
from rewild.stages.segment.soft_mask import SoftMask
from rewild.utils.arrays import BoolArray, FloatArray, Image
from rewild.utils.parallel import map_in_background

# Fractions of a bounding box's longer side. Heads, tails and feet extend beyond the markers.
_MARKER_BOX_PADDING = 0.45
_MASK_BOX_PADDING = 0.12
_MAX_CROP_EXPANSIONS = 2
_MAX_UNCERTAINTY = 0.015  # of `propagate_mask`


class MaskedFrame(NamedTuple):
    image: Image
    box: Box
    mask: BoolArray  # covers `box`


class Segmenter(Protocol):
    def __call__(self, image: Image, crop: Box, markers_px: FloatArray) -> SoftMask: ...


def segment_keyframes(
    frames: Iterable[Frame], segmenter: Segmenter
) -> Iterator[tuple[Frame, SoftMask]]:
    """Segment each frame in a crop around the previous mask, translated with the markers."""
    previous = None
    for frame in frames:
        if previous is None:
            previous = frame, _segment_around_markers(frame, segmenter)
        else:
            previous = frame, _segment_with_prior(frame, *previous, segmenter)
        yield previous


def propagate_between_keyframes(
    frames: Iterable[tuple[Frame, SoftMask | None]], segmenter: Segmenter, plate: CleanPlate | None
) -> Iterator[MaskedFrame]:
    """Yield every frame with a binary mask. The first and the last frame must be keyframes."""

    def fuse_plate(frame: Frame, mask: SoftMask) -> tuple[Frame, SoftMask]:
        return frame, mask if plate is None else fuse_with_clean_plate(mask, frame.image, plate)

    def binarize_mask(frame: Frame, mask: SoftMask) -> MaskedFrame:
        refined = refine_mask_edges(mask, frame.image)
        subject = _select_subject_components(refined, mask.box, frame.markers_px)
        return MaskedFrame(frame.image, mask.box, subject)

    def fuse_and_binarize(frame: Frame, mask: SoftMask) -> MaskedFrame:
        return binarize_mask(*fuse_plate(frame, mask))

    def generate_tasks() -> Iterator[Callable[[], MaskedFrame]]:
        """Keyframes are fused here, not in a task, because propagation needs their fused masks."""
        keyframes: list[tuple[Frame, SoftMask]] = []
        pending_frames: list[Frame] = []
        for frame, mask in frames:
            if mask is None:
                pending_frames.append(frame)
                continue
            keyframes = [*keyframes[-1:], fuse_plate(frame, mask)]
            for pending in pending_frames:
                propagated, uncertainty = propagate_mask(pending, keyframes)
                if uncertainty <= _MAX_UNCERTAINTY:
                    yield partial(fuse_and_binarize, pending, propagated)
                else:  # promote the frame to a keyframe
                    segmented = _segment_with_prior(pending, pending, propagated, segmenter)
                    keyframes[0] = fuse_plate(pending, segmented)
                    yield partial(binarize_mask, *keyframes[0])
            yield partial(binarize_mask, *keyframes[-1])
            pending_frames = []

    return map_in_background(call, generate_tasks())


def _select_subject_components(mask: BoolArray, box: Box, markers_px: FloatArray) -> BoolArray:
    """Keep the connected components that contain a marker, and those within a small gap of them."""
    mask = remove_specks(mask)
    gap_kernel = np.ones((round(0.015 * max(box.size)) * 2 + 1,) * 2, np.uint8)
    dilated = cv2.dilate(mask.view(np.uint8), gap_kernel).view(bool)
    x, y = box.to_pixel_indices(markers_px)
    return mask & select_seeded_components(dilated, (y, x))


def _segment_around_markers(frame: Frame, segmenter: Segmenter) -> SoftMask:
    box = Box.from_points(frame.markers_px)
    crop = box.pad_by(_MARKER_BOX_PADDING * max(box.size) + 16)
    return _segment_in_expanding_crop(frame, crop, segmenter)


def _segment_with_prior(
    frame: Frame, prior_frame: Frame, prior_mask: SoftMask, segmenter: Segmenter
) -> SoftMask:
    if (prior_box := prior_mask.find_subject_box()) is None:
        return _segment_around_markers(frame, segmenter)
    shift = estimate_marker_translation(prior_frame.markers_px, frame.markers_px)
    box = prior_box.translate_by(shift).merge_with(Box.from_points(frame.markers_px))
    crop = box.pad_by(_MASK_BOX_PADDING * max(box.size) + 4)
    mask = _segment_in_expanding_crop(frame, crop, segmenter)
    shifted_prior = prior_mask.crop_logits(mask.box.translate_by(-shift)) > 0
    return suppress_new_regions(mask, shifted_prior, frame.markers_px)


def _segment_in_expanding_crop(frame: Frame, crop: Box, segmenter: Segmenter) -> SoftMask:
    """Enlarge `crop` and segment again while it truncates the subject."""
    image_size = frame.image.shape[1::-1]
    markers_px = frame.markers_px[np.isfinite(frame.markers_px[:, 0])]
    for _ in range(1 + _MAX_CROP_EXPANSIONS):
        mask = segmenter(frame.image, crop.clip_to_image(image_size), markers_px)
        crop = mask.box  # a segmenter may use a larger crop than requested
        is_positive = mask.logits > 0
        is_detached = is_positive & ~_select_subject_components(is_positive, crop, markers_px)
        mask = SoftMask(crop, np.where(is_detached, -mask.logits, mask.logits))
        box = mask.find_subject_box()
        if box is None or crop.merge_with(box.pad_by(2).clip_to_image(image_size)) == crop:
            break
        crop = crop.merge_with(box.pad_by(2 * _MASK_BOX_PADDING * max(box.size)))
    return mask

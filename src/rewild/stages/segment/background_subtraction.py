"""Builds a clean plate from a static camera's frames, and refines masks against it."""

from collections.abc import Sequence

import cv2
import numpy as np

from rewild.artifacts.clean_plate import CleanPlate
from rewild.geometry.boxes import Box
from rewild.imaging.color import compute_max_channel_difference
from rewild.imaging.connected_components import remove_small_components, select_seeded_components
from rewild.imaging.morphology import make_disk_kernel
from rewild.stages.segment.soft_mask import SoftMask
from rewild.utils.arrays import BoolArray, Image

_MAX_STATIC_DIFFERENCE = 10  # gray levels by which noise and the codec change a static pixel
_MIN_FOREGROUND_DIFFERENCE = 25  # gray levels
_MIN_SAMPLE_COUNT = 2
_SUBJECT_MARGIN = 0.012  # fraction of the crop's longer side
_STRIP_ROW_COUNT = 64
_MIN_STATIC_EDGE_FRACTION = 0.85
_EVIDENCE_LOGIT = 3.0  # overrides an uncertain prediction, but not a confident one
_MAX_CHANGED_BORDER_FRACTION = 0.008  # above it, a distractor extends into the crop
_DISTRACTOR_STRIDE = 0.14  # a walking person's extent to each side, per crop width
_MAX_ADDED_AREA_FRACTION = 0.1  # of the subject's area; a larger component is a distractor


def build_clean_plate(samples: Sequence[tuple[Image, SoftMask]]) -> CleanPlate | None:
    """Return the per-pixel median of the frames outside their masks; None if the camera moves."""
    height, width = samples[0][0].shape[:2]
    occlusions = [_dilate_subject(mask, Box(0, 0, width, height)) for _, mask in samples]
    plate = np.empty((height, width, 3), np.uint8)
    visible_counts, inlier_counts = np.zeros((2, height, width), np.uint8)
    for top in range(0, height, _STRIP_ROW_COUNT):
        rows = slice(top, top + _STRIP_ROW_COUNT)
        strips = [
            (image[rows], ~is_occluded[rows])
            for (image, _), is_occluded in zip(samples, occlusions, strict=True)
        ]
        plate[rows] = _compute_masked_median(strips)
        for strip, is_background in strips:
            difference = compute_max_channel_difference(strip, plate[rows])
            visible_counts[rows] += is_background
            inlier_counts[rows] += is_background & (difference <= _MAX_STATIC_DIFFERENCE)
    is_observed = visible_counts >= _MIN_SAMPLE_COUNT
    is_valid = (inlier_counts >= _MIN_SAMPLE_COUNT) & (5 * inlier_counts >= 3 * visible_counts)
    # A textureless floor appears static to a moving camera too, so only edge pixels are tested.
    gray = cv2.cvtColor(plate, cv2.COLOR_BGR2GRAY)
    gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, make_disk_kernel(2))
    is_edge = gradient > _MAX_STATIC_DIFFERENCE
    is_edge &= cv2.erode(is_observed.view(np.uint8), make_disk_kernel(2)).view(bool)
    is_camera_static = is_valid[is_edge].sum() >= _MIN_STATIC_EDGE_FRACTION * is_edge.sum()
    return CleanPlate(plate, is_valid) if is_camera_static and is_valid.any() else None


def fuse_with_clean_plate(mask: SoftMask, image: Image, plate: CleanPlate) -> SoftMask:
    """Lower the logits where `image` matches `plate`. Raise them at changes, except shadows."""
    slices = mask.box.slices
    crop, background, is_valid = image[slices], plate.image[slices], plate.is_valid[slices]
    difference = compute_max_channel_difference(crop, background)
    is_subject = mask.logits > 0
    is_surrounding = is_valid & ~is_subject
    if not is_surrounding.any():
        return mask
    median_difference = float(np.median(difference[is_surrounding]))
    if median_difference > _MAX_STATIC_DIFFERENCE / 2:
        return mask  # the illumination has changed, or a distractor is behind the subject

    # Fur of the floor's color matches the plate at single pixels, but not over a neighborhood.
    noise_threshold = min(2 * median_difference + 3, _MAX_STATIC_DIFFERENCE)
    is_background = _open_mask(is_valid & (difference <= noise_threshold)).view(np.uint8)
    # A blurred contour lies where the difference falls to half of its local maximum.
    is_halo = is_valid & (difference < cv2.dilate(difference, make_disk_kernel(2)) // 2)
    is_halo &= cv2.dilate(is_background, make_disk_kernel(4)).view(bool)
    is_changed = is_valid & (difference >= _MIN_FOREGROUND_DIFFERENCE)
    is_changed &= ~_detect_shadows(crop, background) & ~is_halo
    is_moving = _open_mask(is_changed | ~is_valid)
    if is_moving[_create_border_mask(is_moving)].mean() > _MAX_CHANGED_BORDER_FRACTION:
        is_changed &= _exclude_distractor(is_moving & ~is_subject, is_subject)
    evidence = is_changed.astype(np.float32) - np.maximum(is_background, np.float32(0.5) * is_halo)
    logits = mask.logits + _EVIDENCE_LOGIT * cv2.GaussianBlur(evidence, (0, 0), 0.8)
    logits[_find_missed_components(is_changed & (logits <= 0), logits > 0)] = 1
    return SoftMask(mask.box, logits)


def _exclude_distractor(is_moving: BoolArray, is_subject: BoolArray) -> BoolArray:
    """Return where a change may belong to the subject although a distractor is in the crop.

    That is a fringe along the contour, and small components that are high up and to the side of
    the distractor. Other components may be the distractor's legs.
    """
    components = _open_mask(is_moving)
    seeds = _create_border_mask(components)
    stride_kernel = np.ones((1, 2 * round(_DISTRACTOR_STRIDE * components.shape[1]) + 1))
    seeds |= cv2.dilate(components[:1].view(np.uint8), stride_kernel) > 0
    first_leg_row = round(np.percentile(np.nonzero(is_subject)[0], 70)) if is_subject.any() else 0
    seeds[first_leg_row:] = True
    distractor = select_seeded_components(components, seeds)
    contour = cv2.morphologyEx(is_subject.view(np.uint8), cv2.MORPH_GRADIENT, make_disk_kernel(3))
    is_fringe = contour > cv2.dilate(distractor.view(np.uint8), make_disk_kernel(4))
    return is_fringe | (components & ~distractor)


def _find_missed_components(candidates: BoolArray, is_subject: BoolArray) -> BoolArray:
    """Select small components, such as a tail's tip, that touch the subject but not the border."""
    components = _open_mask(candidates)
    dilated_subject = cv2.dilate(is_subject.view(np.uint8), make_disk_kernel(1)).view(bool)
    is_adjacent = select_seeded_components(components, dilated_subject)
    is_small = ~remove_small_components(components, _MAX_ADDED_AREA_FRACTION * is_subject.sum())
    touches_border = select_seeded_components(components, _create_border_mask(components))
    return is_adjacent & is_small & ~touches_border


def _open_mask(mask: BoolArray) -> BoolArray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, make_disk_kernel(2)).view(bool)


def _create_border_mask(template: BoolArray) -> BoolArray:
    is_border = np.ones_like(template)
    is_border[1:-1, 1:-1] = False
    return is_border


def _detect_shadows(image: Image, background: Image) -> BoolArray:
    """Return where only the brightness differs: a shadow in `image` or in `background`."""
    blue, green, red = cv2.split((image + np.float32(8)) / (background + np.float32(8)))
    max_ratio = np.maximum(np.maximum(blue, green), red)
    min_ratio = np.minimum(np.minimum(blue, green), red)
    return (max_ratio < 2) & (min_ratio > 0.3) & (max_ratio < 1.3 * min_ratio)


def _dilate_subject(mask: SoftMask, full_frame: Box) -> BoolArray:
    kernel_px = 2 * round(_SUBJECT_MARGIN * max(mask.box.size)) + 1
    is_subject = mask.crop_logits(full_frame) > 0
    return cv2.dilate(is_subject.view(np.uint8), np.ones((kernel_px, kernel_px))).view(bool)


def _compute_masked_median(samples: list[tuple[Image, BoolArray]]) -> Image:
    """Return the per-pixel median of the images whose mask is true at that pixel."""
    images, substitute = [], np.zeros_like(samples[0][0])
    for image, is_included in samples:
        # Excluded values are replaced by 0 and 255 alternately, which cancel in the median.
        is_excluded = (~is_included).view(np.uint8)
        images.append(cv2.copyTo(substitute, is_excluded, image.copy()))
        cv2.bitwise_not(substitute, substitute, is_excluded)
    # A partial bubble sort of entire images is many times faster than NumPy's per-pixel sort.
    for end in range(len(images) - 1, len(images) // 2 - 1, -1):
        for index in range(end):
            pair = images[index : index + 2]
            images[index : index + 2] = np.minimum(*pair), np.maximum(*pair)
    return images[len(images) // 2]

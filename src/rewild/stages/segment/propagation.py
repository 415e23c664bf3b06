"""Propagates masks from keyframes to the frames between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.imaging.crops import crop_and_resize
from rewild.imaging.morphology import make_disk_kernel
from rewild.stages.segment.keyframes import estimate_marker_translation
from rewild.stages.segment.soft_mask import SoftMask
from rewild.utils.arrays import FloatArray, Image, Size
from rewild.utils.parallel import map_in_threads

_MAX_FLOW_AREA_PX = 288**2
_MARKER_FLOW_STRIDE_PX = 6
_NOISE_LEVEL, _MAX_PHOTOMETRIC_ERROR = 4.0, 10.0  # gray levels
_Raster = TypeVar("_Raster", Image, FloatArray)


@dataclass(frozen=True)
class Frame:
    image: Image
    markers_px: FloatArray  # (keypoints, 2), NaN where untracked
    time_s: float


class _Proposal(NamedTuple):
    """A keyframe's mask under one flow field. All arrays cover the target's box."""

    logits: FloatArray
    photometric_error: FloatArray  # between the warped keyframe and the target frame
    weight: FloatArray


class _KeyframeProposals(NamedTuple):
    """Optical flow can lose a textureless leg or drag the background, so two more flows vote."""

    marker_flow: _Proposal
    zero_flow: _Proposal
    optical_flow: _Proposal


def propagate_mask(
    frame: Frame, keyframes: Sequence[tuple[Frame, SoftMask]]
) -> tuple[SoftMask, float]:
    """Warp the keyframes' masks to `frame`, and blend them by photometric error.

    Also return the uncertainty: the fraction of the mask's area where the proposals disagree and
    all have a high photometric error.
    """
    shifts = [
        estimate_marker_translation(keyframe.markers_px, frame.markers_px)
        for keyframe, _ in keyframes
    ]
    box = Box.from_points(frame.markers_px)
    for (_, mask), shift in zip(keyframes, shifts, strict=True):
        box = box.merge_with((mask.find_subject_box() or mask.box).translate_by(shift))
    box = box.pad_by(0.07 * max(box.size) + 8).clip_to_image(frame.image.shape[1::-1])
    scale = min(np.sqrt(_MAX_FLOW_AREA_PX / np.prod(box.size)), 1)
    flow_size = (max(round(box.size[0] * scale), 48), max(round(box.size[1] * scale), 48))
    target = crop_and_resize(frame.image, box, flow_size)

    def propose_masks(index: int) -> _KeyframeProposals:
        keyframe, mask = keyframes[index]
        source_box = box.translate_by(-shifts[index])
        source = crop_and_resize(keyframe.image, source_box, flow_size)
        logits = mask.crop_logits(source_box)

        def warp_mask(flow: FloatArray) -> _Proposal:
            box_flow = cv2.resize(flow * np.divide(box.size, flow_size, dtype=np.float32), box.size)
            error = _compute_photometric_error(target, _warp_backward(source, flow))
            error = cv2.resize(error, box.size)
            weight = cv2.pow(error + _NOISE_LEVEL, -4) / abs(frame.time_s - keyframe.time_s)
            return _Proposal(_warp_backward(logits, box_flow), error, weight)

        marker_flow = _interpolate_marker_flow(
            box.to_crop_coordinates(frame.markers_px, flow_size),
            source_box.to_crop_coordinates(keyframe.markers_px, flow_size),
            flow_size,
        )
        box_offset = (box.top_left - source_box.top_left) * np.divide(flow_size, box.size)
        return _KeyframeProposals(
            marker_flow=warp_mask(marker_flow),
            zero_flow=warp_mask(np.full_like(marker_flow, box_offset)),
            optical_flow=warp_mask(_estimate_optical_flow(target, source, marker_flow)),
        )

    logits, uncertainty = _blend_proposals(
        list(map_in_threads(propose_masks, range(len(keyframes))))
    )
    return SoftMask(box, logits), uncertainty


def _blend_proposals(groups: list[_KeyframeProposals]) -> tuple[FloatArray, float]:
    proposals = [proposal for group in groups for proposal in group]
    weighted_sum = reduce(np.add, (proposal.logits * proposal.weight for proposal in proposals))
    logits = weighted_sum / reduce(np.add, (proposal.weight for proposal in proposals))
    votes = (
        np.array([(group.marker_flow.logits, group.optical_flow.logits) for group in groups]) > 0
    )
    is_ambiguous = votes.any(axis=(0, 1)) & ~votes.all(axis=(0, 1))
    min_error = reduce(np.minimum, (proposal.photometric_error for proposal in proposals))
    is_uncertain = (is_ambiguous & (min_error > _MAX_PHOTOMETRIC_ERROR)).view(np.uint8)
    uncertain_area = cv2.morphologyEx(is_uncertain, cv2.MORPH_OPEN, make_disk_kernel(2)).sum()
    return logits, float(uncertain_area / max((logits > 0).sum(), 1))


def _compute_photometric_error(first: Image, second: Image) -> FloatArray:
    difference = cv2.transform(cv2.absdiff(first, second), np.full((1, 3), 1 / 3))
    return cv2.GaussianBlur(difference.astype(np.float32), (0, 0), 1.2)


def _interpolate_marker_flow(
    target_px: FloatArray, source_px: FloatArray, size: Size
) -> FloatArray:
    """Inverse-distance weighting of marker displacements tracks legs that optical flow loses."""
    is_valid = np.isfinite(target_px + source_px).all(axis=1)
    grid_size = (size[0] // _MARKER_FLOW_STRIDE_PX, size[1] // _MARKER_FLOW_STRIDE_PX)
    markers = Box(0, 0, *size).to_crop_coordinates(target_px[is_valid], grid_size)
    y, x = np.ogrid[: grid_size[1], : grid_size[0]]
    squared_distances = (x[..., None] - markers[:, 0]) ** 2 + (y[..., None] - markers[:, 1]) ** 2
    weights = 1 / (squared_distances + 1) ** 2
    flow = weights @ (source_px - target_px)[is_valid] / (weights.sum(axis=2, keepdims=True) + 1e-5)
    return cv2.resize(flow.astype(np.float32), size)


def _estimate_optical_flow(target: Image, source: Image, initial_flow: FloatArray) -> FloatArray:
    """Return the displacement from each pixel of `target` to its position in `source`."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    # Thin legs need the full resolution. Variational refinement doubles the time for no gain.
    estimator.setFinestScale(0)
    estimator.setVariationalRefinementIterations(0)
    target_gray = cv2.cvtColor(target, cv2.COLOR_BGR2GRAY)
    warped_gray = _warp_backward(cv2.cvtColor(source, cv2.COLOR_BGR2GRAY), initial_flow)
    residual_flow = estimator.calc(target_gray, warped_gray, np.zeros_like(initial_flow))
    return residual_flow + _warp_backward(initial_flow, residual_flow)


def _warp_backward(source: _Raster, flow: FloatArray) -> _Raster:
    # OpenCV 5's WARP_RELATIVE_MAP would avoid the additions, but gives wrong pixels in some rows.
    x = flow[..., 0] + np.arange(flow.shape[1], dtype=np.float32)
    y = flow[..., 1] + np.arange(flow.shape[0], dtype=np.float32)[:, None]
    return cv2.remap(source, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

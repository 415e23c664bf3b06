"""Adds the high-frequency detail of a source patch to a smooth, inpainted target patch.

Patches are batched as (patches, size, size), with a last axis of 3 for BGR.
"""

from functools import cache

import numpy as np

from rewild.utils.arrays import BGR_LUMA_WEIGHTS, FloatArray, Image

# The distances from a marker up to which a codec causes ringing and desaturation.
RINGING_RADIUS_PX, CHROMA_BLEED_RADIUS_PX = 5.0, 7.5
_FADE_WIDTH_PX = 4.0
_DETAIL_SIGMA, _CHROMA_SIGMA = 2.0, 5.0
# The frequency bands of real texture are correlated, so the high band alone looks too flat.
_MID_BAND_WEIGHT = 0.25
# In gray levels. A larger change is not lost texture, but an edge that only one patch has.
_MAX_HOLE_CHANGE, _MAX_RING_CHANGE, _MAX_CHROMA_CHANGE = 24.0, 7.0, 7.0
_MIN_EDGE_POWER = 4.0  # in squared gray levels


def transfer_detail(
    target: Image,
    source: Image,
    chroma_source: Image,
    hole_distances_px: FloatArray,
    confidence: FloatArray,
) -> Image:
    """Return `target` with the detail of `source` in and around its holes.

    `confidence` is 1 where no marker has affected either patch. Video has one chroma sample per
    2 x 2 pixels, so `chroma_source` is `source` aligned to the chroma grid of `target`.
    """
    target_luma, source_luma = target @ BGR_LUMA_WEIGHTS, source @ BGR_LUMA_WEIGHTS
    luma = target_luma + _compute_luma_change(
        target_luma, source_luma, hole_distances_px, confidence
    )
    guide_luma = chroma_source @ BGR_LUMA_WEIGHTS
    chroma = _compute_chroma(target)
    weights = 0.15 + 0.85 * confidence
    weight_sums = _blur_patches(weights, _CHROMA_SIGMA)

    def compute_local_mean(values: FloatArray) -> FloatArray:
        return _blur_patches(values * weights, _CHROMA_SIGMA) / weight_sums

    # The source's chroma, corrected by a local regression of the chroma difference between the
    # patches on their luma difference.
    luma_difference = target_luma - guide_luma
    chroma_difference = chroma - _compute_chroma(chroma_source)
    luma_mean = compute_local_mean(luma_difference)
    chroma_mean = compute_local_mean(chroma_difference)
    covariance = compute_local_mean(luma_difference * chroma_difference) - luma_mean * chroma_mean
    variance = compute_local_mean(luma_difference**2) - luma_mean**2
    slope = covariance / (variance + 30)
    change = slope * (luma - guide_luma - luma_mean) + chroma_mean - chroma_difference
    blend_weight = np.clip((CHROMA_BLEED_RADIUS_PX - hole_distances_px) / 2.5, 0, 1)
    # Integer chroma steps and one rounding for all channels; three would add chroma noise.
    chroma += np.round(blend_weight * _clip_softly(change, _MAX_CHROMA_CHANGE))
    green = np.round(luma - BGR_LUMA_WEIGHTS[0] * chroma[0] - BGR_LUMA_WEIGHTS[2] * chroma[1])
    bgr = np.stack([green + chroma[0], green, green + chroma[1]], axis=3)
    return bgr.clip(0, 255).astype(np.uint8)


def _compute_luma_change(
    target: FloatArray, source: FloatArray, hole_distances_px: FloatArray, confidence: FloatArray
) -> FloatArray:
    target_detail, source_detail = (
        luma - _blur_patches(luma, _DETAIL_SIGMA) for luma in (target, source)
    )
    target_contrast, source_contrast = (
        (confidence * np.sqrt(np.abs(luma - _blur_patches(luma, 1)))).sum(axis=(1, 2)) + 1
        for luma in (target, source)
    )
    source_detail *= 1.05 * np.clip(target_contrast / source_contrast, 0.8, 1.3)[:, None, None] ** 2
    fade = np.clip((RINGING_RADIUS_PX - hole_distances_px) / _FADE_WIDTH_PX, 0, 1)
    blend_angle = fade * np.float32(np.pi / 2)
    target_power = _blur_patches(target_detail**2, 2)
    source_power = _blur_patches(source_detail**2, 2)
    # Preserves a silhouette edge or a skin fold that the source lacks.
    blend_angle *= np.minimum(np.sqrt((source_power + _MIN_EDGE_POWER) / (target_power + 1e-3)), 1)
    source_weight, target_weight = np.sin(blend_angle), np.abs(np.cos(blend_angle))
    # The blend preserves the variance at any correlation between the two details.
    covariance = _blur_patches(target_detail * source_detail, 2)
    correlation = covariance / np.sqrt(target_power * source_power + 1e-3)
    blend_std = np.sqrt(1 + 2 * source_weight * target_weight * np.clip(correlation, 0, 1))
    detail = (source_weight * source_detail + target_weight * target_detail) / blend_std
    hole_weight = np.clip((3 - hole_distances_px) / 4, 0, 1)
    mid_band = _blur_patches(source, 1.2) - _blur_patches(source, 4)
    change = detail - target_detail + _MID_BAND_WEIGHT * hole_weight * mid_band
    max_change = _MAX_RING_CHANGE + (_MAX_HOLE_CHANGE - _MAX_RING_CHANGE) * hole_weight
    return _clip_softly(change, max_change)


def _compute_chroma(patches: Image) -> FloatArray:
    """Return blue minus green and red minus green, along a new first axis."""
    blue, green, red = np.moveaxis(patches.astype(np.float32), 3, 0)
    return np.array([blue - green, red - green])


def _clip_softly(values: FloatArray, limit: FloatArray | float) -> FloatArray:
    return values / np.sqrt(np.sqrt(1 + np.square(np.square(values / limit))))


def _blur_patches(patches: FloatArray, sigma: float) -> FloatArray:
    matrix = _build_gaussian_matrix(patches.shape[-1], sigma)
    return matrix @ patches @ matrix.T


@cache
def _build_gaussian_matrix(size: int, sigma: float) -> FloatArray:
    offsets = np.arange(size)[:, None] - np.arange(size)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) <= 4 * sigma)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

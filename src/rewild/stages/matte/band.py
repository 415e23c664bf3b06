"""The back end `band`: alpha and foreground color from the colors on both sides of the band."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from rewild.artifacts.clean_plate import CleanPlate
from rewild.geometry.boxes import Box
from rewild.imaging.color import to_uint8
from rewild.imaging.connected_components import select_seeded_components
from rewild.models.manifest import ModelManifest
from rewild.stages.matte.closed_form import solve_closed_form_matting
from rewild.stages.matte.settings import MatteParameters
from rewild.stages.matte.trimap import BACKGROUND, FOREGROUND, UNKNOWN
from rewild.utils.arrays import BGR_LUMA_WEIGHTS, BoolArray, FloatArray, Image, IntArray

# In gray levels, between foreground and background. Below it, the mask is more reliable than color.
_MIN_CONTRAST = 20.0
_COLOR_ERROR_WEIGHT = 8.0  # of a squared color error, relative to the squared contrast
# Relative to the smoothness term. Chroma subsampling makes the mask's contour the better prior.
_COLOR_PRIOR_WEIGHT, _MASK_PRIOR_WEIGHT = 1e-3, 2.0
_MAX_FUR_DEPTH_PX = 14  # how far inside the contour the background may show between hairs


class _ColorExtrapolator:
    """Distance-weighted statistics of the valid pixels' colors, queried at flat pixel indices."""

    def __init__(self, colors: FloatArray, is_valid: BoolArray) -> None:
        # A fourth channel of ones accumulates the weights. OpenCV is three times slower on five.
        homogeneous = cv2.cvtColor(colors, cv2.COLOR_BGR2BGRA)
        self._samples = cv2.copyTo(homogeneous, is_valid.view(np.uint8))
        self._sums = _apply_push_pull(self._samples).reshape(-1, 4)

    def estimate_mean(self, indices: IntArray) -> FloatArray:
        sums = self._sums.take(indices, axis=0)
        return sums[:, :3] / (sums[:, 3:] + 1e-30)

    def estimate_mean_and_variance(self, indices: IntArray) -> tuple[FloatArray, FloatArray]:
        mean = self.estimate_mean(indices)
        mean_square = self._square_sums.take(indices) / (self._sums[indices, 3] + 1e-30)
        return mean, np.maximum(mean_square - _dot_rows(mean, mean), 0)

    @cached_property
    def _square_sums(self) -> FloatArray:
        return _apply_push_pull(cv2.transform(self._samples**2, np.array([[1.0, 1, 1, 0]])))


class _BackgroundModel:
    """The color behind the subject: the clean plate where it is valid, else extrapolated."""

    def __init__(
        self, colors: FloatArray, is_background: BoolArray, plate: CleanPlate | None
    ) -> None:
        self._colors, self._plate = _ColorExtrapolator(colors, is_background), plate
        if plate is not None:
            # A nearby difference from the plate, such as a shadow, continues behind the subject.
            self._plate_colors = plate.image.astype(np.float32)
            self._offsets = _ColorExtrapolator(
                colors - self._plate_colors, is_background & plate.is_valid
            )

    def estimate_mean_and_variance(self, indices: IntArray) -> tuple[FloatArray, FloatArray]:
        mean, variance = self._colors.estimate_mean_and_variance(indices)
        if self._plate is None:
            return mean, variance
        offset, offset_variance = self._offsets.estimate_mean_and_variance(indices)
        is_valid = self._plate.is_valid.take(indices)
        plate_color = np.maximum(_gather_colors(self._plate_colors, indices) + offset, 0)
        mean = np.where(is_valid[:, None], plate_color, mean)
        return mean, np.where(is_valid, offset_variance, variance)


class _ColorProjection(NamedTuple):
    """Observed colors, projected onto the line segments from background to foreground color."""

    alpha: FloatArray  # the position on the segment, from 0 to 1
    squared_contrast: FloatArray  # the segment's squared length
    squared_residual: FloatArray  # the squared distance from the segment


class BandMatter:
    is_single_threaded = True

    def estimate_matte(
        self, image: Image, box: Box, mask: BoolArray, trimap: Image, plate: CleanPlate | None
    ) -> tuple[Image, Image]:
        return estimate_band_matte(image[box.slices], trimap, mask, plate)


def load_band_matter(parameters: MatteParameters, models: ModelManifest, device: str) -> BandMatter:
    return BandMatter()


def estimate_band_matte(
    image: Image, trimap: Image, mask: BoolArray | None, plate: CleanPlate | None
) -> tuple[Image, Image]:
    """Return alpha (0 to 255), and `image` with the background's color removed from the band.

    All arguments have one size. If `mask` is None, `trimap` is exact and color is the only prior.
    """
    colors = image.astype(np.float32)
    background_model = _BackgroundModel(colors, trimap == BACKGROUND, plate)
    if mask is not None:
        trimap = _extend_band_into_fur(colors, trimap, mask, background_model)
    band_indices = np.flatnonzero(trimap == UNKNOWN)
    observed = _gather_colors(colors, band_indices)
    background, background_variance = background_model.estimate_mean_and_variance(band_indices)
    subject = _ColorExtrapolator(colors, trimap == FOREGROUND).estimate_mean(band_indices)

    projection = _project_colors(observed, background, subject)
    color_alpha = projection.alpha
    if mask is not None:  # video stores luma at twice the resolution of chroma
        color_alpha = _project_colors(*map(_amplify_luma, (observed, background, subject))).alpha
    # Color is unreliable over a textured background, or if it is no mixture of the two sides.
    color_error = projection.squared_residual + background_variance
    uncertainty = _MIN_CONTRAST**2 + _COLOR_ERROR_WEIGHT * color_error
    confidence = projection.squared_contrast**2 / (projection.squared_contrast**2 + uncertainty**2)
    prior, prior_weight = _saturate_alpha(color_alpha, 0.06), _COLOR_PRIOR_WEIGHT * confidence**2
    if mask is not None:
        mask_alpha = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.55).take(band_indices)
        prior = confidence * prior + (1 - confidence) * mask_alpha
        prior_weight = prior_weight + _MASK_PRIOR_WEIGHT
    level_count = 2 if mask is None else 0
    solution = solve_closed_form_matting(colors / 255, trimap, prior, prior_weight, level_count)
    band_alpha = _saturate_alpha(solution, 0.04)

    alpha = np.where(trimap == FOREGROUND, np.uint8(255), np.uint8(0))
    alpha.put(band_indices, to_uint8(255 * band_alpha))
    foreground = image.copy()
    foreground.reshape(-1, 3)[band_indices] = to_uint8(
        _unmix_foreground(observed, subject, background, band_alpha[:, None])
    )
    return alpha, foreground


def estimate_foreground(image: Image, alpha: Image, plate: CleanPlate | None) -> Image:
    """Return `image` with the background's color removed where 0 < `alpha` < 255."""
    colors, band_indices = image.astype(np.float32), np.flatnonzero((alpha > 0) & (alpha < 255))
    background_model = _BackgroundModel(colors, alpha < 8, plate)
    background, _ = background_model.estimate_mean_and_variance(band_indices)
    subject = _ColorExtrapolator(colors, alpha > 240).estimate_mean(band_indices)
    observed, band_alpha = _gather_colors(colors, band_indices), alpha.take(band_indices) / 255
    foreground = image.copy()
    foreground.reshape(-1, 3)[band_indices] = to_uint8(
        _unmix_foreground(observed, subject, background, band_alpha[:, None])
    )
    return foreground


def _extend_band_into_fur(
    colors: FloatArray, trimap: Image, mask: BoolArray, background_model: _BackgroundModel
) -> Image:
    """Mark as unknown the streaks of the background's chromaticity that connect to the band."""
    depth_px = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    fur_indices = np.flatnonzero((trimap == FOREGROUND) & (depth_px < _MAX_FUR_DEPTH_PX))
    max_depth_px = cv2.dilate(depth_px, np.ones((2 * _MAX_FUR_DEPTH_PX + 1,) * 2))
    is_interior = depth_px > np.minimum(0.8 * max_depth_px, _MAX_FUR_DEPTH_PX)
    subject = _ColorExtrapolator(colors, is_interior).estimate_mean(fur_indices)
    background, _ = background_model.estimate_mean_and_variance(fur_indices)
    observed = _gather_colors(colors, fur_indices)
    projection = _project_colors(*map(_to_chromaticity, (observed, background, subject)))
    min_squared_contrast = 0.4**2 + _COLOR_ERROR_WEIGHT * projection.squared_residual
    is_mixed = (projection.alpha < 0.85) & (projection.squared_contrast > min_squared_contrast)
    is_band, is_streak = trimap == UNKNOWN, np.zeros(trimap.shape, bool)
    is_streak.put(fur_indices, is_mixed)
    extended_band = select_seeded_components(is_band | is_streak, is_band)
    return np.where(extended_band, np.uint8(UNKNOWN), trimap)


def _project_colors(
    observed: FloatArray, background: FloatArray, subject: FloatArray
) -> _ColorProjection:
    direction = subject - background
    squared_contrast = _dot_rows(direction, direction)
    alpha = np.clip(_dot_rows(observed - background, direction) / (squared_contrast + 1e-6), 0, 1)
    residual = observed - background - alpha[:, None] * direction
    return _ColorProjection(alpha, squared_contrast, _dot_rows(residual, residual))


def _unmix_foreground(
    observed: FloatArray, subject: FloatArray, background: FloatArray, alpha: FloatArray
) -> FloatArray:
    """Video blurs chroma more than luma, so any chromaticity toward the background's is spill."""
    residual = observed - alpha * subject - (1 - alpha) * background
    foreground = np.maximum(subject + alpha * residual, 0)
    subject_chroma, background_chroma = _to_chromaticity(subject), _to_chromaticity(background)
    purity = _project_colors(_to_chromaticity(foreground), background_chroma, subject_chroma).alpha
    spill = (1 - purity) * (foreground @ BGR_LUMA_WEIGHTS + 16)
    return foreground + spill[:, None] * (subject_chroma - background_chroma)


def _saturate_alpha(alpha: FloatArray, margin: float) -> FloatArray:
    """Stretch `alpha` by `margin` at both ends, since noise keeps an estimate from 0 and 1."""
    return np.clip((1 + 2 * margin) * alpha - margin, 0, 1)


def _amplify_luma(colors: FloatArray) -> FloatArray:
    return colors + 2 * (colors @ BGR_LUMA_WEIGHTS)[:, None]


def _to_chromaticity(colors: FloatArray) -> FloatArray:
    return (colors + 16) / (colors @ BGR_LUMA_WEIGHTS + 16)[:, None]


def _apply_push_pull(level: FloatArray) -> FloatArray:
    """Spread values over the image through a Gaussian pyramid. Finer levels weigh far more."""
    if max(level.shape[:2]) <= 2:
        return level
    coarse = _apply_push_pull(cv2.pyrDown(level))
    return cv2.scaleAdd(cv2.pyrUp(coarse, dstsize=level.shape[1::-1]), 0.02, level)


def _gather_colors(colors: FloatArray, indices: IntArray) -> FloatArray:
    return colors.reshape(-1, 3).take(indices, axis=0)


def _dot_rows(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->i", first, second)

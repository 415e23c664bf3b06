"""Matches a background's exposure, white balance, sharpness and noise to the lab's video.

The background changes and the subject does not, so its pixels stay those of the `clean` dataset.
"""

import cv2
import numpy as np
from numpy.random import Generator

from rewild.utils.arrays import FloatArray, Image

_EXPOSURE_GAIN_RANGE = (0.9, 1.3)
_TINT_GAIN_RANGE = (0.94, 1.06)
_MAX_NOISE_STD = 3.0  # gray levels; a higher estimate is texture, not sensor noise
_BLUR_SIGMAS_PX = (0.45, 0.6, 0.8, 1.1, 1.5)
_CENTER_CROP_PX = 640
_NOISE_OFFSET_COUNT = 256  # each frame reads one noise image at a random row offset


class HarmonizedBackground:
    """A still BGR background, matched to `lab_frame`, a frame of the same size."""

    def __init__(self, background: Image, lab_frame: Image, rng: Generator) -> None:
        gains = _compute_channel_gains(background, lab_frame)
        background = cv2.transform(background, np.diag(gains))
        self._image = _blur_to_sharpness(background, _measure_sharpness(lab_frame))
        self._rng = rng

        missing_variance = (
            _estimate_noise_std(lab_frame) ** 2 - _estimate_noise_std(self._image) ** 2
        )
        noise_std = min(np.sqrt(max(missing_variance, 0)), _MAX_NOISE_STD)
        height, width = background.shape[:2]
        noise: FloatArray = rng.standard_normal((height + _NOISE_OFFSET_COUNT, width), np.float32)
        noise = cv2.GaussianBlur(noise, (0, 0), 0.45)
        noise = noise * (noise_std / _estimate_noise_std(noise))
        self._noise = np.dstack([noise.round().astype(np.int8)] * 3)

    def render_frame(self) -> Image:
        """Return the background with a new sample of sensor noise."""
        noise = self._noise[self._rng.integers(_NOISE_OFFSET_COUNT) :][: len(self._image)]
        return cv2.add(self._image, noise, dtype=cv2.CV_8U)


def _compute_channel_gains(background: Image, lab_frame: Image) -> FloatArray:
    """Return BGR gains that move the white point halfway to the lab's, scaled by confidence."""
    source_white, source_confidence = _estimate_white_point(background)
    target_white, target_confidence = _estimate_white_point(lab_frame)
    ratio = (target_white / source_white) ** (0.5 * source_confidence * target_confidence)
    exposure_gain = np.clip(ratio.mean(), *_EXPOSURE_GAIN_RANGE)
    return exposure_gain * np.clip(ratio / ratio.mean(), *_TINT_GAIN_RANGE)


def _estimate_white_point(image: Image) -> tuple[FloatArray, float]:
    """Return the brightest decile's color, and a confidence from 0 (saturated) to 1 (neutral)."""
    colors = image[::8, ::8].reshape(-1, 3)
    min_channel = colors.min(axis=1)
    white = colors[min_channel >= np.percentile(min_channel, 90)].mean(axis=0) + 4
    return white, float(np.clip(4 * white.min() / white.max() - 2, 0, 1))


def _blur_to_sharpness(image: Image, target_sharpness: float) -> Image:
    """Apply the largest of _BLUR_SIGMAS_PX that leaves at least `target_sharpness`."""
    crop, selected_sigma = _crop_center(image), 0.0
    for sigma in _BLUR_SIGMAS_PX:
        if _measure_sharpness(cv2.GaussianBlur(crop, (0, 0), sigma)) < target_sharpness:
            break
        selected_sigma = sigma
    return cv2.GaussianBlur(image, (0, 0), selected_sigma) if selected_sigma else image


def _measure_sharpness(image: Image) -> float:
    """Return the factor by which a fixed blur reduces the gradient of the strongest edges."""
    gray = _to_gray(_crop_center(image))
    gradient = _compute_gradient_magnitude(gray)
    blurred_gradient = _compute_gradient_magnitude(cv2.GaussianBlur(gray, (0, 0), 1.5))
    is_edge = blurred_gradient >= np.percentile(blurred_gradient[::3, ::3], 98)
    return float((gradient[is_edge].sum() + 1) / (blurred_gradient[is_edge].sum() + 1))


def _compute_gradient_magnitude(gray: FloatArray) -> FloatArray:
    return cv2.magnitude(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1))


def _estimate_noise_std(image: Image | FloatArray) -> float:
    """Return the standard deviation of the high-pass residual in the least textured regions."""
    gray = _to_gray(_crop_center(image))
    local_variance = cv2.blur((gray - cv2.blur(gray, (3, 3))) ** 2, (16, 16))
    return float(np.sqrt(max(np.percentile(local_variance[::8, ::8], 5), 0)))


def _crop_center(image: Image | FloatArray) -> Image | FloatArray:
    top, left = (max(side - _CENTER_CROP_PX, 0) // 2 for side in image.shape[:2])
    return image[top : top + _CENTER_CROP_PX, left : left + _CENTER_CROP_PX]


def _to_gray(image: Image | FloatArray) -> FloatArray:
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    return gray.astype(np.float32)

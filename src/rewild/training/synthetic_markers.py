"""Pairs of patches with and without markers, from public-domain photographs and the simulator."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.imaging.color import to_uint8
from rewild.markers.detector import TRAINED_RADIUS_RANGE_PX
from rewild.markers.footprints import rasterize_footprints, rasterize_soft_disk
from rewild.markers.patch_inpainter import MAX_MARKER_RADIUS_PX, PATCH_SIZE_PX
from rewild.simulator.scene import Scene
from rewild.utils.arrays import FloatArray, Image, IntArray

# The photographs of scikit-image that are in the public domain or under CC0.
_PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "camera", "brick", "grass", "gravel")
_FIRST_TRAINING_SEED = 1000  # the demo, tests and benchmarks use smaller seeds
_NEIGHBOR_COUNT_PROBABILITIES = (0.5, 0.3, 0.13, 0.07)
_PATCH_SHAPE = (PATCH_SIZE_PX, PATCH_SIZE_PX)
_Y, _X = np.mgrid[:PATCH_SIZE_PX, :PATCH_SIZE_PX].astype(np.float32) - (PATCH_SIZE_PX - 1) / 2


class MarkerOverlay(NamedTuple):
    bgra: FloatArray  # (size, size, 4), with premultiplied alpha
    targets: FloatArray  # (size, size, 2); its meaning depends on the function that renders it


class TrainingBatch(NamedTuple):
    marked: FloatArray  # (batch, size, size, 3)
    clean: FloatArray  # (batch, size, size, 3)
    alpha: FloatArray  # (batch, size, size), of the markers
    targets: FloatArray  # (batch, size, size, 2); see `MarkerOverlay`


class _SourceImage(NamedTuple):
    image: Image
    crop_centers: IntArray  # (n, 2) as (x, y)


class SyntheticMarkerDataset:
    def __init__(
        self,
        rng: Generator,
        render_overlay: Callable[[Generator], MarkerOverlay],
        patch_count: int,
        dog_count: int,
    ) -> None:
        self._rng = rng
        self._sources = _load_photographs() + _render_dogs(dog_count)
        self._clean = np.array([self._sample_clean_patch() for _ in range(patch_count)])
        overlays = [render_overlay(rng) for _ in range(patch_count // 6)]
        self._bgra = np.array([overlay.bgra for overlay in overlays], np.float16)
        self._targets = np.array([overlay.targets for overlay in overlays], np.float16)

    def sample_batch(self, batch_size: int) -> TrainingBatch:
        rng = self._rng
        clean = self._clean[rng.integers(len(self._clean), size=batch_size)]
        clean = np.rot90(clean[..., rng.permutation(3)], int(rng.integers(4)), (1, 2))
        overlay_indices = rng.integers(len(self._bgra), size=batch_size)
        bgra = self._bgra[overlay_indices].astype(np.float32)
        brightness = rng.uniform(0.5, 1.05, (batch_size, 1, 1, 1)).astype(np.float32)
        marked = clean * (1 - bgra[..., 3:]) + brightness * bgra[..., :3]
        sharpening, jpeg_quality = rng.choice([0, rng.uniform(0, 1.2)]), int(rng.integers(60, 99))
        return TrainingBatch(
            marked=_simulate_camera(marked, sharpening, jpeg_quality),
            clean=_simulate_camera(clean, sharpening, jpeg_quality),
            alpha=bgra[..., 3],
            targets=self._targets[overlay_indices].astype(np.float32),
        )

    def _sample_clean_patch(self) -> Image:
        rng = self._rng
        patch = self._sample_crop()
        # Markers often lie on a thin limb or on the silhouette, so stripes and edges are added.
        for _ in range(rng.choice(3, p=[0.5, 0.35, 0.15])):
            along, across = _rotate_coordinates(_X, _Y, rng.uniform(0, 2 * np.pi))
            across += rng.normal(0, 0.012) * along**2 + rng.normal(0, 5)
            depth_px = np.minimum(across, rng.choice([rng.uniform(5, 24), 99]) - across)
            alpha = np.clip(depth_px / rng.uniform(1, 3), 0, 1)[..., None]
            patch += alpha * (self._sample_crop() - patch)
        patch = cv2.GaussianBlur(patch, (0, 0), rng.uniform(0.3, 1))
        return to_uint8(patch + rng.normal(0, rng.uniform(0, 2), (*_PATCH_SHAPE, 1)))

    def _sample_crop(self) -> FloatArray:
        """Return a crop with random rotation, scale, contrast and mean color."""
        rng = self._rng
        image, crop_centers = self._sources[rng.integers(len(self._sources))]
        center = crop_centers[rng.integers(len(crop_centers))].astype(float)
        matrix = cv2.getRotationMatrix2D(tuple(center), rng.uniform(0, 360), rng.uniform(0.6, 1.5))
        matrix[:, 2] += PATCH_SIZE_PX / 2 - center
        patch = cv2.warpAffine(image, matrix, _PATCH_SHAPE, borderMode=cv2.BORDER_REFLECT)
        mean = patch.mean(axis=(0, 1))
        new_mean = mean if rng.random() < 0.5 else rng.uniform(25, 225) * rng.uniform(0.65, 1.2, 3)
        return ((patch - mean) * rng.uniform(0.2, 1.15) + new_mean).astype(np.float32)


def render_inpainting_overlay(rng: Generator) -> MarkerOverlay:
    """Render a centered marker and its neighbors. `targets` are the core and support masks."""
    radius_px = rng.uniform(1.3, MAX_MARKER_RADIUS_PX + 0.2)
    motion_blur_px = rng.normal(0, rng.choice([0.3, 1.5, 3.5]), 2)
    shutter = rng.choice([0, rng.random(), 1])
    bgra: FloatArray = np.zeros((*_PATCH_SHAPE, 4), np.float32)
    masks = np.zeros((*_PATCH_SHAPE, 2), np.float32)
    neighbors = rng.uniform(-18, 18, (rng.choice(4, p=_NEIGHBOR_COUNT_PROBABILITIES), 2))
    for center in [*neighbors, np.zeros(2)]:
        footprint = MarkerFootprints.from_arrays(center, radius_px, motion_blur_px)
        masks = np.maximum(masks, np.dstack(rasterize_footprints(_X, _Y, footprint)))
        if rng.random() < 0.88:  # the other markers are occluded
            error_px = rng.normal(0, rng.choice([0.2, 0.6, 1.0]), 2)
            marker = _render_marker(rng, center + error_px, radius_px * rng.uniform(0.75, 1.12))
            bgra = _composite_blurred(
                bgra, marker, shutter * motion_blur_px, rng.uniform(0.35, 1.1)
            )
    return MarkerOverlay(bgra, masks)


def render_detection_overlay(rng: Generator) -> MarkerOverlay:
    """Render zero or more markers. `targets` are the (x, y) offsets to the nearest center."""
    radius_px = np.exp(rng.uniform(*np.log(TRAINED_RADIUS_RANGE_PX)))
    motion_blur_px = rng.normal(0, rng.choice([0, 0.3, 1.5, 2.5]), 2)
    bgra: FloatArray = np.zeros((*_PATCH_SHAPE, 4), np.float32)
    nearest_offsets = np.full((*_PATCH_SHAPE, 2), PATCH_SIZE_PX, np.float32)
    centers = [*rng.uniform(-16, 16, (rng.choice(4, p=_NEIGHBOR_COUNT_PROBABILITIES), 2))]
    if rng.random() < 0.6:
        centers.append(rng.uniform(-6, 6, 2))
    for center in centers:
        marker = _render_marker(rng, center, radius_px * rng.uniform(0.9, 1.1))
        if rng.random() < 0.25:  # a gray marker under ambient light
            marker[..., :3] *= rng.uniform(0.7, 1) * rng.uniform(0.85, 1, 3)
        bgra = _composite_blurred(bgra, marker, motion_blur_px, rng.uniform(0.3, 1.1))
        offsets = np.dstack([center[0] - _X, center[1] - _Y])
        is_nearer = (offsets**2).sum(axis=2) < (nearest_offsets**2).sum(axis=2)
        nearest_offsets[is_nearer] = offsets[is_nearer]
    return MarkerOverlay(bgra, nearest_offsets)


def _load_photographs() -> list[_SourceImage]:
    sources = []
    for name in _PHOTOGRAPHS:
        photo = getattr(data, name)()
        photo = cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR if photo.ndim == 2 else cv2.COLOR_RGB2BGR)
        half_size = cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for image in (photo, half_size):
            sources.append(_SourceImage(image, np.argwhere(np.ones(image.shape[1::-1]))))
    return sources


def _render_dogs(dog_count: int) -> list[_SourceImage]:
    seeds = range(_FIRST_TRAINING_SEED, _FIRST_TRAINING_SEED + dog_count)
    frames = (Scene(seed, (960, 540)).render_frame(0) for seed in seeds)
    return [_SourceImage(frame.unmarked, np.argwhere(frame.matte.T)) for frame in frames]


def _render_marker(rng: Generator, center: FloatArray, radius_px: float) -> FloatArray:
    """Return a shaded sphere, usually with a base or a shadow, as premultiplied BGRA."""
    dx, dy = _X - center[0], _Y - center[1]
    bgra = np.zeros((*_PATCH_SHAPE, 4), np.float32)
    if rng.random() < 0.65:
        # The base is a disk behind the sphere. Its offset and foreshortening grow with its tilt.
        angle, tilt = rng.uniform(0, 2 * np.pi), rng.uniform(0, 1.3)
        along, across = _rotate_coordinates(dx, dy, angle)
        along = (along - rng.uniform(0.8, 1.7) * radius_px * np.sin(tilt)) / max(np.cos(tilt), 0.4)
        base = rasterize_soft_disk(
            np.hypot(along, across), radius_px * rng.uniform(1.15, 2.3) - 0.5
        )
        base_alpha = (rng.uniform(0.3, 1.3) * base).clip(0, 1)
        gray = rng.uniform(5, 70)
        bgra += base_alpha[..., None] * [gray, gray, gray, 1]
    elif rng.random() < 0.6:
        shadow_x, shadow_y = rng.normal(0, 0.25 * radius_px, 2)
        shadow_distances = np.hypot(dx - shadow_x, dy - shadow_y)
        shadow = rasterize_soft_disk(shadow_distances, radius_px * rng.uniform(1, 1.3))
        bgra[..., 3] = rng.uniform(0.15, 0.7) * shadow
    highlight_x, highlight_y = rng.normal(0, 0.3 * radius_px, 2)
    shading = 1 - rng.uniform(0.1, 0.55) * np.hypot(dx - highlight_x, dy - highlight_y) / radius_px
    color = np.clip(shading, 0.2, 1)[..., None] * rng.uniform(190, 270) * rng.uniform(0.85, 1, 3)
    alpha = rasterize_soft_disk(np.hypot(dx, dy), radius_px - 0.5)[..., None]
    return (bgra + alpha * (np.dstack([color, np.ones_like(shading)]) - bgra)).astype(np.float32)


def _rotate_coordinates(
    x: FloatArray, y: FloatArray, angle: float
) -> tuple[FloatArray, FloatArray]:
    """Return the coordinates along and across the direction at `angle` radians."""
    along, across = (x * np.cos(axis) + y * np.sin(axis) for axis in (angle, angle + np.pi / 2))
    return along, across


def _composite_blurred(
    background: FloatArray, foreground: FloatArray, motion_blur_px: FloatArray, sigma: float
) -> FloatArray:
    """Apply motion and Gaussian blur to `foreground`, and composite it over `background`."""
    y, x = np.mgrid[-10:11, -10:11]
    path = np.linspace(-motion_blur_px, motion_blur_px, 15)[..., None, None]
    kernel = np.exp(-((x - path[:, 0]) ** 2 + (y - path[:, 1]) ** 2) / (2 * sigma**2)).sum(axis=0)
    blurred = cv2.filter2D(foreground, -1, (kernel / kernel.sum()).astype(np.float32))
    return blurred + (1 - blurred[..., 3:]) * background


def _simulate_camera(
    patches: FloatArray | Image, sharpening: float, jpeg_quality: int
) -> FloatArray:
    """Add sharpening halos, and a codec's ringing and chroma subsampling."""
    strip = patches.reshape(-1, PATCH_SIZE_PX, 3).astype(np.float32)
    sharpened = to_uint8(strip + sharpening * (strip - cv2.GaussianBlur(strip, (0, 0), 1.3)))
    encoded = cv2.imencode(".jpg", sharpened, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.float32).reshape(patches.shape)

"""The job of the rule `audit_view`: one sequence's flicker, and patches of its wild frames."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import SubjectMask, read_accepted_frames
from rewild.artifacts.mattes import read_matted_frames
from rewild.artifacts.paths import format_image_name
from rewild.geometry.boxes import Box
from rewild.imaging.crops import crop_and_resize
from rewild.io.images import read_image
from rewild.quality.audit.samples import DECOY, FUR, LABEL, PATCH_SIZE_PX, AuditSamples
from rewild.utils.arrays import FloatArray, Image

_TARGET_FRAME_COUNT = 40  # longer sequences are subsampled with an integer stride
_MAX_PATCH_MARKER_RADIUS_PX = 4.5  # patches of larger markers are downscaled to this


class _TemporalDifference(NamedTuple):
    """Median absolute differences between consecutive frames, around one tracked marker."""

    inpainted: float
    surrounding: float


def run(
    labels: Path, masks: Path, mattes: Path, images: Path, samples: Path, image_format: str
) -> None:
    frame_labels, rng = FrameLabels.load(labels), np.random.default_rng(0)
    radius_px, is_visible = frame_labels.marker_radius_px, frame_labels.is_visible
    scale = max(radius_px / _MAX_PATCH_MARKER_RADIUS_PX, 1)
    stride = max(len(frame_labels.frame_indices) // _TARGET_FRAME_COUNT, 1)
    patches, kinds, folds, locations, differences = [], [], [], [], []
    frames = zip(read_accepted_frames(masks), read_matted_frames(mattes), strict=True)
    for segmented, matted in frames:
        frame_index = matted.frame_index
        index = np.searchsorted(frame_labels.frame_indices, frame_index)
        if index % stride:
            continue
        image = read_image(images / format_image_name(frame_index, image_format))
        labels_px = np.where(is_visible[index, :, None], frame_labels.keypoints_px[index], np.nan)
        decoys_px = matted.mattes[0].decoys_px
        inpainted_px = np.vstack([labels_px, decoys_px])
        fur_px = _sample_fur_points(rng, segmented.masks[0], labels_px, inpainted_px, scale)
        for kind, points_px in (LABEL, labels_px), (FUR, fur_px), (DECOY, decoys_px):
            for point_index in np.flatnonzero(np.isfinite(points_px[:, 0])):
                patches.append(extract_patch(image, points_px[point_index], scale))
                kinds.append(kind)
                folds.append(point_index % 2)  # so no body site is in both folds
                locations.append([frame_index, *points_px[point_index]])
        if (next_path := images / format_image_name(frame_index + 1, image_format)).exists():
            is_tracked = is_visible[index] & is_visible[index + 1]
            tracks_px = frame_labels.keypoints_px[index : index + 2, is_tracked]
            differences += _measure_differences(image, read_image(next_path), tracks_px, radius_px)
    inpainted_sum, surrounding_sum = np.sum(differences, axis=0) if differences else (np.nan, 1)
    AuditSamples(
        patches=np.array(patches, np.uint8).reshape(-1, PATCH_SIZE_PX, PATCH_SIZE_PX, 3),
        kinds=np.array(kinds, int),
        folds=np.array(folds, int),
        locations=np.array(locations),
        flicker=inpainted_sum / (surrounding_sum + 1e-6),
        marker_radius_px=radius_px / scale,
    ).save(samples)


def extract_patch(image: Image, center_px: FloatArray, scale: float) -> Image:
    """Return a square of PATCH_SIZE_PX, at `scale` image pixels per patch pixel."""
    side_px = round(PATCH_SIZE_PX * scale)
    box = Box(0, 0, side_px, side_px).translate_by(center_px - (side_px - 1) / 2)
    return crop_and_resize(image, box, (PATCH_SIZE_PX, PATCH_SIZE_PX))


def _sample_fur_points(
    rng: Generator,
    subject_mask: SubjectMask,
    labels_px: FloatArray,
    inpainted_px: FloatArray,
    scale: float,
) -> FloatArray:
    """Return a point near each label, inside the mask and away from `inpainted_px`; NaN if none."""
    box, mask = subject_mask.decode()
    # Points are complex numbers x + iy. Each label gets 16 candidates.
    directions = np.exp(2j * np.pi * rng.random((len(labels_px), 16)))
    offsets = scale * rng.uniform(16, 32, directions.shape) * directions
    candidates = (labels_px @ [1, 1j])[:, None] + offsets
    x = np.nan_to_num(candidates.real - box.left, nan=-1).round().astype(int)
    y = np.nan_to_num(candidates.imag - box.top, nan=-1).round().astype(int)
    is_valid = (x >= 0) & (x < box.size[0]) & (y >= 0) & (y < box.size[1])
    is_valid[is_valid] = mask[y[is_valid], x[is_valid]]
    is_valid &= ~(np.abs(candidates[..., None] - inpainted_px @ [1, 1j]) < 15 * scale).any(axis=2)
    first_valid = candidates[np.arange(len(labels_px)), is_valid.argmax(axis=1)]
    points = np.where(is_valid.any(axis=1), first_valid, np.nan)
    return np.column_stack([points.real, points.imag])


def _measure_differences(
    image: Image, next_image: Image, tracks_px: FloatArray, radius_px: float
) -> list[_TemporalDifference]:
    """Compare motion-compensated patches. `tracks_px` is (2 frames, markers, 2)."""
    side_px = 2 * round(2 * radius_px + 6) + 1
    distances_px = np.hypot(*(np.indices((side_px, side_px)) - side_px // 2))
    is_inpainted = distances_px < radius_px + 2
    is_surrounding = ~is_inpainted & (distances_px < side_px / 2)
    is_finite = np.isfinite(tracks_px).all(axis=(0, 2))
    differences = []
    for center_px, next_center_px in tracks_px[:, is_finite].swapaxes(0, 1).tolist():
        patch = cv2.getRectSubPix(image, (side_px, side_px), center_px)
        next_patch = cv2.getRectSubPix(next_image, (side_px, side_px), next_center_px)
        difference = cv2.absdiff(patch, next_patch).mean(axis=2)
        differences.append(
            _TemporalDifference(
                inpainted=float(np.median(difference[is_inpainted])),
                surrounding=float(np.median(difference[is_surrounding])),
            )
        )
    return differences

"""Pose metrics. Each is an array (images, keypoints), with NaN for unlabeled keypoints."""

import numpy as np
import roma
import torch

from rewild.utils.arrays import FloatArray

_PCK_THRESHOLD = 0.15
_SIDE_THRESHOLDS = (0.05, 0.10, 0.20)


def compute_2d_metrics(
    predicted: FloatArray, target: FloatArray, boxes: FloatArray
) -> dict[str, FloatArray]:
    errors = np.linalg.norm(predicted - target, axis=2)
    errors_per_diagonal = errors / np.hypot(boxes[:, 2:3], boxes[:, 3:])
    errors_per_side = errors / boxes[:, 2:].max(axis=1, keepdims=True)
    return {
        "2D MPJPE": 100 * errors_per_diagonal,
        "2D PCK": _compute_pck(errors_per_diagonal, _PCK_THRESHOLD),
    } | {
        f"PCK@{threshold:.2f}": _compute_pck(errors_per_side, threshold)
        for threshold in _SIDE_THRESHOLDS
    }


def compute_3d_metrics(
    predicted_mm: FloatArray, target_mm: FloatArray, root: int | None
) -> dict[str, FloatArray]:
    predicted_mm = predicted_mm + 0 * target_mm  # NaN keeps unlabeled points out of the alignment
    root_relative_errors = np.linalg.norm(to_root_relative(predicted_mm - target_mm, root), axis=2)
    aligned_errors = np.linalg.norm(_align_procrustes(predicted_mm, target_mm) - target_mm, axis=2)
    sides = np.fmax.reduce(target_mm, axis=1) - np.fmin.reduce(target_mm, axis=1)
    diagonals = np.linalg.norm(sides, axis=1, keepdims=True).clip(1e-9)
    return {
        "MPJPE": root_relative_errors,
        "PA-MPJPE": aligned_errors,
        "3D PCK": _compute_pck(root_relative_errors / diagonals, _PCK_THRESHOLD),
        "PA-PCK": _compute_pck(aligned_errors / diagonals, _PCK_THRESHOLD),
    }


def to_root_relative(points: FloatArray, root: int | None) -> FloatArray:
    """Subtract each pose's root keypoint, or its centroid if the root is missing."""
    origins = np.ma.masked_invalid(points).mean(axis=1).filled(np.nan)
    if root is not None:
        origins = np.where(np.isnan(points[:, root]), origins, points[:, root])
    return points - origins[:, None]


def _compute_pck(errors: FloatArray, threshold: float) -> FloatArray:
    return np.where(np.isnan(errors), np.nan, 100.0 * (errors <= threshold))


def _align_procrustes(predicted: FloatArray, target: FloatArray) -> FloatArray:
    """Align by a similarity transform without reflection. NaN with fewer than three keypoints."""
    is_labeled = np.isfinite(predicted[..., 0])
    is_alignable = is_labeled.sum(axis=1) >= 3
    source, destination = (
        torch.from_numpy(np.nan_to_num(points[is_alignable])) for points in (predicted, target)
    )
    rotation, translation, scale = roma.rigid_points_registration(
        source,
        destination,
        torch.from_numpy(is_labeled[is_alignable]).double(),
        compute_scaling=True,
    )
    aligned = np.full_like(predicted, np.nan)
    aligned[is_alignable] = (
        scale.nan_to_num()[:, None, None] * source @ rotation.mT + translation[:, None]
    ).numpy()
    return aligned

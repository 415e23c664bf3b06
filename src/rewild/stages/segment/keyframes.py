"""Selects the frames to run the segmenter on. Masks are propagated to the other frames."""

import numpy as np

from rewild.geometry.boxes import Box
from rewild.utils.arrays import FloatArray, IntArray

# Heads and tails move without markers, and the frames between two keyframes are held in memory.
_MAX_GAP_S = 0.27
_MAX_GAP_FRAMES = 16


def select_keyframes(
    keypoints_px: FloatArray, frame_indices: IntArray, times_s: FloatArray, max_pose_change: float
) -> list[int]:
    """Return positions in `frame_indices`, at most `max_pose_change` of limb motion apart.

    `keypoints_px` is (frames, keypoints, 2). The motion is a fraction of the subject's size.
    """
    keyframes, accumulated_change = [0], 0.0
    for position in range(1, len(frame_indices)):
        change = _compute_pose_change(keypoints_px[position - 1], keypoints_px[position])
        if frame_indices[position] != frame_indices[position - 1] + 1:
            change = np.inf  # no mask is propagated across excluded frames
        accumulated_change += change
        if (
            accumulated_change >= max_pose_change
            or times_s[position] - times_s[keyframes[-1]] > _MAX_GAP_S
            or position - keyframes[-1] > _MAX_GAP_FRAMES
        ):
            keyframes.append(position - 1)
            accumulated_change = change
    return sorted({*keyframes, len(frame_indices) - 1})


def estimate_marker_translation(source_px: FloatArray, target_px: FloatArray) -> FloatArray:
    """Return the median displacement (2,) between two (N, 2) sets of markers, ignoring NaN."""
    displacements = (target_px - source_px)[np.isfinite(target_px - source_px).all(axis=1)]
    return np.median(displacements, axis=0) if len(displacements) else np.zeros(2)


def _compute_pose_change(source_px: FloatArray, target_px: FloatArray) -> float:
    """Return the fastest limb's displacement relative to the body, per subject size."""
    translation = estimate_marker_translation(source_px, target_px)
    distances = np.linalg.norm(target_px - source_px - translation, axis=1)
    distances = np.sort(distances[np.isfinite(distances)])
    if len(distances) < 2:
        return np.inf
    # A limb has at least two markers, so a single fast marker is an outlier.
    return float(distances[-2] / np.hypot(*Box.from_points(target_px).size))

"""The job of the rule `triangulate`: predicts keypoints in each view, and writes a 3D TRC file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rewild.artifacts.inpainting import read_clean_frames
from rewild.artifacts.labels import AlignedTrial
from rewild.artifacts.masks import read_accepted_frames
from rewild.artifacts.paths import get_work_path
from rewild.captures.mocap.trc_writer import write_trc
from rewild.errors import InputError
from rewild.geometry.camera import Camera
from rewild.geometry.floor import compute_y_up_rotation
from rewild.kinematics.settings import TriangulateParameters
from rewild.kinematics.triangulation import apply_low_pass_filter, triangulate_points
from rewild.models.torch_runtime import select_device
from rewild.pose.model import PoseModel
from rewild.utils.arrays import FloatArray
from rewild.utils.progress import log_progress


class ViewKeypoints(NamedTuple):
    camera: Camera
    times_s: FloatArray  # in mocap time, which all cameras share
    keypoints: FloatArray  # (frames, keypoints, 3): x, y, confidence; NaN if not predicted


class TriangulatedPoints(NamedTuple):
    times_s: FloatArray
    frame_rate: float
    points_mm: FloatArray  # (frames, keypoints, 3) in world coordinates


def run(
    parameters: TriangulateParameters,
    device: str,
    results: Path,
    model: Path,
    views: list[str],
    videos: dict[str, Path],
    trc: Path,
) -> None:
    pose_model = PoseModel.load(model, select_device(device))
    inputs = {
        view: json.loads(get_work_path(results, "inputs", view).read_text()) for view in views
    }
    predictions = [
        _predict_view(pose_model, results, view, videos[view], inputs[view]["time_offset_s"])
        for view in views
    ]
    for prediction in predictions:
        prediction.keypoints[prediction.keypoints[..., 2] < parameters.min_confidence] = np.nan
    times_s, frame_rate, points_mm = triangulate_views(predictions, parameters.low_pass_hz)
    valid_frames = np.flatnonzero(np.isfinite(points_mm).any(axis=(1, 2)))
    if not len(valid_frames):
        raise InputError(
            f"{model} finds no keypoint in two cameras of {trc.stem} at once. Train it for "
            f"longer, or lower kinematics.min_confidence={parameters.min_confidence}."
        )
    first, last = valid_frames[[0, -1]]
    y_up_points_mm = points_mm[first : last + 1] @ compute_y_up_rotation(inputs[views[0]]["up"]).T
    write_trc(trc, pose_model.metadata.schema.names, times_s[first], frame_rate, y_up_points_mm)


def triangulate_views(views: Sequence[ViewKeypoints], low_pass_hz: float) -> TriangulatedPoints:
    """Resample all views uniformly at the first one's frame rate, filter and triangulate them."""
    reference_times_s = views[0].times_s
    frame_count, duration_s = len(reference_times_s), reference_times_s[-1] - reference_times_s[0]
    frame_rate = round(float((frame_count - 1) / duration_s), 4) if frame_count > 1 else 1.0
    times_s = reference_times_s[0] + np.arange(frame_count) / frame_rate
    resampled = [_resample_keypoints(view, times_s) for view in views]
    filtered = np.array(
        [apply_low_pass_filter(keypoints, frame_rate, low_pass_hz) for keypoints in resampled]
    )
    cameras = [view.camera for view in views]
    points_mm = triangulate_points(cameras, filtered[..., :2], filtered[..., 2].clip(1e-3))
    return TriangulatedPoints(times_s, frame_rate, points_mm)


def _resample_keypoints(view: ViewKeypoints, times_s: FloatArray) -> FloatArray:
    # Rounded to microseconds, so that a time on a frame is not interpolated with an adjacent NaN.
    target_times_s, source_times_s = times_s.round(6), view.times_s.round(6)
    return np.apply_along_axis(
        lambda values: np.interp(target_times_s, source_times_s, values, np.nan, np.nan),
        0,
        view.keypoints,
    )


def _predict_view(
    model: PoseModel, results: Path, view: str, video: Path, time_offset_s: float
) -> ViewKeypoints:
    """Predict on the inpainted frames, which show the subject as a markerless recording would."""
    aligned = AlignedTrial.load(get_work_path(results, "align", view))
    boxes = {
        frame.frame_index: frame.masks[0].bbox
        for frame in read_accepted_frames(get_work_path(results, "segment", view))
    }
    frames = read_clean_frames(video, get_work_path(results, "inpaint", view), list(boxes))
    keypoints = np.full((len(aligned.times_s), len(model.metadata.schema.names), 3), np.nan)
    for (index, box), frame in zip(log_progress(boxes.items(), len(boxes)), frames, strict=True):
        (prediction,) = model.predict_poses([frame], [np.array(box, float)])
        keypoints[index] = np.column_stack([prediction.keypoints_px, prediction.confidence])
    return ViewKeypoints(aligned.camera, aligned.times_s + time_offset_s, keypoints)

"""Runs a model on labeled images, and scores its predictions."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from rewild.datasets.pose_dataset import PoseDataset, PoseSample
from rewild.io.images import read_image
from rewild.pose.data.crop_transform import compute_mean_depth_mm, unproject_keypoints
from rewild.pose.evaluation.metrics import compute_2d_metrics, compute_3d_metrics
from rewild.pose.model import PoseModel, PosePrediction
from rewild.utils.arrays import FloatArray
from rewild.utils.progress import log_progress

BATCH_SIZE = 8
_TIMED_PASS_COUNT = 9


class EvaluationResult(NamedTuple):
    keypoints_px: FloatArray
    points_mm: FloatArray
    scores: dict[str, FloatArray]


def predict_samples(model: PoseModel, samples: list[PoseSample]) -> Iterator[PosePrediction]:
    starts = range(0, len(samples), BATCH_SIZE)
    for start in log_progress(starts, len(starts), "batches"):
        batch = samples[start : start + BATCH_SIZE]
        yield from model.predict_poses(
            [read_image(sample.path) for sample in batch], [sample.box for sample in batch]
        )


def score_predictions(
    predictions: Iterable[PosePrediction], dataset: PoseDataset, root: str | None
) -> EvaluationResult:
    """Unproject each prediction with the ground-dataset camera and mean depth, and score it."""
    keypoints_px, points_mm = np.empty_like(dataset.keypoints_px), np.empty_like(dataset.points_mm)
    for index, (prediction, sample) in enumerate(zip(predictions, dataset.samples, strict=True)):
        mean_depth_mm = compute_mean_depth_mm(dataset.points_mm[index])
        keypoints_px[index] = prediction.keypoints_px
        points_mm[index] = unproject_keypoints(
            prediction.keypoints_px, prediction.depths_px, sample.camera, mean_depth_mm
        )
    scores = compute_2d_metrics(keypoints_px, dataset.keypoints_px, dataset.boxes)
    if np.isfinite(points_mm).any():
        root_index = dataset.schema.names.index(root) if root else None
        scores = compute_3d_metrics(points_mm, dataset.points_mm, root_index) | scores
    return EvaluationResult(keypoints_px, points_mm, scores)


def measure_latency_ms(model: PoseModel, sample: PoseSample) -> float:
    """Return the median time from a decoded image to its keypoints, at batch size 1."""
    inputs, durations_s = ([read_image(sample.path)], [sample.box]), []
    for _ in range(_TIMED_PASS_COUNT):
        start = time.perf_counter()
        model.predict_poses(*inputs)
        durations_s.append(time.perf_counter() - start)
    return 1000 * float(np.median(durations_s))


def describe_hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type

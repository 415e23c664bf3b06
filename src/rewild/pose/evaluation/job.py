"""The job of the rule `evaluate`: scores one model, measures its latency and draws examples."""

from pathlib import Path

import cv2
import numpy as np

from rewild.datasets.pose_dataset import PoseDataset
from rewild.datasets.sources import read_test_set
from rewild.imaging.drawing import draw_text
from rewild.io.images import read_image
from rewild.keypoints.palette import get_keypoint_colors, select_palette
from rewild.models.torch_runtime import select_device
from rewild.pose import drawing
from rewild.pose.data.crop_transform import CropTransform
from rewild.pose.evaluation import scoring
from rewild.pose.evaluation.scores_file import EvaluationMetadata, ModelScores
from rewild.pose.evaluation.settings import EvaluateParameters
from rewild.pose.model import PoseModel
from rewild.utils.arrays import Image

_EXAMPLE_COUNT_3D, _EXAMPLE_COUNT_2D = 2, 5  # per test set
_PANELS_PER_ROW = 5


def run(
    parameters: EvaluateParameters, device: str, results: Path, model: Path, scores: Path
) -> None:
    pose_model = PoseModel.load(model, select_device(device))
    schema = pose_model.metadata.schema
    # The root joint differs between species, so Animal3D's poses are aligned by their centroids.
    root = None if parameters.task == "animal3d" else pose_model.metadata.root
    scores_by_set, subjects, example_rows = {}, {}, []
    for title, source in parameters.tests:
        dataset = read_test_set(results, source, schema, title)
        predictions = scoring.predict_samples(pose_model, dataset.samples)
        result = scoring.score_predictions(predictions, dataset, root)
        scores_by_set[title] = result.scores
        subjects[title] = [sample.subject for sample in dataset.samples]
        example_rows += _draw_examples(dataset, result, pose_model.is_3d, title)
    metadata = EvaluationMetadata(
        keypoint_names=schema.names,
        subjects=subjects,
        weights=pose_model.metadata.weights,
        parameter_count=pose_model.parameter_count,
        latency_ms=scoring.measure_latency_ms(pose_model, dataset.samples[0]),
        hardware=scoring.describe_hardware(pose_model.device),
    )
    _, jpeg = cv2.imencode(".jpg", np.vstack(example_rows), [cv2.IMWRITE_JPEG_QUALITY, 85])
    ModelScores(metadata, scores_by_set, jpeg.tobytes()).save(scores)


def _draw_examples(
    dataset: PoseDataset, result: scoring.EvaluationResult, is_3d: bool, title: str
) -> list[Image]:
    """Return rows of panels. The samples are evenly spaced, regardless of their scores."""
    schema, panels = dataset.schema, []
    colors = get_keypoint_colors(schema, select_palette(is_3d))
    count = _EXAMPLE_COUNT_3D if is_3d else _EXAMPLE_COUNT_2D
    for index in ((np.arange(count) + 0.5) * len(dataset) / count).astype(int):
        sample = dataset.samples[index]
        is_labeled = np.isfinite(dataset.keypoints_px[index, :, :1])
        transform = CropTransform.from_box(sample.box, drawing.PANEL_SIZE)
        panel = transform.crop_image(read_image(sample.path))
        keypoints_px = transform.to_crop_coordinates(result.keypoints_px[index])
        drawing.draw_pose(panel, np.where(is_labeled, keypoints_px, np.nan), schema, colors)
        draw_text(panel, title[-34:], (8, 20))
        panels.append(panel)
        if is_3d:
            predicted_mm = np.where(is_labeled, result.points_mm[index], np.nan)
            panels += drawing.render_3d_views(
                predicted_mm, dataset.points_mm[index], schema, colors
            )
    row_starts = range(0, len(panels), _PANELS_PER_ROW)
    return [np.hstack(panels[start : start + _PANELS_PER_ROW]) for start in row_starts]

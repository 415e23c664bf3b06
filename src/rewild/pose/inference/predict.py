"""`rewild predict`: a trained model's keypoints in an image, a directory of them or a video."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.io.image_files import is_image_file
from rewild.io.image_sequence import list_frame_files
from rewild.io.images import read_image, write_image
from rewild.io.tables import open_csv_writer
from rewild.io.video import open_video_writer, read_all_frames, read_video_metadata
from rewild.keypoints.palette import get_keypoint_colors, select_palette
from rewild.models.manifest import resolve_entry_path
from rewild.models.torch_runtime import select_device
from rewild.pose.data.crop_transform import compute_rms_radius
from rewild.pose.drawing import draw_pose
from rewild.pose.evaluation.metrics import to_root_relative
from rewild.pose.inference.tracking import BoxDetector, FramePrediction, track_subject
from rewild.pose.model import PoseModel, PosePrediction
from rewild.stages.weights.model_store import resolve_model
from rewild.utils.arrays import FloatArray, Image
from rewild.utils.progress import log_progress

KEYPOINTS_FILE_NAME = "keypoints.csv"
_COLUMNS = ("image", "frame", "keypoint", "x", "y", "confidence", "x_mm", "y_mm", "z_mm")
_DETECTION_INTERVAL_S, _MAX_BATCH_SIZE = 0.25, 16


def predict_keypoints(
    model_path: Path,
    source: Path,
    output_directory: Path,
    box: list[float] | None,
    detector: str,
    weights: Path,
    device: str,
) -> tuple[int, int]:
    """Write keypoints and overlays. Return the counts of all images and of those with a subject."""
    if output_directory.exists():
        raise InputError(
            f"{output_directory} already exists. Remove it, or set --out to another path."
        )
    image_paths = (
        list_frame_files(source) if source.is_dir() else [source] * is_image_file(source.name)
    )
    video = None if image_paths else read_video_metadata(source)
    model = PoseModel.load(model_path, select_device(device))
    detect_boxes = _create_box_detector(box, detector, weights, model)
    schema = model.metadata.schema
    colors, has_subject = get_keypoint_colors(schema, select_palette(model.is_3d)), []
    with write_atomically(output_directory) as temporary_path, ExitStack() as files:
        add_row = files.enter_context(
            open_csv_writer(temporary_path / KEYPOINTS_FILE_NAME, _COLUMNS, "utf-8")
        )
        tracked: Iterator[FramePrediction]
        if video is None:
            tracked = log_progress(
                track_subject(model, map(read_image, image_paths), detect_boxes, 1),
                len(image_paths),
                "images",
            )
        else:
            interval = int(np.clip(_DETECTION_INTERVAL_S * video.frame_rate, 1, _MAX_BATCH_SIZE))
            tracked = log_progress(
                track_subject(model, read_all_frames(source), detect_boxes, interval),
                video.estimated_frame_count,
            )
            # H.264 requires even dimensions.
            even_size = video.size[0] // 2 * 2, video.size[1] // 2 * 2
            add_frame = files.enter_context(
                open_video_writer(temporary_path / "overlay.mp4", even_size, video.frame_rate, 23)
            )
        for index, (image, prediction) in enumerate(tracked):
            name = image_paths[index].name if image_paths else source.name
            has_subject.append(prediction is not None)
            if prediction is not None:
                draw_pose(image, prediction.keypoints_px, schema, colors)
                for row in _format_keypoint_rows(model, prediction):
                    add_row(dict(zip(_COLUMNS, (name, index, *row), strict=True)))
            if image_paths:
                write_image(temporary_path / "overlays" / f"{name}.jpg", image, 90)
            else:
                add_frame(np.ascontiguousarray(image[: even_size[1], : even_size[0]]))
    return len(has_subject), sum(has_subject)


def _create_box_detector(
    box: list[float] | None, detector: str, weights: Path, model: PoseModel
) -> BoxDetector:
    if box is not None:
        return partial(_get_fixed_box, np.array(box))
    from rewild.pose.inference.detr import DetrDetector

    try:
        directory = resolve_entry_path(resolve_model("detr", detector, weights), weights)
    except InputError as error:
        raise InputError(f"--detector: {error} To do without it, give --box.") from error
    return DetrDetector(directory, model.device).detect_boxes


def _get_fixed_box(box: FloatArray, image: Image) -> FloatArray:
    if (box[:2] >= image.shape[1::-1]).any() or (box[:2] + box[2:] <= 0).any():
        size = "{} x {}".format(*image.shape[1::-1])
        raise InputError(f"--box lies outside an image of {size}. Give x,y,width,height in pixels.")
    return box[None]


def _format_keypoint_rows(
    model: PoseModel, prediction: PosePrediction
) -> Iterator[tuple[Any, ...]]:
    """Without a camera, 3D assumes an orthographic view and the training subjects' size."""
    metadata = model.metadata
    points_mm: Any = [("",) * 3] * len(prediction.keypoints_px)
    if metadata.radius_mm:
        points = np.column_stack([prediction.keypoints_px, prediction.depths_px])
        root = metadata.schema.names.index(metadata.root) if metadata.root else None
        scaled = (
            to_root_relative(points[None], root)[0]
            * metadata.radius_mm
            / max(compute_rms_radius(points), 1e-9)
        )
        points_mm = scaled.round(1).tolist()
    columns = (
        prediction.keypoints_px.round(2).tolist(),
        prediction.confidence.round(3).tolist(),
        points_mm,
    )
    for name, keypoint_px, confidence, point in zip(metadata.schema.names, *columns, strict=True):
        yield name, *keypoint_px, confidence, *point

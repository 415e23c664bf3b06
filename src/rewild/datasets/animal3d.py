"""The Animal3D dataset, in the layout of its release."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rewild.datasets.pose_dataset import PoseDataset, PoseSample
from rewild.errors import InputError
from rewild.geometry.camera import Camera
from rewild.io.files import read_annotations
from rewild.keypoints.animal3d import KEYPOINT_NAMES, SKELETON
from rewild.keypoints.names import find_flip_pairs
from rewild.keypoints.schema import KeypointSchema
from rewild.utils.arrays import FloatArray
from rewild.utils.seeds import derive_seed

_MM_PER_UNIT = 1000  # its body model is about life-size in meters
_CAMERA_DISTANCE_MM = 1e7  # it has no cameras; at this distance the projection is orthographic
_TRAIN_FRACTION = 0.8
_VAL_FRACTION = 0.1  # of the training images, for early stopping


def read_animal3d(directory: Path, split: str, keypoint_map: Mapping[str, str]) -> PoseDataset:
    """Pool all images, split them 80:20, and rename the keypoints in `keypoint_map`."""
    try:
        entries = [
            entry
            for name in ("train.json", "test.json")
            for entry in read_annotations(directory / name)["data"]
        ]
        entries.sort(key=lambda entry: derive_seed(entry["img_path"]))
        test_start = round(_TRAIN_FRACTION * len(entries))
        val_start = test_start - max(round(_VAL_FRACTION * test_start), 1)
        dataset = _parse_entries(directory, entries, keypoint_map)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{directory} is not laid out as Animal3D ({error!r}). Its train.json and test.json "
            'need "data", with img_path, width, height, bbox, keypoint_2d and keypoint_3d.'
        ) from error
    split_ranges = {
        "train": (0, val_start),
        "val": (val_start, test_start),
        "test": (test_start, len(dataset)),
    }
    return dataset.select_samples(range(*split_ranges[split])).drop_unlabeled()


def _parse_entries(
    directory: Path, entries: list[Any], keypoint_map: Mapping[str, str]
) -> PoseDataset:
    shape = len(entries), len(KEYPOINT_NAMES), 3
    labels = np.array([entry["keypoint_2d"] for entry in entries], float).reshape(shape)
    points = np.array([entry["keypoint_3d"] for entry in entries], float).reshape(shape)
    keypoints_px, flags = labels[..., :2], 2 * (labels[..., 2] > 0).astype(np.int8)
    flags[flags.astype(bool).sum(axis=1) < 3] = 0  # too few keypoints to estimate a scale
    keypoints_px[flags == 0], points[flags == 0] = np.nan, np.nan
    points, centers_px, px_per_mm = _convert_to_camera_space(keypoints_px, _MM_PER_UNIT * points)
    samples = [
        PoseSample(
            path=directory / entry["img_path"],
            subject=entry["img_path"],
            frame_id=(entry["img_path"],),
            box=np.array(entry["bbox"], float).reshape(4),
            camera=_build_weak_perspective_camera(entry, center_px, scale),
        )
        for entry, center_px, scale in zip(entries, centers_px, px_per_mm, strict=True)
    ]
    names = [keypoint_map.get(name, name) for name in KEYPOINT_NAMES]
    return PoseDataset(
        KeypointSchema(names, SKELETON, find_flip_pairs(KEYPOINT_NAMES)),
        samples,
        keypoints_px,
        flags,
        points,
    )


def _convert_to_camera_space(
    keypoints_px: FloatArray, points_mm: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the poses with the axis signs of the images, their centroids, and their scales."""
    centers_px, centers_mm = (
        np.ma.masked_invalid(array).mean(axis=1).filled(0) for array in (keypoints_px, points_mm)
    )
    centered_px, points = keypoints_px - centers_px[:, None], points_mm - centers_mm[:, None]
    x_sign, y_sign = np.where(np.nansum(centered_px * points[..., :2], axis=(0, 1)) < 0, -1, 1)
    points *= [x_sign, y_sign, x_sign * y_sign]  # a rotation, never a reflection
    spread_px, spread_mm = (
        np.nansum(array[..., :2] ** 2, axis=(1, 2)) for array in (centered_px, points)
    )
    px_per_mm = np.sqrt((spread_px + 1e-9) / (spread_mm + 1e-9))
    return points + np.array([0, 0, _CAMERA_DISTANCE_MM]), centers_px, px_per_mm


def _build_weak_perspective_camera(entry: Any, center_px: FloatArray, px_per_mm: float) -> Camera:
    focal_px = px_per_mm * _CAMERA_DISTANCE_MM
    matrix = np.array([[focal_px, 0, center_px[0]], [0, focal_px, center_px[1]], [0, 0, 1]])
    size = entry["width"], entry["height"]
    return Camera("", size, matrix, np.zeros(4), np.eye(3), np.zeros(3))

"""Gathers the sequences' labels and masks into one COCO file per split."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import read_accepted_frame_indices, read_accepted_frames
from rewild.artifacts.paths import (
    SPLITS,
    format_image_name,
    get_annotation_path,
    get_image_directory,
    get_work_path,
)
from rewild.captures.sheet_row import SheetRow
from rewild.datasets import coco
from rewild.datasets.settings import DatasetParameters
from rewild.errors import InputError
from rewild.keypoints.marker_set import MarkerSet
from rewild.keypoints.names import describe_unmatched_names, find_name_indices, normalize_names
from rewild.runner.process import logger

CocoEntry = dict[str, Any]
Categories = dict[frozenset[str], CocoEntry]  # by the normalized names of a marker set


def write_annotations(
    directory: Path,
    results: Path,
    rows: list[SheetRow],
    subject_splits: Mapping[str, str],
    parameters: DatasetParameters,
) -> dict[str, int]:
    """Write the COCO files of the dataset in `directory`, and return each split's image count."""
    categories = _build_categories(results, rows, parameters)
    image_counts: dict[str, int] = {}
    keypoints_by_split = {}
    for split in SPLITS:
        split_rows = [row for row in rows if subject_splits[row.subject] == split]
        images = (image for row in split_rows for image in _iter_images(results, row, parameters))
        annotations = (
            annotation
            for row in split_rows
            for annotation in _iter_annotations(results, row, categories)
            for _ in range(parameters.images_per_frame)
        )
        first_id = 1 + sum(image_counts.values())
        image_counts[split] = coco.write_coco(
            get_annotation_path(directory, split),
            f"rewild: {parameters.name}, {split}",
            categories=categories.values(),
            images=({"id": id_} | image for id_, image in enumerate(images, first_id)),
            annotations=(
                {"id": id_, "image_id": id_} | annotation
                for id_, annotation in enumerate(annotations, first_id)
            ),
        )["images"]
        logger.info("%s: %d sequences, %d images", split, len(split_rows), image_counts[split])
        keypoints_by_split[split] = _collect_keypoints(results, split_rows)
    warn_of_unusable_splits(keypoints_by_split)
    return image_counts


def warn_of_unusable_splits(keypoints_by_split: Mapping[str, set[str]]) -> None:
    if empty_splits := [split for split, keypoints in keypoints_by_split.items() if not keypoints]:
        logger.warning(
            "There is no image in %s. Training needs a subject in each of train, val and test: "
            "add subjects, or give them their splits in the sheet.",
            " or ".join(empty_splits),
        )
    train_keypoints = keypoints_by_split["train"]
    for split, keypoints in keypoints_by_split.items():
        if keypoints and train_keypoints and keypoints.isdisjoint(train_keypoints):
            logger.warning(
                "The %s split shares no keypoint with train, so no model can be scored on it. "
                "Give equivalent markers one name with keypoints.rename.",
                split,
            )


def _load_labels(results: Path, row: SheetRow) -> FrameLabels:
    return FrameLabels.load(get_work_path(results, "project", row.view))


def _collect_keypoints(results: Path, rows: list[SheetRow]) -> set[str]:
    """Return the normalized keypoint names of those `rows` that have an accepted frame."""
    return {
        name
        for row in rows
        if next(read_accepted_frames(get_work_path(results, "segment", row.view)), None)
        for name in normalize_names(_load_labels(results, row).names)
    }


def _build_categories(
    results: Path, rows: list[SheetRow], parameters: DatasetParameters
) -> Categories:
    """Return one category per marker set, in whatever order and letter case each file lists it."""
    marker_sets: dict[frozenset[str], MarkerSet] = {}
    all_names: set[str] = set()
    for row in rows:
        labels = _load_labels(results, row)
        key = frozenset(normalize_names(labels.names))
        marker_set = marker_sets.setdefault(key, MarkerSet(labels.names))
        marker_set.add_sequence(labels.names, labels.points_mm)
        all_names.update(labels.names)
    pairs = [*(parameters.flip_pairs or []), *(parameters.skeleton or [])]
    if message := describe_unmatched_names((name for pair in pairs for name in pair), all_names):
        raise InputError(message)
    return {
        key: coco.build_category(
            category_id,
            marker_set.names,
            marker_set.infer_skeleton(parameters.skeleton),
            marker_set.infer_flip_pairs(parameters.flip_pairs),
        )
        for category_id, (key, marker_set) in enumerate(marker_sets.items(), 1)
    }


def _iter_images(
    results: Path, row: SheetRow, parameters: DatasetParameters
) -> Iterator[CocoEntry]:
    labels, directory = _load_labels(results, row), get_image_directory(Path(), row.view)
    camera = coco.encode_camera(labels.camera, labels.floor_plane)
    frame_indices = read_accepted_frame_indices(get_work_path(results, "segment", row.view))
    for frame_index, background_index in product(frame_indices, range(parameters.images_per_frame)):
        name = format_image_name(frame_index, parameters.image_format, background_index)
        yield {
            "file_name": (directory / name).as_posix(),
            "width": labels.camera.size[0],
            "height": labels.camera.size[1],
            "sequence": row.sequence,
            "subject": row.subject,
            "frame": frame_index,
            "camera": camera,
        }


def _iter_annotations(results: Path, row: SheetRow, categories: Categories) -> Iterator[CocoEntry]:
    labels = _load_labels(results, row)
    category = categories[frozenset(normalize_names(labels.names))]
    order = find_name_indices(labels.names, category["keypoints"])
    for frame in read_accepted_frames(get_work_path(results, "segment", row.view)):
        index = np.searchsorted(labels.frame_indices, frame.frame_index)
        keypoints = coco.encode_keypoints(
            labels.keypoints_px[index, order],
            labels.is_visible[index, order],
            labels.points_mm[index, order],
        )
        (mask,) = frame.masks  # a row's labels are those of one subject
        yield {"category_id": category["id"], "iscrowd": 0} | keypoints | mask.to_coco()

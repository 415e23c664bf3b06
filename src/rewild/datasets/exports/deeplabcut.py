"""Exports a DeepLabCut project."""

import warnings
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from rewild.datasets.exports.symlinks import create_relative_symlink
from rewild.datasets.pose_dataset import PoseDataset
from rewild.io.atomic import write_json
from rewild.keypoints.schema import KeypointSchema

_SCORER = "rewild"


def write_export(
    output_directory: Path, splits: Mapping[str, PoseDataset], dataset_directory: Path
) -> None:
    """DeepLabCut splits a project's images at random, so the test split is a separate project."""
    schema = splits["train"].schema
    videos, indices = _write_labels(
        output_directory, schema, {key: splits[key] for key in ("train", "val")}
    )
    write_json(output_directory / "splits.json", indices | {"symmetries": schema.flip_pairs})
    fraction = len(indices["train"]) / max(len(indices["train"]) + len(indices["val"]), 1)
    _write_config(output_directory, _build_project_config(schema, videos, round(fraction, 2)))
    if len(splits["test"]):
        videos, _ = _write_labels(output_directory / "test", schema, {"test": splits["test"]})
        _write_config(output_directory / "test", _build_project_config(schema, videos, 0.0))


def _write_config(directory: Path, project: dict[str, Any]) -> None:
    (directory / "config.yaml").write_text(yaml.safe_dump(project, sort_keys=False))


def _write_labels(
    directory: Path, schema: KeypointSchema, splits: Mapping[str, PoseDataset]
) -> tuple[dict[str, Any], dict[str, list[int]]]:
    """Write `labeled-data`. Return the `video_sets` entries and each split's row indices."""
    columns = pd.MultiIndex.from_product(
        [[_SCORER], schema.names, ["x", "y"]], names=["scorer", "bodyparts", "coords"]
    )
    videos = {}
    split_by_row: dict[tuple[str, ...], str] = {}
    for split, poses in splits.items():
        views = [sample.path.parent.name for sample in poses.samples]
        for view, sample_indices in groupby(range(len(poses)), views.__getitem__):
            view_poses = poses.select_samples(list(sample_indices))
            rows = [("labeled-data", view, sample.path.name) for sample in view_poses.samples]
            for row, sample in zip(rows, view_poses.samples, strict=True):
                create_relative_symlink(directory.joinpath(*row), sample.path)
            table = pd.DataFrame(
                view_poses.keypoints_px.reshape(len(view_poses), -1),
                pd.MultiIndex.from_tuples(rows),
                columns,
            )
            stem = directory / "labeled-data" / view / f"CollectedData_{_SCORER}"
            with warnings.catch_warnings():  # DeepLabCut's table format stores pickled attributes
                warnings.filterwarnings("ignore", "serializing objects with pickle")
                table.to_hdf(stem.with_suffix(".h5"), key="df_with_missing")
            split_by_row |= dict.fromkeys(rows, split)
            width, height = view_poses.samples[0].camera.size
            videos[f"videos/{view}.mp4"] = {"crop": f"0, {width}, 0, {height}"}
    # DeepLabCut indexes the rows of all tables in sorted order.
    sorted_splits = [split_by_row[row] for row in sorted(split_by_row)]
    indices = {
        split: [index for index, row_split in enumerate(sorted_splits) if row_split == split]
        for split in splits
    }
    return videos, indices


def _build_project_config(
    schema: KeypointSchema, videos: dict[str, Any], training_fraction: float
) -> dict[str, Any]:
    return {
        "Task": "rewild",
        "scorer": _SCORER,
        "date": "",
        "multianimalproject": False,
        "project_path": ".",  # DeepLabCut corrects it on opening
        "engine": "pytorch",
        "video_sets": videos,
        "bodyparts": schema.names,
        "skeleton": [[schema.names[start], schema.names[end]] for start, end in schema.skeleton],
        "skeleton_color": "black",
        "start": 0,
        "stop": 1,
        "numframes2pick": 20,
        "pcutoff": 0.6,
        "dotsize": 6,
        "alphavalue": 0.7,
        "colormap": "rainbow",
        "TrainingFraction": [training_fraction],
        "iteration": 0,
        "default_net_type": "resnet_50",
        "default_augmenter": "default",
        "snapshotindex": -1,
        "detector_snapshotindex": -1,
        "batch_size": 8,
        "cropping": False,
    }

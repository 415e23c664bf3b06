"""Exports the Ultralytics YOLO-pose format."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

from rewild.datasets.exports.symlinks import create_relative_symlink
from rewild.datasets.pose_dataset import PoseDataset


def write_export(
    output_directory: Path, splits: Mapping[str, PoseDataset], dataset_directory: Path
) -> None:
    for split, poses in splits.items():
        for subdirectory in ("images", "labels"):
            (output_directory / subdirectory / split).mkdir(parents=True)
        for sample, keypoints_px, visibility_flags in zip(
            poses.samples, poses.keypoints_px, poses.visibility_flags, strict=True
        ):
            name = Path(f"{sample.path.parent.name}.{sample.path.name}")
            create_relative_symlink(output_directory / "images" / split / name, sample.path)
            image_size, box_corner, box_size = sample.camera.size, sample.box[:2], sample.box[2:]
            # YOLO's pixel centers are at half-integer coordinates.
            points = np.column_stack(
                [np.nan_to_num((keypoints_px + 0.5) / image_size), visibility_flags]
            )
            row = [
                0,
                *(box_corner + box_size / 2) / image_size,
                *box_size / image_size,
                *points.flat,
            ]
            label_path = output_directory / "labels" / split / name.with_suffix(".txt")
            label_path.write_text(" ".join(f"{value:.7g}" for value in row) + "\n")
    schema = splits["train"].schema
    # Without a `path`, Ultralytics looks beside this file.
    description = {split: f"images/{split}" for split in splits} | {
        "names": {0: "subject"},
        "kpt_shape": [len(schema.names), 3],
        "kpt_names": {0: schema.names},
    }
    if schema.flip_pairs:  # omitting flip_idx disables flips, as unknown sides require
        description["flip_idx"] = schema.flip_indices
    (output_directory / "data.yaml").write_text(
        yaml.safe_dump(description, default_flow_style=None)
    )

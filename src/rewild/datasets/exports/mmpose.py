"""COCO files with one category, and the metainfo that MMPose needs beside them."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from pprint import pformat
from typing import Any

import numpy as np

from rewild.artifacts.paths import get_annotation_path
from rewild.datasets import coco
from rewild.datasets.exports.symlinks import create_relative_symlink
from rewild.datasets.pose_dataset import PoseDataset
from rewild.io.files import read_annotations
from rewild.keypoints.palette import SYNTHPOSE_PALETTE, get_keypoint_colors
from rewild.keypoints.schema import KeypointSchema

_OKS_SIGMA = 0.05  # COCO's values, from human annotators, range from 0.025 to 0.107


def write_export(
    output_directory: Path, splits: Mapping[str, PoseDataset], dataset_directory: Path
) -> None:
    schema = splits["train"].schema
    create_relative_symlink(output_directory / "images", dataset_directory / "images")
    for split in splits:
        source = read_annotations(get_annotation_path(dataset_directory, split))
        coco.write_coco(
            get_annotation_path(output_directory, split),
            source["info"]["description"],
            categories=[coco.build_category(1, schema.names, schema.skeleton, schema.flip_pairs)],
            images=source["images"],
            annotations=_merge_categories(source, schema),
        )
    (output_directory / "metainfo.py").write_text(
        f"dataset_info = {pformat(_build_metainfo(schema))}\n", "utf-8"
    )


def _merge_categories(source: dict[str, Any], schema: KeypointSchema) -> Iterator[dict[str, Any]]:
    """Use the raw annotations, since `PoseDataset` drops 3D points outside the image."""
    indices_by_category = {
        category["id"]: schema.find_indices(category["keypoints"])
        for category in source["categories"]
    }
    for annotation in (
        annotation for annotation in source["annotations"] if annotation["num_keypoints"]
    ):
        keypoints, points_mm = ([[0, 0, 0]] * len(schema.names) for _ in range(2))
        for source_index, target_index in enumerate(indices_by_category[annotation["category_id"]]):
            keypoints[target_index] = annotation["keypoints"][
                3 * source_index : 3 * source_index + 3
            ]
            points_mm[target_index] = annotation["keypoints_3d"][source_index]
        yield annotation | {
            "category_id": 1,
            "keypoints": [*chain(*keypoints)],
            "keypoints_3d": points_mm,
        }


def _build_metainfo(schema: KeypointSchema) -> dict[str, Any]:
    names = schema.names
    colors = np.flip(get_keypoint_colors(schema, SYNTHPOSE_PALETTE), axis=1).tolist()
    keypoints = {
        index: {"id": index, "name": name, "color": colors[index], "type": "", "swap": ""}
        for index, name in enumerate(names)
    }
    for index, partner in enumerate(schema.flip_indices):
        keypoints[index]["swap"] = names[partner] if partner != index else ""
    return {
        "dataset_name": "rewild",
        "paper_info": {},
        "keypoint_info": keypoints,
        "skeleton_info": {
            index: {"id": index, "link": (names[start], names[end]), "color": colors[end]}
            for index, (start, end) in enumerate(schema.skeleton)
        },
        "joint_weights": [1.0] * len(names),
        "sigmas": [_OKS_SIGMA] * len(names),
    }

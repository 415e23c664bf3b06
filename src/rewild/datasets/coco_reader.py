"""Reads COCO keypoint files: rewild's own and external ones."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rewild.artifacts.paths import get_annotation_path
from rewild.datasets.coco import FORMAT_VERSION
from rewild.datasets.pose_dataset import PoseDataset, PoseSample
from rewild.errors import InputError
from rewild.geometry.camera import Camera
from rewild.io.files import read_annotations
from rewild.keypoints.marker_set import IndexPairs
from rewild.keypoints.names import find_flip_pairs
from rewild.keypoints.schema import KeypointSchema

_JsonObject = dict[str, Any]


def read_split(dataset: Path, split: str) -> PoseDataset:
    return read_coco(get_annotation_path(dataset, split), dataset)


def read_coco(path: Path, image_directory: Path) -> PoseDataset:
    """Return one sample per labeled annotation. Categories are merged by keypoint name."""
    content = read_annotations(path)
    try:
        if content.get("info", {}).get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{path} is from a later rewild. Upgrade rewild to read it.")
        return _parse_dataset(content, image_directory)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(
            f"{path} is not a COCO keypoints file ({error!r}). It needs categories that name their "
            "keypoints, images, and annotations with a bbox and as many keypoints."
        ) from error


def _parse_dataset(content: _JsonObject, image_directory: Path) -> PoseDataset:
    schemas = {
        category["id"]: _parse_schema(category)
        for category in content["categories"]
        if category.get("keypoints")
    }
    if not schemas:
        raise KeyError("keypoints")
    schema = KeypointSchema.from_schemas(list(schemas.values()))
    indices_by_category = {
        category_id: schema.find_indices(category_schema.names)
        for category_id, category_schema in schemas.items()
    }
    images = {image["id"]: image for image in content["images"]}
    annotations = [
        annotation
        for annotation in content["annotations"]
        if any(annotation.get("keypoints", [])[2::3]) and not annotation.get("iscrowd")
    ]
    labels, points_mm = np.zeros((2, len(annotations), len(schema.names), 3))
    for annotation, label, point in zip(annotations, labels, points_mm, strict=True):
        indices = indices_by_category[annotation["category_id"]]
        label[indices] = np.reshape(annotation["keypoints"], (len(indices), 3))
        point[indices] = annotation.get("keypoints_3d", 0)
    keypoints_px, flags = labels[..., :2], labels[..., 2].astype(np.int8)
    keypoints_px[flags == 0] = np.nan
    points_mm[(flags == 0) | (points_mm[..., 2] <= 0)] = np.nan
    samples = [
        _parse_sample(images[annotation["image_id"]], annotation, image_directory)
        for annotation in annotations
    ]
    return PoseDataset(schema, samples, keypoints_px, flags, points_mm)


def _parse_schema(category: _JsonObject) -> KeypointSchema:
    names = [str(name) for name in category["keypoints"]]
    index_base = 0 if any(0 in link for link in category.get("skeleton", [])) else 1
    skeleton = _parse_index_pairs(category.get("skeleton", []), index_base)
    if "flip_pairs" not in category:
        return KeypointSchema(names, skeleton, find_flip_pairs(names))
    return KeypointSchema(names, skeleton, _parse_index_pairs(category["flip_pairs"], 1))


def _parse_index_pairs(pairs: list[list[float]], index_base: int) -> IndexPairs:
    return [(int(a) - index_base, int(b) - index_base) for a, b in pairs]


def _parse_sample(image: _JsonObject, annotation: _JsonObject, image_directory: Path) -> PoseSample:
    is_rewild_image = "sequence" in image and "frame" in image
    camera = _parse_camera(
        json.dumps(image.get("camera") if is_rewild_image else {}), image["width"], image["height"]
    )
    return PoseSample(
        path=image_directory / image["file_name"],
        subject=str(image.get("subject", image["file_name"])),
        frame_id=(image["sequence"], camera.name, image["frame"])
        if is_rewild_image
        else (annotation["id"],),
        box=np.array(annotation["bbox"], float).reshape(4),
        camera=camera,
    )


@cache
def _parse_camera(camera_json: str, width: int, height: int) -> Camera:
    """Without 3D labels, only the size is used."""
    fields = json.loads(camera_json) or {}
    return Camera(
        name=fields.get("name", ""),
        size=(width, height),
        matrix=np.array(fields.get("matrix", np.eye(3))),
        distortions=np.array(fields.get("distortions", np.zeros(4))),
        rotation=np.eye(3),
        translation_mm=np.zeros(3),
        fisheye=fields.get("fisheye", False),
    )

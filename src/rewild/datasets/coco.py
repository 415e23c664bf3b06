"""COCO keypoint files, written incrementally so that memory does not grow with the study."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rewild.geometry.camera import Camera
from rewild.io.atomic import write_atomically
from rewild.keypoints.marker_set import IndexPairs
from rewild.utils.arrays import BoolArray, FloatArray

FORMAT_VERSION = 1
OCCLUDED, VISIBLE = 1, 2


def write_coco(path: Path, description: str, **sections: Iterable[dict[str, Any]]) -> Counter[str]:
    """Write each section as a JSON array. Return the entry count of each."""
    counts = Counter[str]()
    info = {"description": description, "format_version": FORMAT_VERSION}
    with write_atomically(path) as temporary_path, temporary_path.open("w") as file:
        file.write(f'{{"info": {json.dumps(info)},\n"licenses": []')
        for key, entries in sections.items():
            file.write(f',\n"{key}": [')
            for entry in entries:
                file.write((",\n" if counts[key] else "\n") + json.dumps(entry, allow_nan=False))
                counts[key] += 1
            file.write("]")
        file.write("}\n")
    return counts


def build_category(
    category_id: int, names: list[str], skeleton: IndexPairs, flip_pairs: IndexPairs
) -> dict[str, Any]:
    """Return a COCO category, whose keypoint indices start at 1."""
    return {
        "id": category_id,
        "name": f"marker_set_{category_id}",
        "supercategory": "subject",
        "keypoints": names,
        "skeleton": [[start + 1, end + 1] for start, end in skeleton],
        "flip_pairs": [[start + 1, end + 1] for start, end in flip_pairs],
    }


def encode_camera(camera: Camera, floor: FloatArray) -> dict[str, Any]:
    return {
        "name": camera.name,
        "matrix": camera.matrix.tolist(),
        "distortions": camera.distortions.tolist(),
        "fisheye": camera.fisheye,
        "floor": floor.round(6).tolist(),
    }


def encode_keypoints(
    keypoints_px: FloatArray, is_visible: BoolArray, points_mm: FloatArray
) -> dict[str, Any]:
    """Encode (keypoints, 2) pixels and (keypoints, 3) points. NaN becomes 0, as in COCO."""
    flags = (np.where(is_visible, VISIBLE, OCCLUDED) * np.isfinite(keypoints_px[:, 0])).tolist()
    rows = zip(keypoints_px.round(3).tolist(), flags, strict=True)
    return {
        "keypoints": [value for xy, flag in rows for value in ((*xy, flag) if flag else (0, 0, 0))],
        "num_keypoints": sum(map(bool, flags)),
        "keypoints_3d": np.nan_to_num(points_mm).round(3).tolist(),
    }

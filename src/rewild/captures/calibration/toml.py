"""TOML calibration files of Pose2Sim and Anipose."""

import json
import tomllib
from pathlib import Path

import cv2
import numpy as np

from rewild.captures.calibration.fields import (
    CALIBRATION_HINT,
    DISTORTION_COUNTS,
    CalibrationEntry,
    CameraFields,
)
from rewild.errors import InputError
from rewild.geometry.camera import Camera
from rewild.io.atomic import write_atomically
from rewild.io.files import read_text
from rewild.utils.limits import MAX_CALIBRATION_MB

# The file states no unit. No lab has a camera 50 m away, or all cameras within 50 mm of the origin.
_MAX_TRANSLATION_M = 50


def read_toml_cameras(path: Path) -> list[CalibrationEntry]:
    try:
        content = tomllib.loads(read_text(path, MAX_CALIBRATION_MB))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a TOML calibration: {error}. {CALIBRATION_HINT}"
        ) from error
    tables = {
        key: CameraFields(path, f"[{key}]", table)
        for key, table in content.items()
        if isinstance(table, dict) and table.keys() & {"matrix", "rotation", "translation"}
    }
    distances = [np.linalg.norm(table.parse_array("translation", 3)) for table in tables.values()]
    mm_per_unit = 1000 if all(distance < _MAX_TRANSLATION_M for distance in distances) else 1
    return [
        CalibrationEntry(
            _parse_camera(key, table, mm_per_unit), mm_per_unit, alias=key, is_unit_inferred=True
        )
        for key, table in tables.items()
    ]


def write_toml_camera(path: Path, camera: Camera) -> None:
    fields = {
        "name": camera.name,
        "size": camera.size,
        "matrix": camera.matrix.tolist(),
        "distortions": camera.distortions.tolist(),
        "rotation": cv2.Rodrigues(camera.rotation)[0].ravel().tolist(),
        "translation": (camera.translation_mm / 1000).tolist(),
        "fisheye": camera.fisheye,
    }
    lines = ["[camera]", *(f"{key} = {json.dumps(value)}" for key, value in fields.items())]
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("\n".join(lines) + "\n")


def _parse_camera(key: str, table: CameraFields, mm_per_unit: float) -> Camera:
    fisheye = table.entries.get("fisheye", False)
    distortions = table.parse_array("distortions", *DISTORTION_COUNTS)
    if not isinstance(fisheye, bool) or (fisheye and len(distortions) != 4):
        raise table.make_error("needs fisheye = false, or true with 4 distortions")
    return table.build_camera(
        name=str(table.entries.get("name", key)),
        size=table.parse_array("size", 2),
        matrix=table.parse_array("matrix", 9),
        distortions=distortions,
        rotation=cv2.Rodrigues(table.parse_array("rotation", 3))[0],
        translation_mm=table.parse_array("translation", 3) * mm_per_unit,
        fisheye=fisheye,
    )

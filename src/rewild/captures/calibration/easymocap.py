"""EasyMocap's pair of files, `intri.yml` and `extri.yml`."""

import re
from pathlib import Path
from typing import Any

import cv2
import yaml

from rewild.captures.calibration.fields import (
    CALIBRATION_HINT,
    DISTORTION_COUNTS,
    CalibrationEntry,
    CameraFields,
)
from rewild.errors import InputError
from rewild.io.files import read_text
from rewild.io.input_files import get_easymocap_paths
from rewild.utils.limits import MAX_CALIBRATION_MB


def read_easymocap_cameras(path: Path) -> list[CalibrationEntry]:
    intrinsics, extrinsics = map(_read_entries, get_easymocap_paths(path))
    names = extrinsics.get("names")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return []
    return [
        _parse_camera(name, CameraFields(path, f'camera "{name}"', intrinsics | extrinsics))
        for name in names
    ]


def _read_entries(path: Path) -> dict[str, Any]:
    # OpenCV's own parser can crash on a damaged file. Only its first line is not YAML.
    text = re.sub(r"\A\s*%YAML.*", "", read_text(path, MAX_CALIBRATION_MB))
    try:
        content = yaml.load(text, yaml.BaseLoader)  # every value stays a string
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{path} is not an EasyMocap calibration: {cause}. {CALIBRATION_HINT}"
        ) from error
    entries = content if isinstance(content, dict) else {}
    return {key: _flatten_entry(value) for key, value in entries.items()}


def _flatten_entry(value: Any) -> Any:
    """Accept a string or a list of strings. Nested YAML aliases could expand without bound."""
    if isinstance(value, dict):
        value = value.get("data")
    return value if all(isinstance(item, str) for item in value or [None]) else None


def _parse_camera(name: str, fields: CameraFields) -> CalibrationEntry:
    matrix = fields.parse_array(f"K_{name}", 9)
    size_keys = f"W_{name}", f"H_{name}"
    has_size = (
        all(key in fields.entries for key in size_keys)
        and (fields.parse_scalars(*size_keys) > 0).all()
    )
    camera = fields.build_camera(
        name=name,
        size=fields.parse_scalars(*size_keys) if has_size else 2 * matrix[[2, 5]],
        matrix=matrix,
        distortions=fields.parse_array(f"dist_{name}", *DISTORTION_COUNTS),
        rotation=(
            cv2.Rodrigues(fields.parse_array(f"R_{name}", 3))[0]
            if f"R_{name}" in fields.entries
            else fields.parse_array(f"Rot_{name}", 9)
        ),
        translation_mm=1000 * fields.parse_array(f"T_{name}", 3),
    )
    return CalibrationEntry(camera, mm_per_unit=1000, is_size_inferred=not has_size)

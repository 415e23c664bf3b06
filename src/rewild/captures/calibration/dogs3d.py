"""The camera files of the 3DDogs-Lab release, whose markers are in camera space."""

import json
from pathlib import Path

import numpy as np

from rewild.captures.calibration.fields import (
    CALIBRATION_HINT,
    CalibrationEntry,
    CameraFields,
    make_intrinsic_matrix,
)
from rewild.errors import InputError
from rewild.io.files import read_text
from rewild.utils.limits import MAX_CALIBRATION_MB


def read_3ddogs_cameras(path: Path) -> list[CalibrationEntry]:
    try:
        content = json.loads(read_text(path, MAX_CALIBRATION_MB))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a JSON calibration: {error}. {CALIBRATION_HINT}"
        ) from error
    if not isinstance(content, dict) or not isinstance(content.get("camera"), dict):
        return []
    fields = CameraFields(path, '"camera"', content["camera"])
    camera = fields.build_camera(
        name=path.stem.removeprefix("cam-"),
        size=fields.parse_scalars("width", "height"),
        matrix=make_intrinsic_matrix(*fields.parse_scalars("fx", "fy", "cx", "cy")),
        distortions=np.zeros(4),  # the release's frames are undistorted
        rotation=np.eye(3),
        translation_mm=np.zeros(3),
    )
    return [CalibrationEntry(camera, mm_per_unit=1000, alias=path.stem)]

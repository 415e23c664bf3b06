"""Field parsing and validation that all calibration formats share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import warn
from xml.etree import ElementTree

import numpy as np

from rewild.errors import InputError, InputWarning
from rewild.geometry.camera import Camera
from rewild.io.files import read_bytes
from rewild.utils.arrays import FloatArray
from rewild.utils.limits import MAX_CALIBRATION_MB

CALIBRATION_HINT = "Export the calibration again, or correct the file."
DISTORTION_COUNTS = (4, 5, 8, 12, 14)
_MAX_MAGNITUDE = 1e12
_MAX_SIDE_PX = 32_768


@dataclass(frozen=True)
class CalibrationEntry:
    camera: Camera
    mm_per_unit: float  # the factor applied to the file's translation
    alias: str = ""  # an alternative name that selects this camera
    is_unit_inferred: bool = False
    is_size_inferred: bool = False


@dataclass(frozen=True)
class CameraFields:
    """One camera's entries in a file."""

    path: Path
    title: str
    entries: Mapping[str, Any]

    def make_error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {self.title} {cause}. {CALIBRATION_HINT}")

    def parse_array(self, key: str, *allowed_counts: int) -> FloatArray:
        entry = self.entries.get(key, [])
        try:
            numbers = np.array(entry.split() if isinstance(entry, str) else entry, float).ravel()
        except (TypeError, ValueError, OverflowError):
            numbers = np.array([])
        if len(numbers) not in allowed_counts or not (np.abs(numbers) < _MAX_MAGNITUDE).all():
            expected = (
                "a number"
                if allowed_counts == (1,)
                else " or ".join(map(str, allowed_counts)) + " numbers"
            )
            raise self.make_error(f'needs "{key}" with {expected}')
        return numbers

    def parse_scalars(self, *keys: str) -> FloatArray:
        return np.concatenate([self.parse_array(key, 1) for key in keys])

    def build_camera(
        self,
        name: str,
        size: FloatArray,
        matrix: FloatArray,
        distortions: FloatArray,
        rotation: FloatArray,
        translation_mm: FloatArray,
        fisheye: bool = False,
    ) -> Camera:
        matrix, rotation = matrix.reshape(3, 3), rotation.reshape(3, 3)
        if min(matrix[0, 0], matrix[1, 1]) <= 0 or not np.allclose(matrix[2], [0, 0, 1]):
            raise self.make_error("has a matrix that is not [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-4 or np.linalg.det(rotation) < 0:
            raise self.make_error("has an orientation that is not a rotation")
        width, height = self.validate_size(size)
        return Camera(name, (width, height), matrix, distortions, rotation, translation_mm, fisheye)

    def validate_size(self, size: FloatArray) -> list[int]:
        if not ((size >= 1) & (size <= _MAX_SIDE_PX)).all():
            raise self.make_error(f"has an invalid image size of {size[0]:g}x{size[1]:g} pixels")
        return np.round(size).astype(int).tolist()


def build_valid_cameras(
    build: Callable[[CameraFields], CalibrationEntry], cameras: Iterable[CameraFields]
) -> list[CalibrationEntry]:
    """Skip invalid cameras with a warning, since a system lists dozens. Raise if none is valid."""
    entries, errors = [], []
    for fields in cameras:
        try:
            entries.append(build(fields))
        except InputError as error:
            errors.append(error)
    if errors and not entries:
        raise errors[0]
    for camera_error in errors:
        message = f"{camera_error} Until then, only its other cameras can be used."
        warn(message, InputWarning, stacklevel=5)
    return entries


def make_intrinsic_matrix(fx: float, fy: float, cx: float, cy: float) -> FloatArray:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path, MAX_CALIBRATION_MB))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{path} is not an XML calibration: {error}. {CALIBRATION_HINT}"
        ) from error

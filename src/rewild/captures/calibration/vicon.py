"""Vicon XCP calibration files."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from rewild.captures.calibration.fields import (
    CalibrationEntry,
    CameraFields,
    build_valid_cameras,
    make_intrinsic_matrix,
    read_xml,
)
from rewild.utils.arrays import FloatArray

_MAX_FIT_ERROR_PX = 0.08
# The best denominator of the linear fit often has a pole inside the image. These have none.
_POLE_FREE_DENOMINATORS = np.array(
    [*product((0, 0.5, 1, 2, 3, 5, 7, 10, 14), (0, 1, 2, 3, 5), (0, -0.5, -1, 1))]
)


def read_vicon_cameras(path: Path) -> list[CalibrationEntry]:
    """Cameras without a KeyFrame element are uncalibrated and are skipped."""
    cameras = (
        CameraFields(path, f"camera {camera.get('DEVICEID')}", camera.attrib | key.attrib)
        for camera in read_xml(path).iter("Camera")
        if (key := camera.find("KeyFrames/KeyFrame")) is not None
    )
    return build_valid_cameras(_parse_camera, cameras)


def _parse_camera(fields: CameraFields) -> CalibrationEntry:
    size = np.array(fields.validate_size(fields.parse_array("SENSOR_SIZE", 2)))
    principal_point = fields.parse_array("PRINCIPAL_POINT", 2)
    focal_px, aspect_ratio = fields.parse_scalars("FOCAL_LENGTH", "PIXEL_ASPECT_RATIO")
    *axis, cosine = quaternion = fields.parse_array("ORIENTATION", 4)
    if min(focal_px, aspect_ratio) < 1e-3 or abs(np.linalg.norm(quaternion) - 1) > 1e-4:
        raise fields.make_error("has an impossible FOCAL_LENGTH, PIXEL_ASPECT_RATIO or ORIENTATION")
    half_angle = np.arctan2(sine := np.linalg.norm(axis), cosine)
    rotation = cv2.Rodrigues(np.multiply(axis, 2 * half_angle / max(float(sine), 1e-300)))[0]
    corner_radius_px = np.hypot(
        *(np.maximum(principal_point, size - principal_point) * [1, aspect_ratio])
    )
    coefficients = _parse_radial_coefficients(fields, principal_point)
    distortions, max_valid_tangent = _fit_rational_distortion(
        fields, coefficients, focal_px, corner_radius_px
    )
    camera = fields.build_camera(
        name=fields.entries.get("DEVICEID", ""),
        size=size,
        matrix=make_intrinsic_matrix(focal_px, focal_px / aspect_ratio, *principal_point),
        distortions=distortions,
        rotation=rotation,
        translation_mm=-rotation @ fields.parse_array("POSITION", 3),
    )
    return CalibrationEntry(replace(camera, max_valid_tangent=max_valid_tangent), mm_per_unit=1)


def _parse_radial_coefficients(fields: CameraFields, principal_point: FloatArray) -> FloatArray:
    """Return k in: undistorted = distorted (1 + k1 r² + k2 r⁴ + k3 r⁶).

    Both are relative to the principal point, and r is the distorted radius in pixels.
    """
    key = "VICON_RADIAL2"
    if key not in fields.entries:
        return fields.parse_array("VICON_RADIAL", 2)
    model, _, coefficients = fields.entries[key].strip().partition(" ")
    numbers = CameraFields(fields.path, fields.title, {key: coefficients}).parse_array(key, 5)
    if model != "Vicon3Parameter" or np.abs(numbers[:2] - principal_point).max() > 0.1:
        raise fields.make_error("has a lens other than Vicon3Parameter about the principal point")
    return numbers[2:]


def _fit_rational_distortion(
    fields: CameraFields, coefficients: FloatArray, focal_px: float, corner_radius_px: float
) -> tuple[FloatArray, float]:
    """Fit OpenCV's rational model. Return its 8 coefficients and the maximum valid tangent.

    The fit extends to the image corner, unless Vicon's polynomial diverges there because the
    calibration wand did not cover it.
    """
    for radius_fraction in np.arange(1, 0.4, -0.05):
        distorted = np.linspace(0, radius_fraction * corner_radius_px / focal_px, 100)[1:]
        undistorted = distorted * np.polyval([*coefficients[::-1], 1], (distorted * focal_px) ** 2)
        if not ((np.diff(undistorted, prepend=0) > 0).all() and undistorted[-1] < 20):
            continue
        # distorted (1 + denominator · powers) = undistorted (1 + numerator · powers)
        # is linear in the six coefficients.
        powers = undistorted[:, None] ** [2, 4, 6]
        system = np.hstack([undistorted[:, None] * powers, -distorted[:, None] * powers])
        denominators = np.vstack(
            [np.linalg.lstsq(system, distorted - undistorted)[0][3:], _POLE_FREE_DENOMINATORS]
        )
        denominators = denominators[(denominators @ powers.T).min(axis=1) > -0.9]
        scaled = (undistorted / (1 + denominators @ powers.T))[..., None]
        numerators = np.linalg.pinv(scaled * powers) @ (distorted[:, None] - scaled)
        errors = np.abs(scaled * (1 + powers @ numerators) - distorted[:, None]).max(axis=(1, 2))
        if errors.min() * focal_px < _MAX_FIT_ERROR_PX:
            k1, k2, k3 = numerators[errors.argmin(), :, 0]
            return np.array([k1, k2, 0, 0, k3, *denominators[errors.argmin()]]), float(
                undistorted[-1]
            )
    raise fields.make_error("has a lens distortion that OpenCV's model cannot fit")

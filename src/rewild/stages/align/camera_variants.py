"""Variants of a camera for a resized, cropped or rotated image, or for other world axes."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rewild.geometry.camera import Camera
from rewild.geometry.floor import get_axis_name
from rewild.utils.arrays import FloatArray, Size

_ROTATE_90 = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])  # rotates the image counterclockwise
_ASPECT_RATIO_TOLERANCE = 0.004  # covers rounding a resized image to even dimensions


class CameraVariant(NamedTuple):
    camera: Camera
    correction: str  # how it differs from the calibration; empty if it does not


def list_resized_cameras(
    camera: Camera, size: Size, is_size_inferred: bool = False
) -> list[CameraVariant]:
    """Return each variant that could have produced a video of `size`, the simplest first."""
    if is_size_inferred:
        ratio = max(size) / max(camera.size)
        scale = 1.0 if abs(ratio - 1) < 0.2 else float(Fraction(ratio).limit_denominator(3) or 1)
        return [_resize_camera(camera, size, np.full(2, scale), np.zeros(2), "resized")]
    variants = []
    for rotation_count in range(4):
        rotated = _rotate_image_plane(camera, rotation_count)
        scales = np.divide(size, rotated.size)
        prefix = f"rotated by {90 * rotation_count}° and " if rotation_count else ""
        if has_same_aspect_ratio(rotated.size, size):
            variants.append(_resize_camera(rotated, size, scales, np.zeros(2), prefix + "resized"))
        elif rotation_count == 0:
            for scale in dict.fromkeys([1, scales.max(), scales.min()]):
                shift_px = (size - scale * np.array(camera.size)) / 2
                variants.append(
                    _resize_camera(camera, size, np.full(2, scale), shift_px, "cropped or padded")
                )
            variants.append(_resize_camera(camera, size, scales, np.zeros(2), "stretched"))
    return variants


def has_same_aspect_ratio(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < _ASPECT_RATIO_TOLERANCE


def iter_axis_conventions(camera: Camera) -> Iterator[CameraVariant]:
    """Yield the variants for Y-up markers with a Z-up calibration, and the reverse."""
    y_up_to_z_up = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    for rotation_count in range(4):
        change_of_basis = np.linalg.matrix_power(_ROTATE_90, rotation_count) @ y_up_to_z_up
        for axes in change_of_basis, change_of_basis.T:
            axis_names = ", ".join(get_axis_name(row).upper() for row in axes)
            yield CameraVariant(
                replace(camera, rotation=camera.rotation @ axes),
                f"the calibration's X, Y, Z are the markers' {axis_names}",
            )


def _resize_camera(
    camera: Camera, size: Size, scales: FloatArray, shift_px: FloatArray, operation: str
) -> CameraVariant:
    matrix = camera.matrix.copy()
    matrix[:2] *= scales[:, None]
    matrix[:2, 2] += (scales - 1) / 2 + shift_px  # scaling is about the image corner, at -0.5
    if (scales == 1).all() and not shift_px.any():
        operation = operation.removesuffix("resized").removesuffix(" and ")
    correction = "the calibration of {}x{} is {} to {}x{}".format(*camera.size, operation, *size)
    return CameraVariant(replace(camera, size=size, matrix=matrix), correction if operation else "")


def _rotate_image_plane(camera: Camera, rotation_count: int) -> Camera:
    """Return the camera whose image is rotated counterclockwise by `rotation_count` x 90°."""
    for _ in range(rotation_count):
        (fx, _, cx), (_, fy, cy), _ = camera.matrix
        distortions = camera.distortions.copy()
        if not camera.fisheye:
            distortions[2:4] = -distortions[3], distortions[2]  # tangential
            if len(distortions) > 8:  # thin prism
                distortions[8:12] = np.append(distortions[10:12], -distortions[8:10])
        camera = replace(
            camera,
            size=camera.size[::-1],
            matrix=np.array([[fy, 0, cy], [0, fx, camera.size[0] - 1 - cx], [0, 0, 1]]),
            distortions=distortions,
            rotation=_ROTATE_90 @ camera.rotation,
            translation_mm=_ROTATE_90 @ camera.translation_mm,
        )
    return camera

"""Qualisys QCA calibration files."""

from pathlib import Path

import numpy as np

from rewild.captures.calibration.fields import (
    CalibrationEntry,
    CameraFields,
    build_valid_cameras,
    make_intrinsic_matrix,
    read_xml,
)

_SUBPIXELS_PER_PIXEL = 64
_DISTORTION_KEYS = (
    "radialDistortion1",
    "radialDistortion2",
    "tangentalDistortion1",  # as Qualisys spells it
    "tangentalDistortion2",
    "radialDistortion3",
)


def read_qualisys_cameras(path: Path) -> list[CalibrationEntry]:
    cameras = []
    for element in read_xml(path).iter("camera"):
        attributes_by_tag = {child.tag: child.attrib for child in element}
        if "transform" in attributes_by_tag and element.get("active") != "0":
            entries = (
                attributes_by_tag.get("fov_video", {})
                | attributes_by_tag.get("intrinsic", {})
                | attributes_by_tag["transform"]
            )
            cameras.append(
                CameraFields(path, f"camera {element.get('serial')}", element.attrib | entries)
            )
    return build_valid_cameras(_parse_camera, cameras)


def _parse_camera(fields: CameraFields) -> CalibrationEntry:
    top_left = fields.parse_scalars("left", "top")
    bottom_right = fields.parse_scalars("right", "bottom")
    focal_px = fields.parse_scalars("focalLengthU", "focalLengthV") / _SUBPIXELS_PER_PIXEL
    principal_point = (
        fields.parse_scalars("centerPointU", "centerPointV") / _SUBPIXELS_PER_PIXEL - top_left
    )
    # Qualisys's camera has y up and looks along -z.
    stored_rotation = fields.parse_scalars(
        *(f"r{row}{column}" for row in "123" for column in "123")
    )
    rotation = np.diag([1, -1, -1]) @ stored_rotation.reshape(3, 3)
    camera = fields.build_camera(
        name=fields.entries.get("serial", ""),
        size=bottom_right - top_left + 1,
        matrix=make_intrinsic_matrix(*focal_px, *principal_point),
        distortions=fields.parse_scalars(*_DISTORTION_KEYS),
        rotation=rotation,
        translation_mm=-rotation @ fields.parse_scalars("x", "y", "z"),
    )
    return CalibrationEntry(camera, mm_per_unit=1)

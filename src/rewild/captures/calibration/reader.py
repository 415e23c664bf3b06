"""Reads the cameras of a calibration file in any supported format."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from rewild.captures.calibration import dogs3d, easymocap, opencap, qualisys, toml, vicon
from rewild.captures.calibration.fields import CALIBRATION_HINT, CalibrationEntry
from rewild.errors import InputError, format_quoted
from rewild.geometry.camera import Camera
from rewild.geometry.units import MM_PER_UNIT

CALIBRATION_READERS = {
    ".toml": toml.read_toml_cameras,
    ".xcp": vicon.read_vicon_cameras,
    ".qca": qualisys.read_qualisys_cameras,
    ".txt": qualisys.read_qualisys_cameras,
    ".yml": easymocap.read_easymocap_cameras,
    ".yaml": easymocap.read_easymocap_cameras,
    ".pickle": opencap.read_opencap_cameras,
    ".pkl": opencap.read_opencap_cameras,
    ".json": dogs3d.read_3ddogs_cameras,
}


def read_camera(
    path: str | PathLike[str], name: str | None = None, unit: str | None = None
) -> Camera:
    """Read the intrinsics and extrinsics of one camera.

    `path` is a Pose2Sim or Anipose TOML, Vicon XCP, Qualisys QCA, EasyMocap YAML, OpenCap pickle or
    3DDogs JSON file. `name` may be omitted if it has one camera. `unit` ("mm", "cm" or "m")
    overrides the format's default unit of the translations.

    The result follows OpenCV's conventions: `size` is (width, height) and `matrix` is (3, 3), in
    pixels; `rotation` (3, 3) and `translation_mm` (3,) map world to camera coordinates.
    `project` maps world points (..., 3) in mm to pixels (..., 2).
    Raises `InputError` if the file is unreadable or `name` does not select exactly one camera.
    """
    return select_camera(Path(path), read_cameras(Path(path), unit), name).camera


def read_cameras(path: Path, unit: str | None = None) -> list[CalibrationEntry]:
    if unit and unit not in MM_PER_UNIT:
        raise InputError(f'Unknown unit "{unit}" for {path}. Use {format_quoted(MM_PER_UNIT)}.')
    if path.suffix.lower() not in CALIBRATION_READERS:
        raise InputError(
            f"{path} is not a supported calibration format. Specify a .toml, .xcp, .qca.txt or "
            ".pickle file, or EasyMocap's extri.yml."
        )
    cameras = CALIBRATION_READERS[path.suffix.lower()](path)
    if not cameras:
        raise InputError(f"{path} holds no camera. {CALIBRATION_HINT}")
    return [with_unit(entry, unit) for entry in cameras] if unit else cameras


def with_unit(entry: CalibrationEntry, unit: str) -> CalibrationEntry:
    translation_mm = entry.camera.translation_mm * (MM_PER_UNIT[unit] / entry.mm_per_unit)
    camera = replace(entry.camera, translation_mm=translation_mm)
    return replace(entry, camera=camera, mm_per_unit=MM_PER_UNIT[unit], is_unit_inferred=False)


def select_camera(
    path: Path, cameras: list[CalibrationEntry], name: str | None
) -> CalibrationEntry:
    matches = (
        [entry for entry in cameras if name in (None, entry.camera.name)]
        or [entry for entry in cameras if name == entry.alias]
        or [
            entry
            for entry in cameras
            if _normalize_camera_name(name) == _normalize_camera_name(entry.camera.name)
        ]
    )
    if len(matches) == 1:
        return matches[0]
    cause = "several cameras" if matches else f'no camera named "{name}"'
    raise InputError(
        f"{path} has {cause}. Put one of {format_quoted(list_camera_names(cameras))} in the camera "
        "column."
    )


def list_camera_names(cameras: list[CalibrationEntry]) -> list[str]:
    """Return the name that selects each camera: its alias if the names are not unique."""
    names = [entry.camera.name for entry in cameras]
    if len(set(names)) == len(names):
        return names
    return [entry.alias or entry.camera.name for entry in cameras]


def _normalize_camera_name(name: str | None) -> str:
    """Ignore case and leading zeros, since a spreadsheet converts the name 01 to 1."""
    return (name or "").casefold().lstrip("0")

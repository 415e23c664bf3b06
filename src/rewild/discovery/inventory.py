"""Lists the videos, marker files and calibrations below a directory."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from warnings import catch_warnings

from rewild.artifacts.paths import DATASETS
from rewild.captures.calibration.fields import CalibrationEntry
from rewild.captures.calibration.reader import CALIBRATION_READERS, read_cameras
from rewild.errors import InputError
from rewild.io.image_files import is_image_file
from rewild.io.input_files import get_easymocap_paths

_VIDEO_SUFFIX = re.compile(r"\.(mp4|m4v|mov|avi|mkv|webm|m?ts|m2ts|mpe?g|wmv|mxf|cine|h264)")
_MIN_FRAME_COUNT = 3
_CALIBRATION_ENDINGS = (".xcp", ".qca", ".qca.txt", "extri.yml")
_OUTPUT_DIRECTORIES = (
    "work",
    "check",
    "review",
    "audit",
    "preview",
    "exports",
    "kinematics",
    "simulated",
    "kept",
)


@dataclass
class FileInventory:
    """Paths are relative to `root`."""

    root: Path
    videos: list[Path] = field(default_factory=list)
    marker_files: list[Path] = field(default_factory=list)
    calibrations: dict[Path, list[CalibrationEntry]] = field(default_factory=dict)
    text_files: list[Path] = field(default_factory=list)
    read_errors: list[str] = field(default_factory=list)
    skipped_directories: list[Path] = field(default_factory=list)  # written by the workflow


def scan_directory(root: Path) -> FileInventory:
    if not root.is_dir():
        raise InputError(f"{root} is not a directory. Specify the one that contains your trials.")
    inventory, visited = FileInventory(root), set()
    for current, subdirectories, file_names in os.walk(root, followlinks=True):
        resolved = Path(current).resolve()
        if resolved in visited:  # a symlink cycle
            subdirectories.clear()
            continue
        visited.add(resolved)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        directory = Path(current).relative_to(root)
        generated = [name for name in subdirectories if _is_generated(Path(current, name))]
        inventory.skipped_directories += [directory / name for name in generated]
        subdirectories[:] = [name for name in subdirectories if name not in generated]
        if sum(map(is_image_file, file_names)) >= _MIN_FRAME_COUNT:
            inventory.videos.append(directory)
        for name in sorted(file_names):
            if not name.startswith("."):
                _classify_file(inventory, directory / name)
    # A TRC is usually an export of the C3D of the same name.
    stems = {
        path.with_suffix("") for path in inventory.marker_files if path.suffix.lower() == ".c3d"
    }
    inventory.marker_files = [
        path
        for path in inventory.marker_files
        if path.suffix.lower() == ".c3d" or path.with_suffix("") not in stems
    ]
    return inventory


def _is_generated(directory: Path) -> bool:
    """With `results: .`, captures are beside the outputs, or even inside a directory `lab`."""
    if directory.name == "images" and directory.parent.name in DATASETS:
        return _is_results_directory(directory.parent.parent)
    return directory.name in _OUTPUT_DIRECTORIES and _is_results_directory(directory.parent)


def _is_results_directory(directory: Path) -> bool:
    return (directory / "logs/started").is_file() or any(
        (directory / ".jobs").glob("work/**/*.job")
    )


def _classify_file(inventory: FileInventory, path: Path) -> None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if _VIDEO_SUFFIX.fullmatch(suffix):
        inventory.videos.append(path)
    elif suffix in (".c3d", ".trc"):
        inventory.marker_files.append(path)
    elif suffix == ".txt" and not name.endswith(".qca.txt"):
        inventory.text_files.append(path)
    elif suffix == ".json" and not name.startswith("cam"):
        return  # pose estimators write one per frame
    elif suffix in CALIBRATION_READERS and path == get_easymocap_paths(path)[1]:
        try:
            with catch_warnings(action="ignore"):
                inventory.calibrations[path] = read_cameras(inventory.root / path)
        except InputError as error:
            if name.endswith(_CALIBRATION_ENDINGS) or "calib" in name or "cam" in name:
                inventory.read_errors.append(str(error))

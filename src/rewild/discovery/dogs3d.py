"""The layout of the 3DDogs-Lab release, as inferred from public loaders."""

import re
from collections.abc import Iterable
from pathlib import Path

from rewild.artifacts.paths import SPLITS
from rewild.discovery.inventory import FileInventory
from rewild.discovery.pairing import PairedCapture
from rewild.io.files import read_text
from rewild.utils.limits import MAX_CALIBRATION_MB

_PASS_PATTERN = re.compile(r"(?<![a-z])d(\d+)_t(\d+)_?([ab]?)(?![a-z0-9])")


def pair_3ddogs_release(inventory: FileInventory) -> tuple[list[PairedCapture], list[str]]:
    """Remove the release's image directories from `inventory`. Return their rows and warnings.

    The extrinsics are unknown, so each camera is paired with the markers in its camera space.
    """
    marker_files = _index_by_pass(
        path for path in inventory.text_files if "cam_local" in path.parts
    )
    calibrations = _index_by_pass(
        path for path in inventory.calibrations if path.name.startswith("cam-")
    )
    image_directories = _index_by_pass(
        path for path in inventory.videos if path.parent.name == "Images"
    )
    if not marker_files and not calibrations:
        return [], []
    inventory.videos = sorted(set(inventory.videos) - set(image_directories.values()))
    splits = {
        int(dog_id): path.stem
        for path in inventory.text_files
        if path.parent.name == "TrainingInfo" and path.stem in SPLITS
        for dog_id in re.findall(r"[0-9]+", read_text(inventory.root / path, MAX_CALIBRATION_MB))
    }
    rows, warnings = [], []
    for (dog_id, trial, side, camera), video in image_directories.items():
        markers = marker_files.get((dog_id, trial, side, camera))
        calibration = calibrations.get((dog_id, trial, "", camera))
        if markers and calibration:
            sequence, split = f"d{dog_id}_t{trial}{side}", splits.get(dog_id, "")
            rows.append(
                PairedCapture(sequence, f"d{dog_id}", video, markers, calibration, camera, split)
            )
        elif camera != "122":  # the depth stream
            missing_file = f"cam-{camera}.json" if markers else f"{camera}.txt under cam_local"
            warnings.append(f"{video}: no {missing_file} goes with it.")
    return rows, warnings


def _index_by_pass(paths: Iterable[Path]) -> dict[tuple[int, int, str, str], Path]:
    """Index `paths` by dog, trial, pass and camera."""
    return {
        (int(match[1]), int(match[2]), match[3], path.stem.removeprefix("cam-")): path
        for path in paths
        if (match := _PASS_PATTERN.search(path.as_posix()))
    }

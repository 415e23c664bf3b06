"""Checks the readers against real files with reference values, and times them on a 100 MB C3D."""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import c3d
import numpy as np

from rewild import read_camera, read_markers
from rewild.captures.mocap.c3d_file import write_c3d


def measure_marker_error_mm(path: Path, reference: dict) -> float:
    markers = read_markers(path)
    assert len(markers.positions) == reference["frames"], path
    assert abs(markers.rate - reference["rate"]) < 1e-3, path
    assert not set(reference["not_markers"]) & set(markers.names), path
    actual = [
        markers.positions[sample["index"], markers.names.index(sample["name"])]
        for sample in reference["samples"]
    ]
    expected = [sample["mm"] or [np.nan] * 3 for sample in reference["samples"]]
    assert (np.isnan(actual) == np.isnan(expected)).all(), path
    return np.nanmax(np.abs(np.subtract(actual, expected)))


def measure_camera_error_px(path: Path, reference: dict) -> float:
    camera = read_camera(path, reference["camera"])
    assert list(camera.size) == reference["size"], path
    return np.abs(camera.project(reference["points_mm"]) - reference["pixels"]).max()


def time_large_c3d() -> None:
    import ezc3d

    def read_with_c3d(path: Path) -> None:
        with path.open("rb") as file:
            np.array([points for _, points, _ in c3d.Reader(file).read_frames()])

    readers = {
        "rewild": read_markers,
        "c3d": read_with_c3d,
        "ezc3d": lambda file: ezc3d.c3d(str(file)),
    }
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "large.c3d")
        positions = np.random.default_rng(0).uniform(1, 2000, (31_250, 200, 3))
        write_c3d(path, [f"m{index}" for index in range(200)], 200, positions)
        for name, read in readers.items():
            start = time.perf_counter()
            read(path)
            print(
                f"{name}: {path.stat().st_size / 1e6:.0f} MB in {time.perf_counter() - start:.2f} s"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", type=Path, help="the directory with c3d, trc and calibration")
    parser.add_argument("--speed", action="store_true", help="needs `pip install ezc3d`")
    arguments = parser.parse_args()
    checks = {
        "c3d": measure_marker_error_mm,
        "trc": measure_marker_error_mm,
        "calibration": measure_camera_error_px,
    }
    for format_name, measure_error in checks.items():
        directory = arguments.formats / format_name
        references = json.loads((directory / "expected.json").read_text())
        errors = [
            measure_error(directory / reference["file"], reference) for reference in references
        ]
        unit = "px" if format_name == "calibration" else "mm"
        print(f"{format_name}: {len(errors)} references, maximum error {np.max(errors):.4f} {unit}")
    if arguments.speed:
        with warnings.catch_warnings(action="ignore"):
            time_large_c3d()


if __name__ == "__main__":
    main()

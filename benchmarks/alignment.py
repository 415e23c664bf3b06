"""Perturbs the clocks and cameras of captures with ground truth, and scores the alignment."""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import av
import cv2
import numpy as np
from clips import build_row, write_looped_capture
from runs import run_workflow

from rewild import read_camera, read_markers
from rewild.artifacts.labels import FrameLabels
from rewild.captures.calibration.toml import write_toml_camera
from rewild.captures.capture import read_capture
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.errors import InputError
from rewild.io.tables import write_csv
from rewild.io.video import create_frame_reader
from rewild.stages.align import AlignParameters, align_capture
from rewild.stages.project.projection import project_markers
from rewild.stages.project.settings import ProjectParameters

LEADS_S = (0, 0.37, 1.13, 2.0, -0.21, -0.5)  # prepended motion; negative trims the start


def compute_labels(video: Path, markers: Path, calibration: Path) -> FrameLabels:
    """Use the default parameters, with no offset specified."""
    capture = read_capture(video, markers, calibration, None, None)
    trial = align_capture(capture, AlignParameters())
    return project_markers(create_frame_reader(video), trial, ProjectParameters())


def write_perturbed_capture(
    capture: Path, work_directory: Path, lead_s: float, rotation_deg: np.ndarray
) -> tuple[Path, ...]:
    markers = read_markers(capture / "markers.c3d")
    lead_count = round(lead_s * markers.rate)
    # The same subject on the same path at another speed is the hardest distractor.
    distractor = markers.positions[
        (len(markers.positions) // 3 + 0.8 * np.arange(lead_count)).astype(int)
        % len(markers.positions)
    ]
    positions = np.concatenate([distractor, markers.positions[max(-lead_count, 0) :]])
    write_c3d(work_directory / "markers.c3d", markers.names, markers.rate, positions)
    camera = read_camera(capture / "calibration.toml")
    rotation = cv2.Rodrigues(np.radians(rotation_deg))[0]
    rotated_camera = replace(
        camera, rotation=rotation @ camera.rotation, translation_mm=rotation @ camera.translation_mm
    )
    write_toml_camera(work_directory / "calibration.toml", rotated_camera)
    return (
        capture / "video.mp4",
        work_directory / "markers.c3d",
        work_directory / "calibration.toml",
    )


def score_synthetic_markers(captures: list[Path], work_directory: Path) -> None:
    rng = np.random.default_rng(0)
    for degrees in 0, 0.5:
        errors_px, labeled_fractions = [], []
        for capture in captures:
            truth = np.load(capture / "truth/truth.npz")
            for lead_s in LEADS_S:
                axis = rng.normal(size=3)
                labels = compute_labels(
                    *write_perturbed_capture(
                        capture, work_directory, lead_s, degrees * axis / np.linalg.norm(axis)
                    )
                )
                order = [labels.names.index(name) for name in truth["names"]]
                distances_px = np.linalg.norm(
                    labels.keypoints_px[:, order] - truth["xy"][labels.frame_indices], axis=2
                )
                distances_px = distances_px[truth["in_frame"][labels.frame_indices]]
                errors_px.append(np.nanmean(distances_px))
                labeled_fractions.append(np.isfinite(distances_px).mean())
        print(
            f"Rotated by {degrees}°, {len(errors_px)} cases: "
            f"label_px mean {np.mean(errors_px):.2f}, "
            f"worst {max(errors_px):.2f}; labeled at least {min(labeled_fractions):.3f}"
        )
    refusal_count = 0
    for capture, other_capture in (swaps := list(permutations(captures, 2))):
        try:
            compute_labels(
                capture / "video.mp4", other_capture / "markers.c3d", capture / "calibration.toml"
            )
        except InputError:
            refusal_count += 1
    print(f"With another capture's markers: {refusal_count} of {len(swaps)} refused")


def score_real_markers(capture: Path, work_directory: Path) -> None:
    labels = compute_labels(*write_perturbed_capture(capture, work_directory, 0.7, np.zeros(3)))
    keypoints_by_frame = dict(zip(labels.frame_indices.tolist(), labels.keypoints_px, strict=True))
    annotations = json.loads((capture / "blobs.json").read_text())["frames"]
    errors_px = [
        np.linalg.norm(keypoints_by_frame[int(frame_index)][labels.names.index(name)] - center)
        for frame_index, centers in annotations.items()
        for name, center in centers.items()
    ]
    median_px, percentile_95_px = np.percentile(errors_px, [50, 95])
    print(f"Real: median {median_px:.2f} px, 95th percentile {percentile_95_px:.2f} px")


def measure_check_time(capture: Path, work_directory: Path, frame_count: int = 6000) -> None:
    clip = write_looped_capture(capture, frame_count, work_directory)
    write_csv(work_directory / "captures.csv", [build_row("clip", clip)])
    start = time.perf_counter()
    with av.open(clip / "video.mp4") as video:
        for _ in video.decode(video=0):
            pass
    decode_s = time.perf_counter() - start
    check_s = run_workflow(work_directory, "check", captures="captures.csv").seconds
    print(f"check on {frame_count} frames: {check_s:.1f} s, {check_s / decode_s:.1f} plain decodes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory with painted and real")
    parser.add_argument("--speed", action="store_true", help="time `check` instead")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as work_directory:
        if arguments.speed:
            measure_check_time(data / "painted/walkway_camel", Path(work_directory))
        else:
            score_synthetic_markers(
                sorted(path.parent for path in data.glob("painted/*/truth")), Path(work_directory)
            )
            score_real_markers(data / "real/squat", Path(work_directory))


if __name__ == "__main__":
    main()

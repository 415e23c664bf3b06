"""Times the user's commands from a cold start, against one pass of SAM ViT-B in the same run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clips import build_row, write_looped_capture
from runs import iter_labeled_images, read_stage_seconds, run_workflow

from rewild.io.images import write_frames
from rewild.io.tables import write_csv
from rewild.io.video import read_all_frames, read_video_metadata
from rewild.simulator.capture import write_capture

STAGES = ("align", "project", "inpaint", "segment", "matte", "background", "composite")
PARTS = ("walks", "cores", "clip", "others")
Rows = list[dict[str, str]]


def measure_study(
    title: str, directory: Path, rows: Rows, baseline_s: float, cores: int = 8
) -> float:
    """Run `wild_dataset` on `rows`, and return the seconds per frame."""
    write_csv(directory / "captures.csv", rows)
    cost = run_workflow(directory, "wild_dataset", cores=cores, captures="captures.csv")
    frames = sum(1 for _ in iter_labeled_images(directory / "results/wild"))
    print(
        f"{title}: {frames} frames in {cost.seconds:.1f} s, {cost.seconds / frames:.3f} s each, "
        f"1/{baseline_s * frames / cost.seconds:.0f} of the baseline, {cost.peak_mb:.0f} MB"
    )
    elapsed_s = {stage: read_stage_seconds(directory, stage) for stage in STAGES}
    print(
        "  ms per frame:", ", ".join(f"{s} {1000 * t / frames:.0f}" for s, t in elapsed_s.items())
    )
    return cost.seconds / frames


def benchmark_decoding(rows: Rows, directory: Path) -> None:
    start, frames = time.perf_counter(), 0
    for video in (Path(sheet_row["video"]) for sheet_row in rows):
        names = [f"{n}.jpg" for n in range(read_video_metadata(video).estimated_frame_count)]
        write_frames(directory, names, read_all_frames(video), 95)
        frames += len(names)
    print(f"Decoding and writing alone: {(time.perf_counter() - start) / frames:.4f} s a frame")


def benchmark_reruns(study: Path, first_s: float) -> None:
    for title, changes in ("Nothing", {}), ("The background", {"background": {"seed": 1}}):
        cost = run_workflow(study, "wild_dataset", captures="captures.csv", **changes)
        print(
            f"{title} changed: {cost.seconds:.1f} s, {cost.seconds / first_s:.0%} of the first run"
        )


def benchmark_other_targets(study: Path) -> None:
    """Time each target after `wild_dataset` and the preceding targets have run."""
    config = json.loads((study / "config.yaml").read_text())
    for target in ("check", "clean_dataset", "lab_dataset", "review", "audit", "exports"):
        cost = run_workflow(study, target, **config)
        print(f"  then {target}: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB")


def benchmark_training(study: Path) -> None:
    config = json.loads((study / "config.yaml").read_text())
    run_workflow(study, "pose_weights", **config, pose=(pose := {"models": ["small"]}))
    pose |= {"datasets": ["wild"], "epochs": 5}
    cost = run_workflow(study, "pose_benchmark", **config, pose=pose)
    train, evaluate = (
        read_stage_seconds(study, f"{stage}/pose") for stage in ("train", "evaluate")
    )
    print(f"  then pose_benchmark: {cost.seconds:.1f} s (train {train}, evaluate {evaluate})")


def benchmark_command_line(scratch: Path, capture: Path) -> None:
    def measure_command(*arguments: str | Path) -> float:
        start, rewild = time.perf_counter(), Path(sys.executable).with_name("rewild")
        subprocess.run([rewild, *arguments], capture_output=True, check=True)
        return time.perf_counter() - start

    print(f"rewild --help: {measure_command('--help'):.2f} s")
    for count in 7, 2860:
        for number in range(count):
            (trial := scratch / f"lab_{count}/dog_{number // 8}/walk_{number}").mkdir(parents=True)
            for name in "video.mp4", "markers.c3d", "calibration.toml":
                (trial / name).symlink_to(capture / name)
        elapsed_s = measure_command(
            "init", scratch / f"lab_{count}", "--into", scratch / f"project_{count}"
        )
        print(f"rewild init on {count} trials: {elapsed_s:.2f} s")


def benchmark_core_counts(scratch: Path, rows: Rows, baseline_s: float) -> None:
    two_cores_s = measure_study("--cores 2", scratch / "two", rows, baseline_s, cores=2)
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(all_cores)])
    one_core_s = measure_study("One core", scratch / "one", rows, baseline_s, cores=1)
    os.sched_setaffinity(0, all_cores)
    print(f"Two cores are {one_core_s / two_cores_s:.2f} times as fast as one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the directory with data/painted and tools")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    walks = [
        arguments.shared.resolve() / f"data/painted/walkway_{name}" for name in ("dog", "camel")
    ]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run_workflow(scratch / "fetch", "weights")
        baseline_command = [sys.executable, arguments.shared / "tools/yardstick.py"]
        baseline_s = float(subprocess.check_output(baseline_command))
        print(f"One SAM ViT-B pass: {baseline_s} s")
        if {"walks", "cores", "others"} & set(arguments.parts):
            dogs = [scratch / f"dog_{seed}" for seed in range(500, 503)]
            for seed, directory in enumerate(dogs, 500):
                write_capture(directory, seed, 45, (1280, 720), handler=True)
            rows = [build_row(f"walk_{n}", capture) for n, capture in enumerate(2 * walks + dogs)]
            seconds_per_frame = measure_study(
                "Seven walks", study := scratch / "study", rows, baseline_s
            )
            benchmark_reruns(
                study,
                seconds_per_frame * sum(1 for _ in iter_labeled_images(study / "results/wild")),
            )
            benchmark_decoding(rows, scratch / "decoding")
        if "cores" in arguments.parts:
            benchmark_core_counts(scratch, rows, baseline_s)
        if "others" in arguments.parts:
            print("On the seven walks:")
            benchmark_other_targets(study)
            benchmark_training(study)
            benchmark_command_line(scratch, walks[0])
        if "clip" in arguments.parts:
            for title, canvas in ("One clip", None), ("The same on a 4K canvas", (3840, 2160)):
                clip = write_looped_capture(walks[1], 240, scratch / title, canvas)
                measure_study(title, clip, [build_row("clip", clip)], baseline_s)
                if "others" in arguments.parts and canvas:
                    benchmark_other_targets(clip)


if __name__ == "__main__":
    main()

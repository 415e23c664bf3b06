"""Measures time, memory and disk use at two study sizes, and the overhead of a large sheet."""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from clips import build_row, write_looped_capture
from runs import run_workflow

from rewild.io.tables import write_csv

CONFIG = {"captures": "captures.csv"}
FRAME_COUNT = 45


def compute_size_mb(directory: Path) -> float:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file()) / 1e6


def run_study(directory: Path, clip: Path, sequences: int, title: str) -> Path:
    write_csv(directory / "captures.csv", [build_row(f"pass_{n}", clip) for n in range(sequences)])
    cost, results = run_workflow(directory, "wild_dataset", **CONFIG), directory / "results"
    peaks = {
        stage.name: max(int(re.findall(r"with (\d+) MB", log.read_text())[-1]) for log in logs)
        for stage in sorted((results / "logs").iterdir())
        if (logs := list(stage.glob("*.log")))
    }
    print(
        f"{sequences} x {title}: {cost.seconds:.0f} s, {cost.peak_mb:.0f} MB of memory; "
        f"{compute_size_mb(results / 'wild'):.0f} MB in wild, "
        f"{compute_size_mb(results / 'work'):.0f} in work"
        f"\n  the largest job of each stage, in MB: {peaks}"
    )
    return directory


def replicate_study(study: Path, clip: Path, directory: Path, sequences: int) -> None:
    """Write a finished study of `sequences` rows, each hard-linked to the row of `study`."""
    source_results, rows = study / "results", []
    outputs = [*source_results.glob("work/*/pass_0*"), source_results / "wild/images/pass_0"]
    records = list(source_results.glob(".jobs/**/pass_0*.job"))
    shutil.copytree(source_results, directory / "results", ignore=shutil.ignore_patterns("pass_*"))
    for name in (f"pass_{n}" for n in range(sequences)):
        shutil.copytree(clip, directory / "lab" / name, copy_function=os.link)
        rows.append(build_row(name, Path("lab", name)))
        for path in outputs + records:
            target_path = directory / str(path.relative_to(study)).replace("pass_0", name)
            if path in records:
                target_path.write_text(path.read_text().replace("pass_0", name))
            elif path.is_dir():
                shutil.copytree(path, target_path, copy_function=os.link)
            else:
                os.link(path, target_path)
    write_csv(directory / "captures.csv", rows)


def benchmark_large_sheet(study: Path, clip: Path, directory: Path, sequences: int) -> None:
    replicate_study(study, clip, directory, sequences)
    assembly_cost = run_workflow(directory, "wild_dataset", **CONFIG)
    assert not list(directory.glob("results/logs/align/*.log")), "align ran again"
    no_op_cost = run_workflow(directory, "wild_dataset", **CONFIG)
    assert "Nothing to be done" in (directory / "snakemake.txt").read_text()
    print(
        f"{sequences} finished sequences: splits and annotations {assembly_cost.seconds:.1f} s, "
        f"{assembly_cost.peak_mb:.0f} MB; "
        f"nothing to do {no_op_cost.seconds:.1f} s, {no_op_cost.peak_mb:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="such as SHARED/data/painted/walkway_camel")
    parser.add_argument("--sequences", type=int, default=4, help="of the smaller study that is run")
    parser.add_argument("--sheets-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, capture = Path(name), arguments.capture.resolve()
        run_workflow(scratch / "fetch", "weights")
        clip = write_looped_capture(capture, FRAME_COUNT, scratch / "clip")
        base_study = run_study(scratch / "base_study", clip, 1, f"{FRAME_COUNT} frames")
        for sequences in (286, 2860):
            benchmark_large_sheet(base_study, clip, scratch / f"sheet_{sequences}", sequences)
        if arguments.sheets_only:
            return
        long = write_looped_capture(capture, 10 * FRAME_COUNT, scratch / "long")
        run_study(long, long, 1, f"{10 * FRAME_COUNT} frames")
        large = write_looped_capture(capture, FRAME_COUNT, scratch / "large", (3840, 2160))
        run_study(large, large, 1, f"{FRAME_COUNT} frames of 4K")
        for sequences in (arguments.sequences, 10 * arguments.sequences):
            run_study(scratch / f"study_{sequences}", clip, sequences, f"{FRAME_COUNT} frames")


if __name__ == "__main__":
    main()

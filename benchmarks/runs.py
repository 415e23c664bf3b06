"""Runs the workflow in a subprocess, and reads its outputs."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"


class RunCost(NamedTuple):
    seconds: float
    peak_mb: float  # summed over the process tree


def run_workflow(directory: Path, *targets: str, cores: int = 8, **config: Any) -> RunCost:
    """Run in `directory`, which gets results/ and, in snakemake.txt, the console output."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.yaml").write_text(
        json.dumps(config, default=lambda path: str(path.resolve()))
    )
    command = [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "--cores", str(cores), *targets]
    start_s, peak_bytes = time.perf_counter(), 0
    with (directory / "snakemake.txt").open("w") as log:
        process = psutil.Popen(command, cwd=directory, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak_bytes = max(
                    peak_bytes, sum(p.memory_info().rss for p in [process, *process.children(True)])
                )
            time.sleep(0.1)
    if process.returncode:
        sys.exit((directory / "snakemake.txt").read_text()[-3000:])
    return RunCost(time.perf_counter() - start_s, peak_bytes / 1e6)


def read_stage_seconds(directory: Path, stage: str) -> float:
    """Sum the stage's job times, including model loading but not interpreter startup."""
    logs = (directory / "results/logs" / stage).iterdir()
    return sum(float(re.findall(r"Done in (\S+) s", log.read_text())[-1]) for log in logs)


def iter_labeled_images(dataset: Path) -> Iterator[tuple[dict, dict, list[str]]]:
    """Yield each COCO image entry, its annotation and its keypoint names."""
    for path in sorted(dataset.glob("annotations/*.json")):
        coco = json.loads(path.read_text())
        names = {category["id"]: category["keypoints"] for category in coco["categories"]}
        for image, annotation in zip(coco["images"], coco["annotations"], strict=True):
            yield image, annotation, names[annotation["category_id"]]

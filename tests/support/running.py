"""Runs the workflow as a user does, and reads what it made."""

import json
import re
import subprocess
import sys
from pathlib import Path

SNAKEFILE = Path(__file__).parents[2] / "Snakefile"


def start_snakemake(directory, *arguments, snakefile=SNAKEFILE, is_compact=False, **options):
    """Unless `is_compact`, the output has Snakemake's block for each job."""
    arguments += () if is_compact else ("--printshellcmds",)
    command = [sys.executable, "-m", "snakemake", "-s", snakefile, "--cores", "8", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=directory, **pipes, **options)


def run_snakemake(directory, *arguments, succeeds=True, **options):
    process = start_snakemake(directory, *arguments, **options)
    output = process.communicate()[0]
    assert (process.returncode == 0) == succeeds, output
    assert "Traceback" not in output, output
    return output


def list_jobs(output):
    """Each rule that ran or would process, once per job."""
    return sorted(re.findall(r"^ *(?:local)?rule (\w+):", output, re.MULTILINE))


def read_dataset(directory):
    """(split, image, annotation, keypoint names) for every image."""
    entries = []
    for split in ("train", "val", "test"):
        coco = json.loads((directory / f"annotations/{split}.json").read_text())
        names = {category["id"]: category["keypoints"] for category in coco["categories"]}
        images = {image["id"]: image for image in coco["images"]}
        entries += [
            (split, images[annotation["image_id"]], annotation, names[annotation["category_id"]])
            for annotation in coco["annotations"]
        ]
    return entries


def compute_iou(first, second):
    return (first & second).sum() / (first | second).sum()

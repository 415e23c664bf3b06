"""Times each stage of the three presets on the same frames, or measures `full`'s memory.

ProPainter, YOLOv8 and ViTMatte have random weights, so `light` feeds each stage.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import random_models
from clips import build_row, write_looped_capture
from pycocotools import mask as rle
from runs import read_stage_seconds, run_workflow

from rewild.artifacts.masks import read_accepted_frames
from rewild.artifacts.paths import get_work_path
from rewild.config import NO_MODEL, load_settings
from rewild.io.tables import write_csv

FRAME_COUNT = 10
SHARED_STAGES = ("align", "project", "composite")
Sections = dict[str, dict[str, Any]]


def build_preset_sections(preset: str, models: Path) -> Sections:
    sections = load_settings({"preset": preset}).model_dump(include={"inpaint", "segment", "matte"})
    if sections["segment"]["yolo"] != NO_MODEL:
        sections["segment"]["yolo"] = random_models.write_yolo(models / sections["segment"]["yolo"])
        sections["inpaint"]["model"] = models / "propainter"
        sections["matte"]["model"] = models / "vitmatte"
    return sections


def run_stages(directory: Path, sections: Sections) -> dict[str, tuple[float, float]]:
    """Return seconds and peak MB by stage. Later stages run first, on `light`'s outputs."""
    run_workflow(directory, "wild_dataset", captures="captures.csv")
    costs = {}
    for stage in ("matte", "segment", "inpaint"):
        target = str(get_work_path(Path("results"), stage, "clip"))
        config = {"captures": "captures.csv", stage: sections[stage]}
        cost = run_workflow(directory, target, "--force", **config)
        costs[stage] = read_stage_seconds(directory, stage), cost.peak_mb
    return costs


def write_clip_study(
    directory: Path, capture: Path, frames: int, canvas: tuple[int, int] | None = None
) -> Path:
    write_csv(
        directory / "captures.csv",
        [build_row("clip", write_looped_capture(capture, frames, directory, canvas))],
    )
    return directory


def benchmark_presets(capture: Path, scratch: Path, presets: list[str]) -> None:
    truth, totals = np.load(capture / "truth/truth.npz")["masks"], {}
    for preset in presets:
        directory = write_clip_study(scratch / preset, capture, FRAME_COUNT)
        costs = run_stages(directory, build_preset_sections(preset, scratch))
        shared_s = sum(read_stage_seconds(directory, stage) for stage in SHARED_STAGES)
        totals[preset] = shared_s + sum(seconds for seconds, _ in costs.values())
        ious = []
        for frame in read_accepted_frames(get_work_path(directory / "results", "segment", "clip")):
            mask = rle.decode(frame.masks[0].to_coco()["segmentation"]) > 0
            true_mask = truth[frame.frame_index] > 0
            ious.append((mask & true_mask).sum() / (mask | true_mask).sum())
        stages = ", ".join(
            f"{name} {seconds / FRAME_COUNT:.2f} ({mb:.0f} MB)"
            for name, (seconds, mb) in costs.items()
        )
        print(
            f"{preset}: {totals[preset] / FRAME_COUNT:.2f} s a frame: {stages}, "
            f"shared {shared_s / FRAME_COUNT:.2f}"
        )
        print(f"  mask_iou {np.mean(ious):.3f} on {len(ious)} frames")
    if {"full", "paper"} <= totals.keys():
        print(f"full is {totals['paper'] / totals['full']:.1f} times faster than paper")


def measure_memory(capture: Path, scratch: Path) -> None:
    sections = build_preset_sections("full", scratch)
    for frames in (24, 60):
        directory = write_clip_study(
            scratch / f"clip_{frames}", capture, frames, canvas=(3840, 2160)
        )
        peaks = {stage: round(mb) for stage, (_, mb) in run_stages(directory, sections).items()}
        print(f"full, {frames} frames of 4K, peak MB:", peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="a 720p capture with ground truth")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--presets", nargs="+", default=["light", "full", "paper"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        random_models.write_propainter(Path(scratch, "propainter"))
        random_models.write_vitmatte_small(Path(scratch, "vitmatte"))
        if arguments.memory:
            measure_memory(arguments.capture.resolve(), Path(scratch))
        else:
            benchmark_presets(arguments.capture.resolve(), Path(scratch), arguments.presets)


if __name__ == "__main__":
    main()

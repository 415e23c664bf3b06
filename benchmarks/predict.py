"""`rewild predict` beside the same network in plain float32 PyTorch, a frame at a time."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from rewild.datasets.coco_reader import read_split
from rewild.io.images import read_image
from rewild.io.video import open_video_writer, read_all_frames
from rewild.pose.evaluation import scoring
from rewild.pose.model import PoseModel

CPU = torch.device("cpu")


@contextmanager
def force_float32() -> Iterator[None]:
    with patch("torch.cpu._is_avx512_bf16_supported", lambda: False):
        yield


def run_baseline(model_file: str, video: str, box: str) -> None:
    """It draws and writes nothing."""
    with force_float32():
        model = PoseModel.load(Path(model_file), CPU)
        for frame in read_all_frames(Path(video)):
            model.predict_poses([frame], [np.array(box.split(","), float)])


def time_command(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("dataset", type=Path, help="its test split is scored, and made a video")
    parser.add_argument("--input-px", type=int, default=448, help="to time it at")
    parser.add_argument("--frames", type=int, default=150)
    arguments = parser.parse_args()
    model = PoseModel.load(arguments.model, CPU)
    truth = read_split(arguments.dataset, "test").with_schema(model.metadata.schema)
    for title, precision in ("as shipped", nullcontext()), ("float32", force_float32()):
        with precision:
            model = PoseModel.load(arguments.model, CPU)
            scores = scoring.score_predictions(
                scoring.predict_samples(model, truth.samples), truth, None
            ).scores
        print(title, {name: round(np.nanmean(scores[name]), 3) for name in ("MPJPE", "2D MPJPE")})

    with tempfile.TemporaryDirectory() as name:
        resized, video = Path(name, "model.safetensors"), Path(name, "video.mp4")
        model.metadata = replace(model.metadata, size=(arguments.input_px,) * 2)
        model.save(resized)
        with open_video_writer(video, truth.samples[0].camera.size, 30) as add:
            for frame in range(arguments.frames):
                add(read_image(truth.samples[frame % len(truth)].path))
        box = ",".join(map(str, truth.boxes[0]))
        baseline_s = time_command(sys.executable, __file__, "--baseline", resized, video, box)
        command = Path(sys.executable).with_name("rewild"), "predict", resized, video, "--out"
        boxed = time_command(*command, Path(name, "boxed"), "--box", box)
        detected = time_command(*command, Path(name, "detected"))
    print(
        f"{arguments.frames} frames: plain {baseline_s:.1f} s; rewild predict --box {boxed:.1f} s, "
        f"{baseline_s / boxed:.2f} times as fast; with the detector {detected:.1f} s"
    )


if __name__ == "__main__":
    run_baseline(*sys.argv[2:]) if sys.argv[1:2] == ["--baseline"] else main()

"""Checks and times the CUDA back ends, pose training and the workflow on one NVIDIA GPU.

SAM 2.1 tiny has its published weights. The other models have random weights in their published
shapes, unless DIRECTORY/models already holds a model under the same name.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import random_models
import torch
from runs import SNAKEFILE, iter_labeled_images, run_workflow

from rewild.config import Finetune, Pose
from rewild.datasets.coco_reader import read_split
from rewild.datasets.pose_dataset import PoseDataset
from rewild.geometry.boxes import Box
from rewild.models.manifest import resolve_entry_path
from rewild.models.torch_runtime import enable_bfloat16_autocast, select_device
from rewild.models.weights_directory import get_weights_directory
from rewild.models.yolo import YoloSegmenter
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.inference.detr import DetrDetector
from rewild.pose.model import PoseModel
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.pose.train.initialization import create_model
from rewild.pose.train.trainer import CURVES_FILE_NAME, TrainingSchedule, train_model
from rewild.simulator.scene import Scene
from rewild.stages.background.diffusion import DiffusionGenerator
from rewild.stages.inpaint.propainter import ProPainter
from rewild.stages.matte.trimap import make_trimap
from rewild.stages.matte.vitmatte import VitMatte
from rewild.stages.segment.sam1 import load_sam_predictor
from rewild.stages.segment.sam2_torch import load_sam2_predictor
from rewild.stages.segment.sam_prompts import predict_subject_mask
from rewild.stages.weights.model_store import resolve_model

SAM2 = "facebook/sam2.1-hiera-tiny"
FRAME_SIZE = (1280, 720)
CORE_COUNT = len(os.sched_getaffinity(0))
STAGES = ("align", "project", "inpaint", "segment", "matte", "background", "composite")
MODEL_WRITERS: dict[str, Callable[[Path], Path]] = {
    "propainter": random_models.write_propainter,
    "vitmatte": random_models.write_vitmatte_small,
    "yolov8s-seg.pt": random_models.write_yolo,
    "diffusion": random_models.write_stable_diffusion,
    "sam": random_models.write_sam_directory,
    "sam.pth": random_models.write_sam_checkpoint,
    "detr": random_models.write_detr,
}


def write_models(arguments: argparse.Namespace) -> None:
    arguments.models.mkdir(parents=True, exist_ok=True)
    for name, write_model in MODEL_WRITERS.items():
        if not (arguments.models / name).exists():
            torch.manual_seed(0)
            write_model(arguments.models / name)


def measure_seconds(function: Callable[[], object], repeat_count: int = 5) -> float:
    """The median after one warm-up call. `function` must wait for the GPU's result."""
    durations = []
    for _ in range(repeat_count + 1):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations[1:])


@contextmanager
def reject_nan() -> Iterator[None]:
    """Checks every module's output, as a threshold or a cast to bytes would hide a NaN."""

    def check_output(module: torch.nn.Module, _: object, output: object) -> None:
        if isinstance(output, torch.Tensor) and output.isnan().any():
            raise FloatingPointError(f"{type(module).__name__} returned NaN in {output.dtype}")

    with torch.nn.modules.module.register_module_forward_hook(check_output):
        yield


def check_backends(arguments: argparse.Namespace) -> None:
    models, device = arguments.models, arguments.device
    scenes = [Scene(seed, FRAME_SIZE) for seed in range(arguments.sequences)]
    shots = [scene.render_frame(0) for scene in scenes]
    prompts = [
        (
            shot.unmarked,
            Box.from_mask(shot.matte > 127).pad_by(60).clip_to_image(FRAME_SIZE),
            markers,
        )
        for scene, shot in zip(scenes, shots, strict=True)
        for markers in [scene.camera.project(scene.compute_marker_positions(0))]
    ]
    image = shots[0].unmarked

    def report_call(title: str, function: Callable[[], object], repeat_count: int = 5) -> None:
        with reject_nan():
            function()
        print(f"{title}: no NaN, {1000 * measure_seconds(function, repeat_count):.0f} ms")

    sam2 = resolve_entry_path(
        resolve_model("sam2", SAM2, get_weights_directory()), get_weights_directory()
    )
    for title, open_model in {
        "SAM 2.1 tiny, 512 px": partial(load_sam2_predictor, sam2, 512),
        "SAM ViT-B, transformers": partial(load_sam_predictor, models / "sam"),
        "SAM ViT-B, .pth": partial(load_sam_predictor, models / "sam.pth"),
    }.items():
        on_cpu, on_device = open_model("cpu"), open_model(device)
        report_call(title, partial(predict_subject_mask, on_device, *prompts[0]))
        ious = []
        for prompt in prompts:
            expected, actual = (
                predict_subject_mask(sam, *prompt).logits > 0 for sam in (on_cpu, on_device)
            )
            ious.append((expected & actual).sum() / max((expected | actual).sum(), 1))
        print(f"  IoU with the CPU's masks: minimum {min(ious):.4f}, mean {np.mean(ious):.4f}")

    yolo = YoloSegmenter(models / "yolov8s-seg.pt", device, models / "ultralytics", "segment.yolo")
    report_call("YOLOv8s-seg, one frame", partial(yolo.segment_instances, image))
    trimap, tile = make_trimap(shots[0].matte > 127, 5, 7), np.s_[200:520, 480:800]
    vitmatte = VitMatte(models / "vitmatte", device)
    report_call("ViTMatte-S, 8 tiles", partial(vitmatte, [image[tile]] * 8, [trimap[tile]] * 8))
    report_call("ViTMatte-S, one frame", partial(vitmatte, [image], [trimap]))
    clip, holes = np.stack([image[tile]] * 24), np.stack([trimap[tile] == 128] * 24)
    propainter = ProPainter(models / "propainter", device)
    report_call("ProPainter, 24 frames of 320 px", partial(propainter, clip, holes), 2)
    detr = DetrDetector(models / "detr", select_device(device))
    report_call("DETR, one frame", partial(detr.detect_boxes, image))
    diffusion = DiffusionGenerator(models / "diffusion", device, 50, FRAME_SIZE)
    report_call("Stable Diffusion 1.5, 50 steps", partial(diffusion, "a floor", 0), 2)


def measure_bare_rate(model: PoseModel, batch_size: int) -> float:
    """Images per second of forward, backward and Adam alone, on a batch that is on the device."""
    width, height = model.metadata.size
    images = torch.randn(batch_size, height, width, 3, device=model.device).permute(0, 3, 1, 2)
    optimizer = torch.optim.Adam(
        [parameter for parameter in model.parameters() if parameter.requires_grad], 1e-6, fused=True
    )
    step_count = 10

    def run_steps() -> None:
        for _ in range(step_count):
            optimizer.zero_grad()
            with enable_bfloat16_autocast(model.device):
                loss = sum(maps.float().mean() for maps in model.network(images))
            loss.backward()
            optimizer.step()
        loss.item()

    return step_count * batch_size / measure_seconds(run_steps, 3)


def measure_fit_rate(model: PoseModel, poses: PoseDataset, settings: Any, directory: Path) -> float:
    """Images per second of the second epoch, including one checkpoint."""
    epoch_ends, save = [], model.save
    model.save = lambda path: (epoch_ends.append(time.time()), save(path))
    schedule = TrainingSchedule(2, settings.batch, settings.rate, warm_up_steps=100)
    augmentation = Augmentation(settings.colour_chance, settings.box_jitter, settings.rotate_deg)
    train_model(model, [poses], None, schedule, augmentation, 0, directory)
    checkpoint_seconds = (directory / "state.ckpt").stat().st_mtime - epoch_ends[1]
    curves = (directory / CURVES_FILE_NAME).read_text().split()[1:]
    print(f"checkpoint {checkpoint_seconds:.1f} s; epoch,loss:", *curves)
    shutil.rmtree(directory)
    return len(poses) / (epoch_ends[1] - epoch_ends[0])


def time_training(arguments: argparse.Namespace) -> None:
    """On the dataset that `light` left, with each architecture's default batch and input size."""
    os.environ["OMP_NUM_THREADS"] = str(CORE_COUNT)  # as in the train rule
    cv2.setNumThreads(CORE_COUNT)
    poses = read_split(arguments.directory / "light/results/wild", "train")
    for name in arguments.architectures:
        settings = Pose() if ARCHITECTURES[name].is_3d else Finetune()
        model = (
            create_model(name, None, [poses], None, 0).to(select_device(arguments.device)).train()
        )
        if name.startswith("dinov2"):  # freeze what a pretrained start freezes
            model.network.backbone.requires_grad_(False)
            model.network.backbone.net.blocks[-3:].requires_grad_(True)
        bare_rate = measure_bare_rate(model, settings.batch)
        fit_rate = measure_fit_rate(model, poses, settings, arguments.directory / "training")
        print(
            f"{name}, {len(poses)} images, batch {settings.batch}: {fit_rate:.0f} images/s, "
            f"{fit_rate / bare_rate:.0%} of the bare network's {bare_rate:.0f}"
        )


@contextmanager
def sample_gpu_utilization() -> Iterator[list[int]]:
    """Yields a list that holds nvidia-smi's percentages, five per second, after the block."""
    samples: list[int] = []
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    with subprocess.Popen([*query, "--id=0", "-lms", "200"], stdout=subprocess.PIPE) as monitor:
        try:
            yield samples
        finally:
            monitor.terminate()
            samples += map(int, monitor.communicate()[0].split())


def get_config(arguments: argparse.Namespace, variant: str) -> dict[str, Any]:
    models = arguments.models
    yolo = {"yolo": models / "yolov8s-seg.pt"}
    return {
        "device": arguments.device,
        "simulator": {"dogs": arguments.sequences, "frames": arguments.frames},
    } | {
        "light": {},
        "sam2": {"segment": {"method": "sam2", "model": SAM2}},
        "full": {
            "preset": "full",
            "inpaint": {"model": models / "propainter"},
            "segment": {"model": SAM2} | yolo,
            "matte": {"model": models / "vitmatte"},
            "background": {"model": models / "diffusion"} | yolo,
        },
    }[variant]


def run_gpu_workflow(directory: Path, config: dict[str, Any], *targets: str) -> float:
    profile = f"--profile={SNAKEFILE.parent / 'profiles/gpu'}"
    return run_workflow(directory, *targets, profile, cores=CORE_COUNT, **config).seconds


def time_workflow(variant: str, arguments: argparse.Namespace) -> None:
    """Times `wild_dataset`. Simulation and the resolving of weights run before the timer starts."""
    directory, config = arguments.directory / variant, get_config(arguments, variant)
    shutil.rmtree(directory, ignore_errors=True)
    run_gpu_workflow(directory, config, "wild_dataset", "--until", "simulate", "stage_weights")
    with sample_gpu_utilization() as samples:
        seconds = run_gpu_workflow(directory, config, "wild_dataset")
    frame_count = sum(1 for _ in iter_labeled_images(directory / "results/wild"))
    print(
        f"{variant}: {frame_count} frames of {arguments.sequences} sequences in {seconds:.1f} s, "
        f"{frame_count / seconds:.1f} frames/s, GPU {np.mean(samples):.1f}% busy"
    )
    for stage in STAGES:
        logs = [path.read_text() for path in (directory / "results/logs" / stage).iterdir()]
        durations = [float(re.findall(r"Done in (\S+) s", log)[-1]) for log in logs]
        print(f"  {stage}: {np.mean(durations):.2f} s per job")


def check_pose_workflow(arguments: argparse.Namespace) -> None:
    """Trains, evaluates and predicts through the user's commands, in `light`'s directory."""
    directory = arguments.directory / "light"
    config = get_config(arguments, "light") | {
        "pose": {"models": ["hourglass"], "datasets": ["wild"], "epochs": 2},
        "finetune": {"models": ["small_2d"], "starts": ["scratch"], "epochs": 2},
    }
    seconds = run_gpu_workflow(directory, config, "pose_benchmark", "finetune")
    print(f"pose_benchmark and finetune: {seconds:.0f} s")
    model = next(directory.glob("results/pose/models/*/model.safetensors"))
    video = directory / "results/simulated/walk_0/video.mp4"
    shutil.rmtree(output_directory := directory / "predictions", ignore_errors=True)
    options = f"--detector={arguments.models / 'detr'}", f"--out={output_directory}"
    command = [sys.executable, "-c", "from rewild.cli import app; app()", "predict", model, video]
    subprocess.run([*command, *options, f"--device={arguments.device}"], check=True)


def main() -> None:
    tasks = {
        "models": write_models,
        "backends": check_backends,
        **{variant: partial(time_workflow, variant) for variant in ("light", "sam2", "full")},
        "training": time_training,
        "pose": check_pose_workflow,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the models and the results")
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    parser.add_argument("--architectures", nargs="+", default=list(ARCHITECTURES))
    parser.add_argument("--sequences", type=int, default=16)
    parser.add_argument("--frames", type=int, default=45)
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    arguments.directory = arguments.directory.resolve()
    arguments.models = arguments.directory / "models"
    for task in arguments.tasks:
        tasks[task](arguments)


if __name__ == "__main__":
    main()

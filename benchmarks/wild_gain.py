"""Does training on `wild` beat training on `lab`, on unseen and unmarked dogs in real places?"""

import argparse
import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from runs import run_workflow

from rewild.artifacts.inpainting import (
    InpaintedFrame,
    read_inpainted_frames,
    write_inpainted_frames,
)
from rewild.artifacts.paths import get_annotation_path, get_image_directory, get_work_path
from rewild.config import Training, load_settings
from rewild.datasets import coco
from rewild.datasets.coco_reader import read_split
from rewild.datasets.source_specs import StudySource
from rewild.geometry.boxes import Box
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.image_encoding import ImageEncoding
from rewild.io.images import read_image, write_image
from rewild.keypoints.marker_set import MarkerSet
from rewild.pose.data.crop_transform import CropTransform, compute_relative_depths_px
from rewild.pose.evaluation.bootstrap import bootstrap_mean_intervals
from rewild.pose.train.settings import TrainParameters
from rewild.simulator.scene import Scene
from rewild.stages.background.photo_crop import crop_photo
from rewild.stages.background.photos import list_photos
from rewild.stages.composite import job as composite_job
from rewild.stages.composite.settings import CompositeParameters
from rewild.stages.matte import job as matte_job
from rewild.stages.matte.settings import MatteParameters

STUDY = {"simulator": {"dogs": 24}, "background": {"count": 6}}
TRAINING = {"architecture": "small", "epochs": 8, "rate_drops": [7]}
DATASETS, SEEDS = ("lab", "clean", "wild", "unmarked"), (0, 1, 2)
UNSEEN_DOGS, FRAMES_PER_DOG, SIZE = range(1000, 1018), 10, (1280, 720)


def write_unmarked(results: Path, view: str) -> None:
    """`wild` once more, from the render that never had markers: the same masks and backgrounds."""
    settings = load_settings(STUDY)
    inpainted, mattes = (
        results / "unmarked/work" / f"{view}.{name}.gz" for name in ("fill", "matte")
    )
    nothing = SparsePixels(np.empty(0, np.int32), np.empty((0, 3), np.uint8))
    frames = read_inpainted_frames(get_work_path(results, "inpaint", view))
    write_inpainted_frames(
        inpainted, (InpaintedFrame(frame.frame_index, nothing, np.nan) for frame in frames)
    )
    files = {
        "video": results / "simulated" / view / "truth/unmarked.mp4",
        "labels": get_work_path(results, "project", view),
        "masks": get_work_path(results, "segment", view),
        "inpainted": inpainted,
        "mattes": mattes,
    }
    matte_job.run(
        MatteParameters(
            **settings.matte.model_dump(exclude={"model"}), decoys=False, sequence=view
        ),
        **files,
        plate=get_work_path(results, "plate", view),
        manifest=get_work_path(results, "weights", "matte"),
        device="cpu",
    )
    composite_job.run(
        CompositeParameters(settings.wild.shadow, settings.wild.match),
        ImageEncoding(settings.output.image_format, settings.output.jpeg_quality),
        **files,
        backgrounds=get_work_path(results, "background", view),
        images=get_image_directory(results / "unmarked", view),
        count=settings.background.count,
    )


def render_unseen_dog(photos: Path, directory: Path, seed: int) -> list[tuple[dict, dict]]:
    """Its true matte and colors over photographs. None of rewild's stages touches it."""
    scene, rng, names, entries = (
        Scene(seed, SIZE),
        np.random.default_rng(seed),
        list_photos(photos),
        [],
    )
    for frame, time_s in enumerate(np.linspace(-0.5, 0.5, FRAMES_PER_DOG)):
        shot, points = scene.render_frame(time_s), scene.compute_marker_positions(time_s)
        background = crop_photo(read_image(photos / names[(seed + frame) % len(names)]), rng, SIZE)
        composite = shot.foreground + (1 - shot.matte[..., None] / 255) * background
        write_image(
            directory / (name := f"{seed}_{frame}.jpg"), composite.clip(0, 255).astype(np.uint8)
        )
        image = {"file_name": name, "width": SIZE[0], "height": SIZE[1], "frame": frame}
        image |= {"sequence": seed, "subject": seed}
        image["camera"] = coco.encode_camera(scene.camera, np.zeros(4))
        box, pixels = Box.from_mask(shot.matte > 127), scene.camera.project(points)
        pixels[~scene.camera.is_in_image(pixels)] = np.nan
        annotation = coco.encode_keypoints(
            pixels, shot.is_visible, scene.camera.to_camera_space(points)
        )
        entries.append((image, annotation | {"bbox": [*box[:2], *box.size], "category_id": 1}))
    return entries


def write_unseen(photos: Path, directory: Path, pool: ProcessPoolExecutor) -> None:
    entries = [
        item
        for dog in pool.map(partial(render_unseen_dog, photos, directory), UNSEEN_DOGS)
        for item in dog
    ]
    names = list(Scene.marker_names)
    coco.write_coco(
        get_annotation_path(directory, "test"),
        "unseen dogs",
        categories=[coco.build_category(1, names, [], MarkerSet(names).infer_flip_pairs(None))],
        images=[image | {"id": n} for n, (image, _) in enumerate(entries)],
        annotations=[
            annotation | {"id": n, "image_id": n} for n, (_, annotation) in enumerate(entries)
        ],
    )


def train_and_score(results: Path, dataset: str, seed: int) -> dict[str, np.ndarray]:
    import torch

    from rewild.pose.evaluation import scoring
    from rewild.pose.model import PoseModel
    from rewild.pose.train import job as train_job

    directory = results / "gain/models" / f"{dataset}_{seed}"
    options = load_settings(STUDY).pose.model_dump(include=Training.model_fields.keys() - {"seeds"})
    train, val = StudySource(dataset, "train"), StudySource(dataset, "val")
    parameters = TrainParameters(seed=seed, train=(train,), val=val, **options | TRAINING)
    if not (path := directory / "model.safetensors").exists():
        backbone = get_work_path(results, "backbone", "small")
        train_job.run(parameters, "cpu", results, path, directory / "curves.csv", backbone)
    model = PoseModel.load(path, torch.device("cpu"))
    truth = read_split(results / "unseen", "test").with_schema(model.metadata.schema)
    return scoring.score_predictions(
        scoring.predict_samples(model, truth.samples), truth, "sacrum"
    ).scores


def score_mean_pose(results: Path) -> dict[str, np.ndarray]:
    """The training set's mean pose within its box, placed with the same help as a model's."""
    from rewild.pose.evaluation.scoring import score_predictions
    from rewild.pose.model import PosePrediction

    train_set = read_split(results / "lab", "train")
    truth = read_split(results / "unseen", "test").with_schema(train_set.schema)
    normalized = [
        CropTransform.from_box(item.box, (128, 128)).normalize_keypoints(
            pixels, compute_relative_depths_px(points, item.camera)
        )
        for item, pixels, points in zip(
            train_set.samples, train_set.keypoints_px, train_set.points_mm, strict=True
        )
    ]
    mean = np.nanmean(normalized, axis=0)
    predictions = (
        PosePrediction(
            *CropTransform.from_box(box, (128, 128)).denormalize_keypoints(mean), mean[:, 0]
        )
        for box in truth.boxes
    )
    return score_predictions(predictions, truth, "sacrum").scores


def print_scores(title: str, seeds: list[dict[str, np.ndarray]], subjects: list[str]) -> None:
    figures = [
        "{} {:.1f} ({:.1f} to {:.1f})".format(
            metric,
            *bootstrap_mean_intervals(np.mean([item[metric] for item in seeds], axis=0), subjects)[
                0
            ],
        )
        for metric in ("MPJPE", "PA-MPJPE", "2D MPJPE", "PCK@0.05")
    ]
    per_seed = [round(bootstrap_mean_intervals(item["MPJPE"], subjects)[0, 0], 1) for item in seeds]
    print(f"{title}: {', '.join(figures)}; MPJPE per seed {json.dumps(per_seed)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backgrounds", type=Path, help="photographs, never trained on")
    parser.add_argument("directory", type=Path, help="for the study; what is there already is kept")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    results = arguments.directory / "results"
    if not (results / "unmarked/annotations").exists():
        run_workflow(arguments.directory, *(f"{name}_dataset" for name in DATASETS[:3]), **STUDY)
    run_workflow(
        arguments.directory, str(get_work_path(Path("results"), "backbone", "small")), **STUDY
    )
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
        if not (results / "unmarked/annotations").exists():
            views = [path.name for path in (results / "wild/images").iterdir()]
            list(pool.map(partial(write_unmarked, results), views))
            write_unseen(arguments.backgrounds, results / "unseen", pool)
            shutil.copytree(results / "wild/annotations", results / "unmarked/annotations")
        subjects = [item.subject for item in read_split(results / "unseen", "test").samples]
        print_scores("the mean pose", [score_mean_pose(results)], subjects)
        runs = {
            (dataset, seed): pool.submit(train_and_score, results, dataset, seed)
            for seed, dataset in product(SEEDS, DATASETS)
        }
        for dataset in DATASETS:
            print_scores(dataset, [runs[dataset, seed].result() for seed in SEEDS], subjects)


if __name__ == "__main__":
    main()

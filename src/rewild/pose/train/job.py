"""The job of the rule `train`."""

import json
import shutil
from pathlib import Path

import numpy as np

from rewild.datasets.pose_dataset import PoseDataset
from rewild.datasets.source_specs import Animal3dSource, DatasetSource, list_study_annotation_paths
from rewild.datasets.sources import read_dataset_source, read_test_set
from rewild.errors import InputError, format_quoted
from rewild.io.atomic import write_atomically
from rewild.keypoints.schema import KeypointSchema
from rewild.models.manifest import ModelManifest
from rewild.models.torch_runtime import select_device
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.model import PoseModel
from rewild.pose.train.initialization import create_model
from rewild.pose.train.settings import TrainParameters
from rewild.pose.train.trainer import (
    BEST_MODEL_FILE_NAME,
    CURVES_FILE_NAME,
    TrainingSchedule,
    train_model,
)
from rewild.runner.process import logger
from rewild.utils.seeds import derive_seed


def run(
    parameters: TrainParameters,
    device: str,
    results: Path,
    model: Path,
    curves: Path,
    backbone: Path | None = None,
    tests: dict[str, DatasetSource] | None = None,
) -> None:
    train_sets, val_set = _read_datasets(results, parameters)
    _check_test_sets(results, tests or {}, train_sets)
    pose_model = _initialize_model(parameters, train_sets, backbone)
    if parameters.flip and not pose_model.metadata.schema.flip_pairs:
        raise InputError(
            "flip is true but no keypoints are paired, so a flip would swap left and right "
            "without their labels. Set keypoints.flip_pairs, or set flip to false."
        )

    # Not a rule output, because Snakemake deletes the outputs of an interrupted job.
    run_directory = results / "work/train" / model.parents[2].name / model.parent.name
    resume_key = _compute_resume_key(results, parameters, pose_model.metadata.weights)
    checkpoint_directory = run_directory / resume_key
    for stale_directory in set(run_directory.glob("*")) - {checkpoint_directory}:
        shutil.rmtree(stale_directory)

    image_counts = [len(dataset) for dataset in train_sets]
    logger.info("%d parameters; images: %s", pose_model.parameter_count, image_counts)
    train_model(
        pose_model.to(select_device(device)),
        train_sets,
        val_set,
        _build_schedule(parameters),
        _build_augmentation(parameters),
        parameters.seed,
        checkpoint_directory,
    )
    for name, output in ((CURVES_FILE_NAME, curves), (BEST_MODEL_FILE_NAME, model)):
        with write_atomically(output) as temporary_path:
            shutil.copyfile(checkpoint_directory / name, temporary_path)
    shutil.rmtree(run_directory)


def _initialize_model(
    parameters: TrainParameters, train_sets: list[PoseDataset], manifest_path: Path | None
) -> PoseModel:
    weights, weights_title = None, "scratch"
    if manifest_path:
        manifest = ModelManifest.load(manifest_path)
        setting = f"weights.pose.{parameters.architecture}"
        weights = manifest.get_path(setting)
        weights_title = "{name} ({revision:.19})".format(**manifest.get_attribution(setting))
    return create_model(
        parameters.architecture,
        parameters.input_px,
        train_sets,
        parameters.root,
        parameters.seed,
        weights,
        weights_title,
    )


def _build_schedule(parameters: TrainParameters) -> TrainingSchedule:
    return TrainingSchedule(
        epochs=parameters.epochs,
        batch_size=parameters.batch,
        learning_rate=parameters.rate,
        lr_milestones=parameters.rate_drops,
        lr_divisor=parameters.drop_by,
        warm_up_steps=parameters.warm_up_steps,
        patience=parameters.patience,
    )


def _build_augmentation(parameters: TrainParameters) -> Augmentation:
    return Augmentation(
        color_probability=parameters.colour_chance,
        box_jitter=parameters.box_jitter,
        rotate_deg=parameters.rotate_deg,
        flip=parameters.flip,
    )


def _read_datasets(
    results: Path, parameters: TrainParameters
) -> tuple[list[PoseDataset], PoseDataset | None]:
    """Return the training sets and the validation set, all under one merged schema."""
    train_sets = [read_dataset_source(source, results) for source in parameters.train]
    if reference := parameters.size_reference:
        frame_count = len(read_dataset_source(reference, results).get_unique_frame_indices())
        if isinstance(reference, Animal3dSource):
            _check_keypoint_map(train_sets[0].schema, reference.keypoint_map)
        train_sets = [_subsample_frames(dataset, frame_count) for dataset in train_sets]
    schema = KeypointSchema.from_schemas([dataset.schema for dataset in train_sets])
    train_sets = [dataset.with_schema(schema) for dataset in train_sets]
    if parameters.val is None:
        return train_sets, None
    val_set = read_dataset_source(parameters.val, results).with_schema(schema)
    if not val_set.visibility_flags[:, _find_labeled_keypoints(train_sets)].any():
        raise InputError(
            "The val split shares no keypoint with the training set. Give equivalent keypoints "
            "the same name, for example with keypoints.rename."
        )
    return train_sets, val_set


def _find_labeled_keypoints(datasets: list[PoseDataset]) -> list[int]:
    """A dataset's schema also lists the marker sets of its other splits, which have no labels."""
    is_labeled = np.any([dataset.visibility_flags.any(axis=0) for dataset in datasets], axis=0)
    return np.flatnonzero(is_labeled).tolist()


def _check_test_sets(
    results: Path, tests: dict[str, DatasetSource], train_sets: list[PoseDataset]
) -> None:
    """Raise before training if a test set is empty or has none of the trained keypoints."""
    names = train_sets[0].schema.names
    schema = KeypointSchema([names[index] for index in _find_labeled_keypoints(train_sets)], [], [])
    for title, source in tests.items():
        # A retraining does not wait for a dataset that is only tested on.
        if all(path.exists() for path in list_study_annotation_paths(results, [source])):
            read_test_set(results, source, schema, title)


def _check_keypoint_map(schema: KeypointSchema, keypoint_map: dict[str, str]) -> None:
    if missing := [name for name in keypoint_map.values() if schema.find_indices([name]) == [-1]]:
        raise InputError(
            f"animal3d.markers maps Animal3D to {format_quoted(missing)}, which the study lacks. "
            "Set it for your own markers, such as {neck: withers, tail_base: sacrum, ...}."
        )


def _subsample_frames(dataset: PoseDataset, max_frame_count: int) -> PoseDataset:
    """Keep one background per frame. The fixed seed selects the same frames of `lab` and `wild`."""
    shuffled = np.random.default_rng(0).permutation(dataset.get_unique_frame_indices())
    return dataset.select_samples(np.sort(shuffled[:max_frame_count]))


def _compute_resume_key(results: Path, parameters: TrainParameters, weights_title: str) -> str:
    """Only a training with the same parameters, initial weights and data may resume."""
    annotations = list_study_annotation_paths(results, [*parameters.train, parameters.val])
    mtimes = [path.stat().st_mtime_ns for path in annotations]
    return f"{derive_seed(json.dumps([parameters.version, weights_title, mtimes])):016x}"

"""The training loop, its schedule and resumption."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from pose_data import write_set

from rewild.keypoints.schema import KeypointSchema
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.data.crop_dataset import BalancedBatchSampler, CropDataset
from rewild.pose.evaluation import scoring
from rewild.pose.model import PoseModel
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.pose.networks.builders import NETWORK_BUILDERS
from rewild.pose.networks.hourglass import Hourglass
from rewild.pose.train import trainer
from rewild.pose.train.initialization import create_model
from rewild.pose.train.trainer import (
    BEST_MODEL_FILE_NAME,
    CURVES_FILE_NAME,
    TrainingSchedule,
    train_model,
)

CPU = torch.device("cpu")


def compute_mean_scores(model, poses):
    scores = scoring.score_predictions(
        scoring.predict_samples(model, poses.samples), poses, None
    ).scores
    return {name: np.nanmean(values) for name, values in scores.items()}


def repeat_samples(poses, times):
    """Lengthen an epoch, because the end of each epoch writes the model."""
    repeated_set = poses.select_samples(list(range(len(poses))) * times)
    return replace(
        repeated_set,
        samples=[replace(p, frame_id=(n,)) for n, p in enumerate(repeated_set.samples)],
    )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_overfits_a_few_frames(name, poses, tmp_path, monkeypatch):
    """Repeated blocks are reduced to one or two to limit the run time."""
    if name.startswith("vitpose"):
        monkeypatch.setitem(NETWORK_BUILDERS, name, partial(NETWORK_BUILDERS[name], depth=2))
    monkeypatch.setitem(
        NETWORK_BUILDERS, "hourglass", lambda count, size: Hourglass(count, stacks=2)
    )
    model = create_model(name, 128 if name in ("hourglass", "hrnet_w48") else 64, [poses], None, 0)
    if name == "hrnet_w48":
        del model.network.backbone.net.stage3[1:], model.network.backbone.net.stage4[:-1]
    if name.startswith("dinov2"):
        del model.network.backbone.net.blocks[2:]
    before, steps = compute_mean_scores(model, poses), 40

    schedule = TrainingSchedule(1, 2, 1e-3, warm_up_steps=5)
    train_model(model, [repeat_samples(poses, steps)], None, schedule, Augmentation(), 0, tmp_path)

    after = compute_mean_scores(model, poses)
    assert after["2D MPJPE"] < min(6, before["2D MPJPE"] / 3)
    assert not model.is_3d or after["MPJPE"] < before["MPJPE"] / 3


def test_loader_workers_follow_sampler_across_epochs(poses, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    crops = CropDataset([poses], (64, 64), Augmentation(0.3, 0.1), tmp_path / "crops")
    batches = BalancedBatchSampler([len(poses)], 2, 4, seed=0)
    serial, parallel = (
        trainer._create_loader(crops, batches, torch.device(d)) for d in ("cpu", "mps")
    )
    worker_ids = []

    for epoch in range(2):
        batches.epoch = epoch
        iterator = iter(parallel)
        worker_ids.append([worker.pid for worker in iterator._workers])
        torch.testing.assert_close(list(iterator), list(serial), equal_nan=True)

    assert worker_ids[0] == worker_ids[1]


def test_train_model_merges_datasets_with_different_keypoints(tmp_path):
    front = write_set(tmp_path / "a/a/train.json", {0: ["poll", "withers", "l_elb", "r_elb"]}, 2)
    back = write_set(tmp_path / "b/b/train.json", {1: ["sacrum", "l_hock", "withers"]}, 1)
    schema = KeypointSchema.from_schemas([front.schema, back.schema])
    front, back = front.with_schema(schema), back.with_schema(schema)
    model = create_model("small_2d", 64, [front], None, seed=0)

    train_model(
        model,
        [repeat_samples(front, 30), back],
        None,
        TrainingSchedule(1, 2, 1e-3),
        Augmentation(),
        0,
        tmp_path,
    )

    trained = PoseModel.load(tmp_path / BEST_MODEL_FILE_NAME, CPU)
    assert len(trained.metadata.schema.names) == 6
    assert (
        compute_mean_scores(trained, front)["PCK@0.05"]
        == compute_mean_scores(trained, back)["PCK@0.05"]
        == 100
    )


def test_resumed_training_equals_uninterrupted_training(poses, tmp_path, monkeypatch):
    def run_training(directory, seed=0):
        schedule = TrainingSchedule(4, 2, 1e-3, lr_milestones=[3], warm_up_steps=5)
        model = create_model("small", 64, [poses], None, seed)
        train_model(
            model,
            [repeat_samples(poses, 2)],
            poses,
            schedule,
            Augmentation(0.3, 0.1),
            seed,
            directory,
        )
        return (directory / BEST_MODEL_FILE_NAME).read_bytes(), (
            directory / CURVES_FILE_NAME
        ).read_text()

    loss, calls = PoseModel.compute_loss, []

    def fail_in_third_epoch(*arguments):
        calls.append(1)
        return 1 / 0 if len(calls) == 8 else loss(*arguments)

    uninterrupted = run_training(tmp_path / "a")
    monkeypatch.setattr(PoseModel, "compute_loss", fail_in_third_epoch)
    with pytest.raises(ZeroDivisionError):
        run_training(tmp_path / "b")

    assert run_training(tmp_path / "b") == uninterrupted != run_training(tmp_path / "c", seed=1)
    assert len(calls) == 8 + 2 * 3 + 4 * 3


def test_early_stopping_keeps_best_model(poses, tmp_path):
    permuted = replace(
        poses, keypoints_px=poses.keypoints_px[:, ::-1], points_mm=poses.points_mm[:, ::-1]
    )
    model = create_model("small", 64, [poses], None, seed=0)

    train_model(
        model,
        [poses],
        permuted,
        TrainingSchedule(50, 2, 1e-3, patience=2),
        Augmentation(),
        0,
        tmp_path,
    )

    curves = np.loadtxt(tmp_path / CURVES_FILE_NAME, delimiter=",", skiprows=1)
    assert len(curves) == curves[:, 2].argmin() + 3 < 50
    best = PoseModel.load(tmp_path / BEST_MODEL_FILE_NAME, CPU)
    assert compute_mean_scores(best, poses)["MPJPE"] != compute_mean_scores(model, poses)["MPJPE"]


def test_schedule_warms_up_and_drops_at_milestones():
    synthpose = TrainingSchedule(30, 32, 5e-4, [15, 20], 10, warm_up_steps=500)

    factors = [synthpose.compute_lr_factor(step, 100) for step in (49, 1499, 1500, 1999, 2000)]

    assert factors == pytest.approx([0.1, 1, 0.1, 0.1, 0.01])


def test_training_resumed_after_early_stop_runs_no_further_epoch(poses, tmp_path, monkeypatch):
    permuted = replace(
        poses, keypoints_px=poses.keypoints_px[:, ::-1], points_mm=poses.points_mm[:, ::-1]
    )

    def run_training():
        model, schedule = (
            create_model("small", 64, [poses], None, 0),
            TrainingSchedule(50, 2, 1e-3, patience=1),
        )
        train_model(model, [poses], permuted, schedule, Augmentation(), 0, tmp_path)
        return [(tmp_path / name).read_bytes() for name in (CURVES_FILE_NAME, BEST_MODEL_FILE_NAME)]

    curves, weights = run_training()
    monkeypatch.setattr(PoseModel, "compute_loss", lambda *_: pytest.fail("a batch was computed"))

    assert len(curves.splitlines()) < 50
    assert run_training() == [curves, weights]

"""The training loop of all pose models, on PyTorch Lightning."""

import logging
import math
import os
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor
from torch.utils.data import DataLoader

from rewild.datasets.pose_dataset import PoseDataset
from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.io.tables import write_csv
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.data.crop_dataset import BalancedBatchSampler, CropDataset, SampleKey
from rewild.pose.model import PoseModel

BEST_MODEL_FILE_NAME = "model.safetensors"
CURVES_FILE_NAME = "curves.csv"
CHECKPOINT_FILE_NAME = "state.ckpt"
_LOG_INTERVAL_S = 10
_MAX_WORKER_COUNT = 8
_progress_logger = logging.getLogger("rewild.progress")


@dataclass(frozen=True)
class TrainingSchedule:
    epochs: int
    batch_size: int
    learning_rate: float
    lr_milestones: Sequence[int] = ()  # epoch counts after which the learning rate is divided
    lr_divisor: float = 10
    warm_up_steps: int = 0
    patience: int = 0  # 0 disables early stopping

    def compute_lr_factor(self, step: int, steps_per_epoch: int) -> float:
        drop_count = sum(step // steps_per_epoch >= epoch for epoch in self.lr_milestones)
        return min((step + 1) / max(self.warm_up_steps, 1), 1) / self.lr_divisor**drop_count


def train_model(
    model: PoseModel,
    train_sets: Sequence[PoseDataset],
    val_set: PoseDataset | None,
    schedule: TrainingSchedule,
    augmentation: Augmentation,
    seed: int,
    output_directory: Path,
) -> None:
    """Train `model`, resuming from the checkpoint in `output_directory` if there is one.

    Writes the loss curves there, and the model with the lowest loss on `val_set`, or else the last.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    # Counting frames instead of images gives `lab` and `wild` epochs of equal length.
    frames_per_epoch = max(len(dataset.get_unique_frame_indices()) for dataset in train_sets)
    sampler = BalancedBatchSampler(
        [len(dataset) for dataset in train_sets], schedule.batch_size, frames_per_epoch, seed
    )
    size = model.metadata.size
    train_crops = CropDataset(train_sets, size, augmentation, output_directory / "train.crops")
    train_loader = _create_loader(train_crops, sampler, model.device)
    val_loader = None
    callbacks: list[Callback] = [_EpochCheckpoint(output_directory)]
    if val_set is not None:
        val_crops = CropDataset([val_set], size, Augmentation(), output_directory / "val.crops")
        val_batches = _list_validation_batches(val_set, schedule.batch_size)
        val_loader = _create_loader(val_crops, val_batches, model.device)
        if schedule.patience:
            callbacks.append(EarlyStopping("val_loss", patience=schedule.patience))

    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        trainer = Trainer(
            accelerator=model.device.type,
            devices=1,
            max_epochs=schedule.epochs,
            callbacks=callbacks,
            # LightningEnvironment keeps this a single process, also in a SLURM job.
            plugins=[LightningEnvironment(), _AtomicCheckpointIO()],
            default_root_dir=output_directory,
            limit_val_batches=0 if val_loader is None else None,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        checkpoint = output_directory / CHECKPOINT_FILE_NAME
        trainer.fit(
            _PoseLightningModule(model.train(), schedule, sampler),
            train_loader,
            val_loader,
            ckpt_path=checkpoint if checkpoint.exists() else None,
            weights_only=True,
        )


def _list_validation_batches(dataset: PoseDataset, batch_size: int) -> list[list[SampleKey]]:
    keys = [SampleKey(0, index, (0,)) for index in dataset.get_unique_frame_indices()]
    return [keys[start : start + batch_size] for start in range(0, len(keys), batch_size)]


def _create_loader(
    crops: CropDataset, batches: Iterable[list[Any]], device: torch.device
) -> DataLoader[Any]:
    if device.type == "cpu":  # the network is the bottleneck, and needs every core
        return DataLoader(crops, batch_sampler=batches)
    return DataLoader(
        crops,
        batch_sampler=batches,
        num_workers=min(int(os.environ.get("OMP_NUM_THREADS", 1)), _MAX_WORKER_COUNT),
        persistent_workers=True,
        worker_init_fn=_disable_opencv_threads,
        pin_memory=device.type == "cuda",
    )


def _disable_opencv_threads(_worker_index: int) -> None:
    cv2.setNumThreads(0)


class _PoseLightningModule(LightningModule):
    def __init__(
        self, model: PoseModel, schedule: TrainingSchedule, sampler: BalancedBatchSampler
    ) -> None:
        super().__init__()
        self.model, self._schedule, self._sampler = model, schedule, sampler
        self.curves: list[dict[str, float]] = []  # one row of curves.csv per finished epoch
        self._losses: dict[str, list[Tensor]] = {"train_loss": [], "val_loss": []}
        self._last_log_time = time.monotonic()

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.Adam(trainable, self._schedule.learning_rate, fused=True)
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: self._schedule.compute_lr_factor(step, len(self._sampler))
        )
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def training_step(self, batch: list[Tensor], batch_index: int) -> Tensor:
        loss = self.model.compute_loss(*batch)
        self._losses["train_loss"].append(loss.detach())
        if time.monotonic() - self._last_log_time > _LOG_INTERVAL_S:  # item() synchronizes CUDA
            self._last_log_time = time.monotonic()
            _progress_logger.info(
                "epoch %d of %d, step %d of %d, loss %.4g",
                self.current_epoch + 1,
                self._schedule.epochs,
                batch_index + 1,
                len(self._sampler),
                loss.item(),
            )
        return loss

    def validation_step(self, batch: list[Tensor], batch_index: int) -> None:
        crops, targets = batch
        self._losses["val_loss"] += [self.model.compute_loss(crops, targets)] * len(crops)

    def on_train_epoch_end(self) -> None:
        mean_losses = {
            name: torch.stack(losses).mean().item()
            for name, losses in self._losses.items()
            if losses
        }
        self._losses = {name: [] for name in self._losses}
        if not all(map(math.isfinite, mean_losses.values())):
            raise InputError(
                f"The loss is not finite in epoch {len(self.curves) + 1}. Lower the learning "
                f"rate (rate={self._schedule.learning_rate})."
            )
        self.log_dict(mean_losses)  # for EarlyStopping, which runs after this hook
        self.curves.append({"epoch": len(self.curves) + 1, **mean_losses})
        self._sampler.epoch = len(self.curves)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["curves"] = self.curves
        # Lightning does not restore this, and would train one more epoch after an early stop.
        checkpoint["should_stop"] = self.trainer.should_stop

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curves = checkpoint["curves"]
        self.trainer.should_stop = checkpoint["should_stop"]
        self._sampler.epoch = len(self.curves)
        _progress_logger.info("Resuming after epoch %d", len(self.curves))


class _EpochCheckpoint(Checkpoint):
    """Writes the best model, the curves and the checkpoint. Lightning runs it after EarlyStopping.

    The checkpoint comes last, so an epoch whose other files are incomplete is repeated.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, _PoseLightningModule)
        val_losses = [epoch.get("val_loss", 0) for epoch in pl_module.curves]
        if val_losses[-1] == min(val_losses):
            pl_module.model.save(self._directory / BEST_MODEL_FILE_NAME)
        write_csv(self._directory / CURVES_FILE_NAME, pl_module.curves)
        trainer.save_checkpoint(self._directory / CHECKPOINT_FILE_NAME, weights_only=False)


class _AtomicCheckpointIO(TorchCheckpointIO):
    """Streams to a temporary file beside the target, with no second copy in memory."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: object = None
    ) -> None:
        with write_atomically(Path(path)) as temporary_path:
            torch.save(checkpoint, temporary_path)

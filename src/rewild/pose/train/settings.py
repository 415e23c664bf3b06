"""The parameters of the `train` job."""

from dataclasses import dataclass

from rewild.datasets.source_specs import DatasetSource


@dataclass(frozen=True, kw_only=True)
class TrainParameters:
    architecture: str  # a key of ARCHITECTURES
    seed: int
    train: tuple[DatasetSource, ...]
    val: DatasetSource | None = None
    size_reference: DatasetSource | None = None  # `train` is subsampled to its frame count
    root: str | None = None
    version: str = ""  # a hash of parameters, code and data; a checkpoint resumes only if equal

    # The keys of the config sections `pose` and `finetune`.
    input_px: int | None
    epochs: int
    patience: int
    batch: int
    rate: float
    rate_drops: list[int]
    drop_by: float
    warm_up_steps: int
    colour_chance: float
    box_jitter: float
    rotate_deg: float
    flip: bool

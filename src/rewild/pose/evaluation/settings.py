"""The parameters of the `evaluate` and `pose_report` jobs."""

from dataclasses import dataclass
from typing import NamedTuple

from rewild.datasets.source_specs import Animal3dSource, DatasetSource, StudySource


class EvaluationSet(NamedTuple):
    title: str
    source: DatasetSource


@dataclass(frozen=True)
class EvaluateParameters:
    task: str  # "pose", "animal3d" or "finetune"
    tests: tuple[EvaluationSet, ...]


@dataclass(frozen=True)
class ReportedRun:
    name: str
    architecture: str
    variant: str  # the training set, or the initialization in `finetune`


@dataclass(frozen=True)
class KeypointMapSources:
    """The datasets from which the report takes one image each, to show the keypoint map."""

    study: StudySource
    animal3d: Animal3dSource


@dataclass(frozen=True)
class ReportParameters:
    task: str
    runs: tuple[ReportedRun, ...]
    map_sources: KeypointMapSources | None = None  # only for the task "animal3d"

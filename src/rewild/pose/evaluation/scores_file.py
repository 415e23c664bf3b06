"""The file that the `evaluate` job writes for one model, and the report reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from rewild.io.atomic import write_atomically
from rewild.utils.arrays import FloatArray


@dataclass(frozen=True)
class EvaluationMetadata:
    keypoint_names: list[str]
    subjects: dict[str, list[str]]  # the subject of each image, by test set title
    weights: str  # the title of the initial weights
    parameter_count: int
    latency_ms: float
    hardware: str


@dataclass(frozen=True)
class ModelScores:
    metadata: EvaluationMetadata
    scores: dict[str, dict[str, FloatArray]]  # (images, keypoints), by test set title and metric
    examples_jpeg: bytes

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            f"{index} {metric}": values.astype(np.float32)
            for index, title in enumerate(self.metadata.subjects)
            for metric, values in self.scores[title].items()
        }
        with write_atomically(path) as temporary_path:
            np.savez_compressed(
                temporary_path,
                metadata=msgspec.json.encode(self.metadata).decode(),
                examples_jpeg=np.frombuffer(self.examples_jpeg, np.uint8),
                **arrays,
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            metadata = msgspec.json.decode(arrays["metadata"].item(), type=EvaluationMetadata)
            scores = {
                title: {
                    key.partition(" ")[2]: arrays[key]
                    for key in arrays
                    if key.startswith(f"{index} ")
                }
                for index, title in enumerate(metadata.subjects)
            }
            return cls(metadata, scores, arrays["examples_jpeg"].tobytes())

"""The in-memory dataset that training, evaluation and the exports share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from rewild.geometry.camera import Camera
from rewild.keypoints.schema import KeypointSchema
from rewild.utils.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class PoseSample:
    path: Path
    subject: str
    frame_id: tuple[Hashable, ...]  # equal for the composites of one frame on several backgrounds
    box: FloatArray  # x, y, width, height in pixels
    camera: Camera  # with identity extrinsics


@dataclass(frozen=True)
class PoseDataset:
    schema: KeypointSchema
    samples: list[PoseSample]
    keypoints_px: FloatArray  # (samples, keypoints, 2); NaN if unlabeled
    visibility_flags: IntArray  # (samples, keypoints), as in COCO
    points_mm: FloatArray  # (samples, keypoints, 3) in camera space; NaN without a 3D label

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def boxes(self) -> FloatArray:
        return np.reshape([sample.box for sample in self.samples], (-1, 4))

    def get_unique_frame_indices(self) -> list[int]:
        """Return one sample index per frame, however many backgrounds the frame has."""
        return list({sample.frame_id: index for index, sample in enumerate(self.samples)}.values())

    def select_samples(self, sample_indices: Sequence[int] | IntArray) -> Self:
        indices = np.asarray(sample_indices, int)
        return type(self)(
            self.schema,
            [self.samples[index] for index in indices],
            self.keypoints_px[indices],
            self.visibility_flags[indices],
            self.points_mm[indices],
        )

    def with_schema(self, schema: KeypointSchema) -> Self:
        """Reindex the keypoints by name. Those that this dataset lacks are unlabeled."""
        indices = np.array(self.schema.find_indices(schema.names))
        is_missing = indices < 0
        keypoints_px, points_mm = self.keypoints_px[:, indices], self.points_mm[:, indices]
        flags = self.visibility_flags[:, indices]
        keypoints_px[:, is_missing] = np.nan
        points_mm[:, is_missing] = np.nan
        flags[:, is_missing] = 0
        return type(self)(schema, self.samples, keypoints_px, flags, points_mm)

    def drop_unlabeled(self) -> Self:
        return self.select_samples(np.flatnonzero(self.visibility_flags.any(axis=1)))

"""The output of the rule `audit_view`: one sequence's patches for the probe, and its flicker."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from rewild.io.atomic import write_atomically
from rewild.utils.arrays import FloatArray, Image, IntArray

# A patch is centered on a label, on fur that was not inpainted, or on an inpainted decoy.
LABEL, FUR, DECOY = range(3)
PATCH_SIZE_PX = 32


@dataclass(frozen=True)
class AuditSamples:
    patches: Image  # (patches, PATCH_SIZE_PX, PATCH_SIZE_PX, 3)
    kinds: IntArray  # LABEL, FUR or DECOY
    folds: IntArray  # 0 or 1, for cross-validation
    locations: FloatArray  # (patches, 3): frame index, x, y
    flicker: float  # temporal change of inpainted pixels, relative to their surroundings'
    marker_radius_px: float  # at the scale of the patches

    def subsample_patches(self, max_count: int) -> Self:
        indices = np.random.default_rng(0).permutation(len(self.kinds))[:max_count]
        return replace(
            self,
            patches=self.patches[indices],
            kinds=self.kinds[indices],
            folds=self.folds[indices],
            locations=self.locations[indices],
        )

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            np.savez(
                temporary_path,
                patches=self.patches,
                kinds=self.kinds,
                folds=self.folds,
                places=self.locations,  # the key of format version 1
                flicker=self.flicker,
                radius_px=self.marker_radius_px,
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(
                patches=arrays["patches"],
                kinds=arrays["kinds"],
                folds=arrays["folds"],
                locations=arrays["places"],
                flicker=float(arrays["flicker"]),
                marker_radius_px=float(arrays["radius_px"]),
            )

"""The record of where markers lie in an image. `rewild.markers.footprints` rasterizes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rewild.utils.arrays import BoolArray, IntArray

_AxisIndex = int | slice | None | IntArray | BoolArray


@dataclass(frozen=True)
class MarkerFootprints:
    """Image-space footprints of markers. NaN marks a marker that is not inpainted.

    The fields share their leading axes, such as (frames, markers), which indexing selects from.
    """

    centers_px: NDArray[np.float32]  # (..., 2), pixel centers at integers
    radii_px: NDArray[np.float32]  # (...)
    motion_blur_px: NDArray[np.float32]  # (..., 2), half the displacement during the exposure

    @classmethod
    def from_arrays(
        cls, centers_px: ArrayLike, radii_px: ArrayLike, motion_blur_px: ArrayLike = 0
    ) -> Self:
        """Copy the arguments as float32. The last two are broadcast to match `centers_px`."""
        centers = np.array(centers_px, np.float32)
        return cls(
            centers,
            np.full(centers.shape[:-1], radii_px, np.float32),
            np.full(centers.shape, motion_blur_px, np.float32),
        )

    def __len__(self) -> int:
        return len(self.radii_px)

    def __getitem__(self, index: _AxisIndex | tuple[_AxisIndex, ...]) -> Self:
        return type(self)(self.centers_px[index], self.radii_px[index], self.motion_blur_px[index])

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    @property
    def is_valid(self) -> BoolArray:
        return np.isfinite(self.centers_px).all(axis=-1) & np.isfinite(self.radii_px)

    def keep_where(self, mask: BoolArray) -> Self:
        """Return a copy that is NaN where `mask` is false."""
        return type(self)(
            np.where(mask[..., None], self.centers_px, np.nan),
            np.where(mask, self.radii_px, np.nan),
            np.where(mask[..., None], self.motion_blur_px, np.nan),
        )

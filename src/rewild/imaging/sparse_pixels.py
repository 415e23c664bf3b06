"""Replacement colors for a sparse set of an image's pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rewild.utils.arrays import Image, IntArray


class SparsePixels(NamedTuple):
    flat_indices: IntArray  # row * width + column
    colors: Image

    @classmethod
    def from_image(cls, image: Image, flat_indices: IntArray) -> "SparsePixels":
        return cls(flat_indices.astype(np.int32), image.reshape(-1, 3)[flat_indices])

    @classmethod
    def from_index_arrays(cls, image: Image, index_arrays: Sequence[IntArray]) -> "SparsePixels":
        """Take the union of arrays of flat indices. `np.unique` takes ten times as long."""
        sorted_indices = np.sort(np.concatenate(index_arrays))
        return cls.from_image(image, sorted_indices[np.diff(sorted_indices, prepend=-1) > 0])

    @classmethod
    def from_deltas(cls, index_deltas: IntArray, colors: Image) -> "SparsePixels":
        return cls(index_deltas.cumsum(dtype=np.int32), colors)

    def to_deltas(self) -> tuple[IntArray, Image]:
        """Delta-encode the indices for storage: nearly all deltas are 1, so they compress well."""
        return np.diff(self.flat_indices, prepend=np.int32(0)), self.colors

    def paste_into(self, image: Image) -> Image:
        """Modify `image` in place and return it."""
        image[np.divmod(self.flat_indices, image.shape[1])] = self.colors
        return image

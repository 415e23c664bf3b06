"""The interface of a matting back end."""

from typing import Protocol

from rewild.artifacts.clean_plate import CleanPlate
from rewild.geometry.boxes import Box
from rewild.utils.arrays import BoolArray, Image


class Matter(Protocol):
    is_single_threaded: bool  # if so, it is called for several frames at once

    def estimate_matte(
        self, image: Image, box: Box, mask: BoolArray, trimap: Image, plate: CleanPlate | None
    ) -> tuple[Image, Image]:
        """Return alpha (0 to 255) and the foreground color, both of the size of `box`.

        `image` is the full frame. `mask`, `trimap` and `plate` cover `box`.
        """

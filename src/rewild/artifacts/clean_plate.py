"""The clean plate: a static camera's background without the subject."""

from dataclasses import dataclass
from pathlib import Path

from rewild.artifacts.array_stream import read_array_stream, write_array_stream
from rewild.geometry.boxes import Box
from rewild.utils.arrays import BoolArray, Image


@dataclass(frozen=True)
class CleanPlate:
    image: Image
    is_valid: BoolArray

    def crop_to_box(self, box: Box) -> "CleanPlate":
        return CleanPlate(self.image[box.slices], self.is_valid[box.slices])


def write_clean_plate(path: Path, plate: CleanPlate | None) -> None:
    write_array_stream(path, [] if plate is None else [(0, (plate.image, plate.is_valid))])


def read_clean_plate(path: Path) -> CleanPlate | None:
    return next((CleanPlate(*arrays) for _, arrays in read_array_stream(path)), None)

"""The output of the `segment` stage: each frame's masks, and whether it enters the datasets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from pycocotools import mask as rle

from rewild.geometry.boxes import Box
from rewild.io.atomic import write_atomically
from rewild.utils.arrays import BoolArray, Size


@dataclass(frozen=True)
class SubjectMask:
    """A binary mask in COCO's run-length encoding."""

    image_size: Size
    bbox: tuple[int, int, int, int]  # x, y, width, height
    area: int
    counts: str

    @classmethod
    def encode(cls, image_size: Size, box: Box, mask: BoolArray) -> Self:
        """Encode `mask`, which covers `box` of the image."""
        full_mask = np.zeros(image_size[::-1], np.uint8, order="F")
        full_mask[box.slices] = mask
        encoded = rle.encode(full_mask)
        x, y, width, height = rle.toBbox(encoded).astype(int).tolist()
        area = int(rle.area(encoded))
        return cls(image_size, (x, y, width, height), area, encoded["counts"].decode())

    def decode(self, margin_px: int = 0) -> tuple[Box, BoolArray]:
        """Return the bounding box padded by `margin_px`, and the mask inside it."""
        full_mask = rle.decode(self.to_coco()["segmentation"])
        x, y, width, height = self.bbox
        box = Box(x, y, x + width, y + height).pad_by(margin_px).clip_to_image(self.image_size)
        return box, np.ascontiguousarray(full_mask[box.slices]).view(bool)

    def to_coco(self) -> dict[str, Any]:
        segmentation = {"size": list(self.image_size[::-1]), "counts": self.counts}
        return {"bbox": list(self.bbox), "area": self.area, "segmentation": segmentation}


@dataclass(frozen=True)
class FrameQuality:
    severities: dict[str, float]  # by check; the frame fails a check at 1 or more
    residual_marker_count: int  # markers that are still detected after inpainting
    outside_marker_count: int  # markers that lie outside the mask
    rejection_reason: str  # empty if the frame enters the datasets


@dataclass(frozen=True)
class SegmentedFrame:
    frame_index: int
    masks: tuple[SubjectMask, ...]  # one per subject
    quality: FrameQuality

    @property
    def is_accepted(self) -> bool:
        return not self.quality.rejection_reason


def write_segmented_frames(path: Path, frames: Iterable[SegmentedFrame]) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(msgspec.json.encode(frame) + b"\n" for frame in frames)


def read_segmented_frames(path: Path) -> Iterator[SegmentedFrame]:
    """Yield every frame with the subject in view, including the rejected ones."""
    with path.open("rb") as file:
        yield from map(msgspec.json.Decoder(SegmentedFrame).decode, file)


def read_accepted_frames(path: Path) -> Iterator[SegmentedFrame]:
    return (frame for frame in read_segmented_frames(path) if frame.is_accepted)


def read_accepted_frame_indices(path: Path) -> list[int]:
    return [frame.frame_index for frame in read_accepted_frames(path)]

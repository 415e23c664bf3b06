"""The output of the `inpaint` stage. Only the changed pixels of each frame are stored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rewild.artifacts.array_stream import read_array_stream, write_array_stream
from rewild.imaging.sparse_pixels import SparsePixels
from rewild.io.video import FrameReader, create_frame_reader
from rewild.utils.arrays import Image


@dataclass(frozen=True)
class InpaintedFrame:
    frame_index: int
    pixels: SparsePixels  # in the full frame
    hole_radius_px: float  # the median over the frame's markers; NaN if it was not measured


def create_clean_frame_reader(
    read_frames: FrameReader, inpainted: Iterable[InpaintedFrame]
) -> FrameReader:
    """Return a reader of the frames without markers. It iterates over `inpainted` once per call."""

    def read_clean_frames(frame_indices: Sequence[int]) -> Iterator[Image]:
        requested = set(frame_indices)
        pixels = (frame.pixels for frame in inpainted if frame.frame_index in requested)
        return map(SparsePixels.paste_into, pixels, read_frames(frame_indices))

    return read_clean_frames


def read_clean_frames(
    video: Path, inpainted: Path, frame_indices: Sequence[int]
) -> Iterator[Image]:
    """Decode the frames at ascending `frame_indices`, and apply the file `inpainted` to them."""
    reader = create_clean_frame_reader(create_frame_reader(video), read_inpainted_frames(inpainted))
    return reader(frame_indices)


def write_inpainted_frames(path: Path, frames: Iterable[InpaintedFrame]) -> None:
    write_array_stream(
        path,
        (
            (frame.frame_index, (*frame.pixels.to_deltas(), frame.hole_radius_px))
            for frame in frames
        ),
    )


def read_inpainted_frames(path: Path) -> Iterator[InpaintedFrame]:
    for frame_index, (deltas, colors, hole_radius_px) in read_array_stream(path):
        pixels = SparsePixels.from_deltas(deltas, colors)
        yield InpaintedFrame(frame_index, pixels, float(hole_radius_px))

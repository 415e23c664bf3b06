"""Streaming readers of videos and image directories, and an H.264 writer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.io.image_sequence import infer_frame_numbers, list_frame_files
from rewild.io.images import read_image
from rewild.utils.arrays import FloatArray, Image, Size
from rewild.utils.limits import MAX_VIDEO_FRAMES

_HINT = "Check that it plays, and copy or export it again."
# From ascending frame indices to those frames, as new BGR arrays that the caller may modify.
FrameReader = Callable[[Sequence[int]], Iterator[Image]]


@dataclass(frozen=True)
class VideoMetadata:
    """Properties that are available without decoding the whole video."""

    size: Size  # after the display rotation
    estimated_frame_count: int  # container headers can be wrong
    frame_rate: Fraction = Fraction(30)  # nominal; the timestamps are authoritative


def read_video_metadata(path: Path) -> VideoMetadata:
    size = next(read_frames(path, [0])).shape[1::-1]
    if path.is_dir():
        return VideoMetadata(size, len(list_frame_files(path)))
    with _open_container(path) as container:
        stream = container.streams.video[0]
        duration_s = (container.duration or 0) / av.time_base
        frame_count = stream.frames or round(duration_s * (stream.guessed_rate or 0))
        return VideoMetadata(
            size, frame_count, Fraction(str(stream.guessed_rate or VideoMetadata.frame_rate))
        )


def check_frame_count(path: Path, frame_count: int) -> None:
    if frame_count > MAX_VIDEO_FRAMES:
        raise InputError(
            f"{path} has over {MAX_VIDEO_FRAMES:,} frames, the limit. "
            "Split it into trials, with one row each."
        )


def read_timestamps(
    path: Path, sample_interval: int = 1, on_sample: Callable[[int, Image], None] | None = None
) -> FloatArray:
    """Return each frame's time since the first: in seconds, or in frames for a directory.

    Every frame is decoded, since phones record at a variable rate. `on_sample` receives the index
    and the image of every `sample_interval`-th frame.
    """
    times_s = []
    for index, (time_s, load_image) in enumerate(_iterate_frames(path)):
        check_frame_count(path, index + 1)  # the header's count can be wrong
        times_s.append(time_s)
        if on_sample and index % sample_interval == 0:
            on_sample(index, load_image())
    if path.is_dir():
        return infer_frame_numbers(list_frame_files(path))
    if not times_s:
        raise InputError(f"{path} has no frames. {_HINT}")
    with _open_container(path) as container:
        rate = container.streams.video[0].guessed_rate
        # These store only a rate. FFmpeg synthesizes timestamps, out of order with B-frames.
        if rate and (container.format.name == "avi" or np.isnan(times_s).all()):
            return _regularize_timestamps(np.sort(times_s), float(rate))
    if np.isnan(times_s[0]) or not (np.diff(times_s) > 0).all():
        raise InputError(f"{path} has missing or unordered timestamps. Export it again as MP4.")
    return np.subtract(times_s, times_s[0])


def convert_to_seconds(path: Path, timestamps: FloatArray, fps: float | None) -> FloatArray:
    """Convert the result of `read_timestamps`. `fps`, if given, overrides the video's rate."""
    if fps is None:
        return timestamps
    if path.is_dir() or len(timestamps) < 2:
        return timestamps / fps
    steps = np.diff(timestamps)
    frame_steps = np.maximum(np.round(steps / np.median(steps)), 1)  # above 1 at dropped frames
    return np.append(0, frame_steps.cumsum()) / fps


def read_frames(path: Path, indices: Iterable[int]) -> Iterator[Image]:
    """Yield the upright (height, width, 3) BGR frames at ascending `indices`."""
    frames = enumerate(_iterate_frames(path))
    for requested_index in indices:
        image = next(
            (load_image() for index, (_, load_image) in frames if index == requested_index), None
        )
        if image is None:
            raise InputError(f"{path} ends before frame {requested_index}. {_HINT}")
        yield image


def create_frame_reader(path: str | Path) -> FrameReader:
    """Return a reader of a video or an image directory. Each call decodes it from the start."""
    return partial(read_frames, Path(path))


def read_all_frames(path: Path) -> Iterator[Image]:
    return (load_image() for _, load_image in _iterate_frames(path))


@contextmanager
def open_video_writer(
    path: Path, size: Size, rate: int | Fraction, crf: int = 17
) -> Iterator[Callable[[Image], None]]:
    """Yield a function that appends a BGR frame to an H.264 file."""
    with (
        write_atomically(path) as temporary_path,
        av.open(f"file:{temporary_path}", "w") as container,
    ):
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        # With AVX-512, x264 would otherwise give different pixels on each run at some widths.
        options["x264-params"] = "cpu-independent=1"
        stream = container.add_stream("libx264", rate, options)
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.pix_fmt = "yuv420p"
        yield lambda image: container.mux(
            stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24"))
        )
        container.mux(stream.encode())


def _regularize_timestamps(times_s: FloatArray, rate: float) -> FloatArray:
    """Keep ascending times, whose gaps are dropped frames. Otherwise derive them from `rate`."""
    return times_s - times_s[0] if (np.diff(times_s) > 0).all() else np.arange(len(times_s)) / rate


def _iterate_frames(path: Path) -> Iterator[tuple[float, Callable[[], Image]]]:
    """Yield each frame's timestamp in seconds, and a function that loads its image."""
    if path.is_dir():
        files = list_frame_files(path)
        expected_shape = read_image(files[0]).shape
        yield from (
            (np.nan, partial(_read_image_with_shape, file, expected_shape)) for file in files
        )
        return
    with _open_container(path) as container:
        sizes, codec = set(), container.streams.video[0].cctx
        codec.thread_type, codec.thread_count = "AUTO", cv2.getNumThreads()
        for frame in container.decode(video=0):
            sizes.add((frame.width, frame.height, frame.rotation))
            if len(sizes) > 1:
                raise InputError(f"{path} has frames of several sizes. {_HINT}")
            yield np.nan if frame.time is None else frame.time, partial(_convert_upright, frame)


def _read_image_with_shape(file: Path, expected_shape: tuple[int, ...]) -> Image:
    if (image := read_image(file)).shape != expected_shape:
        raise InputError(f"{file} differs in size from the first frame. Replace or remove it.")
    return image


def _convert_upright(frame: av.VideoFrame) -> Image:
    image = frame.to_ndarray(format="bgr24")
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))


@contextmanager
def _open_container(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        # FFmpeg would parse a name such as "12:30.mp4" as a URL.
        with av.open(f"file:{path}") as container:
            if not container.streams.video:
                raise InputError(f"{path} holds no video. Specify the trial's video file instead.")
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {error.strerror}. {_HINT}") from error

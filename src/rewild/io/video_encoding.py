"""Encodes edited frames at high quality, with the timing of the video that they came from."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from rewild.io.video import read_video_metadata
from rewild.utils.arrays import FloatArray, Image

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
_X264_OPTIONS = {"crf": "12", "preset": "veryfast"}
# The default conversion truncates, which darkens the frames.
_CONVERSION_FLAGS = Interpolation.BICUBIC | Interpolation.ACCURATE_RND


def encode_video_like(
    source: Path, path: Path, frames: Iterable[Image], times_s: FloatArray
) -> None:
    """Write the upright BGR `frames` at `times_s` as H.264, in the time base of `source`."""
    metadata = read_video_metadata(source)
    with av.open(f"file:{source}") as source_container:
        time_base = Fraction(str(source_container.streams.video[0].time_base))
    end_s = times_s[-1] + float(1 / metadata.frame_rate)
    ticks = np.round(np.append(times_s, end_s) / float(time_base)).astype(int)
    durations = dict(zip(ticks[:-1].tolist(), np.diff(ticks).tolist(), strict=True))
    # 4:2:0 plays everywhere, but cannot represent an odd width or height.
    pixel_format = "yuv444p" if any(side % 2 for side in metadata.size) else "yuv420p"

    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", metadata.frame_rate, _X264_OPTIONS)
        stream.time_base = stream.cctx.time_base = time_base
        stream.cctx.width, stream.cctx.height = metadata.size
        stream.cctx.pix_fmt = pixel_format
        stream.cctx.colorspace, stream.cctx.color_range = Colorspace.ITU709, ColorRange.MPEG

        def encode_frame(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                assert packet.pts is not None
                packet.duration = durations[packet.pts]
                container.mux(packet)

        for image, timestamp in zip(frames, durations, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(
                format=pixel_format,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                interpolation=_CONVERSION_FLAGS,
            )
            frame.pts, frame.time_base = timestamp, time_base
            encode_frame(frame)
        encode_frame(None)

import av
import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rewild.errors import InputError
from rewild.io.video import (
    convert_to_seconds,
    open_video_writer,
    read_frames,
    read_timestamps,
    read_video_metadata,
)
from rewild.simulator.scene import Scene


def write_video(path, ticks, rotation=0):
    """Frame n has the gray level 40 n, and a white top left corner."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 50, {"crf": "5"})
        stream.cctx.width, stream.cctx.height = 64, 32
        stream.set_display_rotation(rotation)
        for frame_index, tick in enumerate(ticks):
            image = np.full((32, 64, 3), 40 * frame_index, np.uint8)
            image[:8, :8] = 255
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_read_timestamps_follows_variable_frame_rate(tmp_path):
    video = write_video(tmp_path / "12:30.mp4", [5, 6, 9, 10])

    times_s = read_timestamps(video)

    assert_allclose(times_s, [0, 0.02, 0.08, 0.1])


def test_read_frames_indexes_variable_rate_video_by_decoded_frame(tmp_path):
    video = write_video(tmp_path / "12:30.mp4", [5, 6, 9, 10])

    assert read_video_metadata(video).size == (64, 32)
    assert_allclose([frame[20, 40, 0] for frame in read_frames(video, [1, 3])], [40, 120], atol=6)


@pytest.mark.parametrize(
    ("rotation", "size", "corner"), [(90, (32, 64), (-1, 0)), (180, (64, 32), (-1, -1))]
)
def test_read_frames_applies_display_rotation(tmp_path, rotation, size, corner):
    video = write_video(tmp_path / "phone.mp4", [0, 1], rotation)

    assert read_video_metadata(video).size == size
    assert next(read_frames(video, [0]))[corner].min() > 240


def test_read_timestamps_rejects_truncated_video_by_name(tmp_path):
    video = write_video(tmp_path / "cut.mp4", [0, 1])
    video.write_bytes(video.read_bytes()[:300])

    with pytest.raises(InputError, match=r"cut\.mp4 .*export it again"):
        read_timestamps(video)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "size"),
    [
        ("ten_bit.mkv", "libx264", "yuv420p10le", (64, 32)),
        ("gray.mkv", "ffv1", "gray", (63, 31)),
        ("gray_16.mkv", "ffv1", "gray16le", (64, 32)),
        ("odd.webm", "libvpx-vp9", "yuv420p", (63, 31)),
        ("reordered.avi", "libx264", "yuv420p", (64, 32)),
        ("stills.avi", "mjpeg", "yuvj422p", (64, 32)),
        ("bare.h264", "libx264", "yuv420p", (64, 32)),
        ("camcorder.mts", "libx264", "yuv420p", (64, 32)),
        ("studio.mov", "prores", "yuv422p10le", (64, 32)),
    ],
)
def test_read_frames_supports_any_container_depth_and_size(
    tmp_path, name, codec, pixel_format, size
):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, 50)
        (stream.cctx.width, stream.cctx.height), stream.cctx.pix_fmt = size, pixel_format
        for frame_index in range(12):
            image = np.full((*size[::-1], 3), 60 + 12 * frame_index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())

    frames = np.array(list(read_frames(tmp_path / name, range(12))))

    assert_allclose(read_timestamps(tmp_path / name), np.arange(12) / 50, atol=1e-3)
    assert frames.shape == (12, *size[::-1], 3)
    assert_allclose(frames.mean(axis=(1, 2, 3)), 60 + 12 * np.arange(12), atol=5)


def write_image_directory(directory, names):
    for level, name in enumerate(names):
        cv2.imwrite(directory / name, np.full((8, 8), level, np.uint8))
    return directory


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        ("f8.png f9.png f10.png f11.png f13.png", [0, 1, 2, 3, 5]),
        ("1000.png 1033.png 1067.png 1100.png 1167.png", [0, 1, 2, 3, 5]),
        ("a2.png A10.png b1.png b2.png b30.PNG", [0, 1, 2, 3, 4]),
    ],
)
def test_image_directory_has_natural_order_and_dropped_frames(tmp_path, names, frames):
    directory = write_image_directory(tmp_path, names.split())
    (directory / "._f1.png").write_text("macOS")
    (directory / "Thumbs.db").write_text("Windows")

    assert [image[0, 0, 0] for image in read_frames(directory, range(5))] == [0, 1, 2, 3, 4]
    assert_allclose(
        convert_to_seconds(directory, read_timestamps(directory), fps=10), np.divide(frames, 10)
    )


def test_read_frames_rejects_frame_of_different_size(tmp_path):
    cv2.imwrite(write_image_directory(tmp_path, ["1.png"]) / "2.png", np.zeros((9, 8), np.uint8))

    with pytest.raises(InputError, match=r"2\.png differs in size"):
        list(read_frames(tmp_path, [1]))


def test_convert_to_seconds_overrides_rate_and_keeps_dropped_frames(tmp_path):
    video = write_video(tmp_path / "slow.mp4", [0, 1, 2, 4])

    assert_allclose(
        convert_to_seconds(video, read_timestamps(video), fps=200), [0, 0.005, 0.01, 0.02]
    )


def test_open_video_writer_is_deterministic(tmp_path):
    rng, scene, file_hashes = np.random.default_rng(0), Scene(4, (960, 540)), set()
    images = [scene.render_frame(frame / 30).marked for frame in range(12)]
    for _ in range(12):
        # The output must not depend on the contents of freed memory.
        [rng.integers(0, 256, size, np.uint8) for size in rng.integers(1000, 2_000_000, 30)]
        with open_video_writer(tmp_path / "a.mp4", (960, 540), 30) as write_frame:
            for image in images:
                write_frame(image)
        file_hashes.add(hash((tmp_path / "a.mp4").read_bytes()))

    assert len(file_hashes) == 1

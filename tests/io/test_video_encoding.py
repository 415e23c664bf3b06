import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rewild.io.video import read_all_frames, read_timestamps
from rewild.io.video_encoding import VIDEO_SUFFIXES, encode_video_like


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
@pytest.mark.parametrize(("width", "height"), [(64, 48), (65, 47)])
def test_encode_video_like_preserves_timing_orientation_and_color(tmp_path, suffix, width, height):
    source, output = tmp_path / "source.mp4", tmp_path / f"output{suffix}"
    frame_numbers = [0, 1, 2, 5, 6, 8]  # with dropped frames
    image = np.full((height, width, 3), (40, 120, 200), np.uint8)
    image[:16, :16] = (200, 60, 30)
    with av.open(source, "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "0"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = width, height, "yuv444p"
        stream.set_display_rotation(90)
        for frame_number in frame_numbers:
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = frame_number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())

    encode_video_like(source, output, read_all_frames(source), read_timestamps(source))

    assert_allclose(read_timestamps(output), np.divide(frame_numbers, 25))
    frames = np.array(list(read_all_frames(output)), float)
    assert frames.shape == (6, width, height, 3)
    assert np.abs(frames - np.rot90(image)).mean() < 2

"""Inputs that exceed a limit are rejected before any processing."""

import numpy as np
import pytest

from rewild.captures.capture import read_capture
from rewild.captures.mocap.trc_writer import write_trc
from rewild.captures.sheet import read_sheet
from rewild.errors import InputError
from rewild.io import video
from rewild.io.images import write_image
from rewild.utils.limits import MAX_IMAGE_SIDE_PX, MAX_MARKERS, MAX_SHEET_ROWS


def test_read_sheet_rejects_too_many_rows(tmp_path):
    rows = (f"s{index},a,b,c,d\n" for index in range(MAX_SHEET_ROWS + 1))
    (tmp_path / "a.csv").write_text("sequence,subject,video,markers,calibration\n" + "".join(rows))

    with pytest.raises(InputError, match=r"a\.csv has over 50,000 rows"):
        read_sheet(tmp_path / "a.csv")


def test_read_capture_reports_oversized_frames_and_too_many_markers_together(tmp_path):
    write_image(tmp_path / "frames/0.png", np.zeros((2, MAX_IMAGE_SIDE_PX + 1, 3), np.uint8))
    names = [f"m{index}" for index in range(MAX_MARKERS + 1)]
    write_trc(tmp_path / "a.trc", names, 0, 100, np.ones((2, len(names), 3)))

    with pytest.raises(InputError, match=r"frames has a side of 8193 px.*a\.trc has 1,001 markers"):
        read_capture(tmp_path / "frames", tmp_path / "a.trc", tmp_path / "a.toml")


@pytest.fixture
def overlong_video(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_VIDEO_FRAMES", 3)
    with video.open_video_writer(path := tmp_path / "a.mp4", (16, 16), 30) as write_frame:
        for _ in range(4):
            write_frame(np.zeros((16, 16, 3), np.uint8))
    return path


def test_read_capture_rejects_too_many_frames_in_header(overlong_video, tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4 has over 3 frames"):
        read_capture(overlong_video, tmp_path / "a.trc", tmp_path / "a.toml")


def test_read_timestamps_rejects_too_many_decoded_frames(overlong_video):
    with pytest.raises(InputError, match="has over 3 frames"):
        video.read_timestamps(overlong_video)

"""The command `rewild remove-markers`."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from rewild.captures.calibration.toml import write_toml_camera
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.cli import app
from rewild.io.video import open_video_writer, read_all_frames, read_timestamps

# The subject is fully in view, then partly, then not at all.
SCENE_TIMES_S = [-0.005, *np.arange(6) / 30, *np.arange(0.4, 3, 0.4)]
INPUTS = "video.mp4 markers.c3d --calibration calibration.toml"


@pytest.fixture(scope="module")
def rendered_frames(scene):
    return [scene.render_frame(time_s) for time_s in SCENE_TIMES_S]


@pytest.fixture(scope="module")
def capture_directory(tmp_path_factory, scene, rendered_frames):
    """A capture whose markers are all unlabelled, and are not tracked in the first frame."""
    directory = tmp_path_factory.mktemp("capture")
    positions_mm = np.array([scene.compute_marker_positions(time_s) for time_s in SCENE_TIMES_S])
    positions_mm[0] = np.nan
    names = [f"*{index}" for index in range(positions_mm.shape[1])]
    write_c3d(directory / "markers.c3d", names, 30, positions_mm)
    write_toml_camera(directory / "calibration.toml", scene.camera)
    with open_video_writer(directory / "video.mp4", scene.camera.size, 30) as write_frame:
        for frame in rendered_frames:
            write_frame(frame.marked)
    return directory


@pytest.fixture
def run_command(capture_directory, monkeypatch):
    monkeypatch.chdir(capture_directory)
    return lambda arguments, *paths: CliRunner().invoke(
        app, ["remove-markers", *arguments.split(), *map(str, paths)], catch_exceptions=False
    )


def test_remove_markers_inpaints_every_frame(run_command, scene, rendered_frames, tmp_path):
    result = run_command(f"{INPUTS} --out", output := tmp_path / "clean.mp4")

    assert result.exit_code == 0, result.output
    assert_allclose(read_timestamps(output), np.arange(len(SCENE_TIMES_S)) / 30)
    in_view_fractions = []
    input_frames = read_all_frames(Path("video.mp4"))
    for time_s, rendered, input_image, image in zip(
        SCENE_TIMES_S, rendered_frames, input_frames, read_all_frames(output), strict=True
    ):
        centers_px = scene.camera.project(scene.compute_marker_positions(time_s))
        in_view_fractions.append(scene.camera.is_in_image(centers_px).mean())
        is_background = rendered.matte == 0
        assert cv2.PSNR(image[is_background], input_image[is_background]) > 40
        is_marker = cv2.absdiff(rendered.marked, rendered.unmarked).max(axis=2) > 40
        if is_marker.any():
            input_error, output_error = (
                cv2.absdiff(frame, rendered.unmarked)[is_marker].mean()
                for frame in (input_image, image)
            )
            assert output_error < 0.4 * input_error
    assert {0, 1} <= set(in_view_fractions)
    assert any(0 < fraction < 0.7 for fraction in in_view_fractions)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("video.mp4 markers.c3d --out new.mp4", "Missing option '--calibration'"),
        (f"{INPUTS} --out video.mp4", "video.mp4 already exists"),
        (f"{INPUTS} --out new.gif", "must end in one of"),
        (f"{INPUTS} --out markers.c3d/new.mp4", "writable directory"),
        (f"{INPUTS} --out new.mp4 --camera missing", "Set --camera to one of"),
        (f"{INPUTS} --out new.mp4 --diameter-mm nan", "not from 1 to 100"),
        ("absent.mp4 markers.c3d --calibration calibration.toml --out new.mp4", "does not exist"),
        ("markers.c3d video.mp4 --calibration calibration.toml --out new.mp4", "markers.c3d"),
    ],
)
def test_remove_markers_reports_bad_input_and_writes_nothing(
    run_command, capture_directory, arguments, expected_message
):
    contents = {path: path.read_bytes() for path in capture_directory.iterdir()}

    result = run_command(arguments)

    assert result.exit_code != 0 and expected_message in result.output
    assert {path: path.read_bytes() for path in capture_directory.iterdir()} == contents

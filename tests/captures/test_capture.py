import numpy as np
from numpy.testing import assert_allclose

import rewild
from rewild.captures.calibration.toml import write_toml_camera
from rewild.captures.mocap.trc_writer import write_trc
from rewild.io.images import write_image


def test_read_capture_accepts_string_paths_without_camera_or_unit(tmp_path, camera):
    write_image(tmp_path / "frames/0.png", np.zeros((48, 64, 3), np.uint8))
    write_trc(tmp_path / "walk.trc", ["toe"], 0, 100, np.full((2, 1, 3), 5.0))
    write_toml_camera(tmp_path / "lab.toml", camera)

    capture = rewild.read_capture(
        f"{tmp_path}/frames", f"{tmp_path}/walk.trc", f"{tmp_path}/lab.toml"
    )

    assert (capture.video, capture.video_metadata.size) == (tmp_path / "frames", (64, 48))
    assert_allclose(capture.markers.positions, np.full((2, 1, 3), 5.0))
    assert_allclose(capture.selected_camera.camera.matrix, camera.matrix)

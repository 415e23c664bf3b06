import numpy as np
import pytest

from rewild.stages.background.level_camera import LevelCamera
from rewild.stages.background.procedural import render_procedural_background


def make_level_camera(size, pitch_rad):
    return LevelCamera(
        size, max(size), np.divide(size, 2), pitch_rad, height_mm=800, max_subject_distance_mm=2500
    )


@pytest.mark.parametrize("size", [(33, 17), (181, 321), (2050, 400)])
@pytest.mark.parametrize("pitch_rad", [-0.9, 0.1, 1.57])
def test_render_procedural_background_handles_any_size_and_pitch(size, pitch_rad):
    camera = make_level_camera(size, pitch_rad)
    for seed in range(8):
        image = render_procedural_background(np.random.default_rng(seed), camera)

        assert image.shape == (*size[::-1], 3) and image.std() > 2


def test_unproject_to_floor_inverts_project_floor_distance():
    camera = make_level_camera((640, 480), pitch_rad=0.2)
    row = round(camera.project_floor_distance(3000))

    lateral_mm, forward_mm = camera.unproject_to_floor(slice(row, row + 1))

    depth_mm = 3000 * np.cos(0.2) + 800 * np.sin(0.2)
    assert forward_mm[0, 0] == pytest.approx(3000, rel=0.01)
    assert lateral_mm[0, 0] == pytest.approx(-0.5 * depth_mm, rel=0.01)

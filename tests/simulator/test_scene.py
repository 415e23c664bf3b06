import cv2
import numpy as np
import pytest

from rewild.simulator.scene import Scene


@pytest.fixture(scope="module")
def frame(scene):
    return scene.render_frame(0)


@pytest.fixture(scope="module")
def marker_pixels(scene):
    """The (rows, columns) of the markers' projections in `frame`."""
    x, y = scene.camera.project(scene.compute_marker_positions(0)).round().astype(int).T
    return y, x


@pytest.fixture(scope="module")
def small_scenes():
    return [Scene(seed, (320, 180)) for seed in (0, 1)]


def test_render_frame_occludes_far_side_markers(scene, frame):
    is_visible = dict(zip(scene.marker_names, frame.is_visible, strict=True))

    assert len(is_visible) == 29
    assert is_visible["r_grt_trc"] and is_visible["r_shdr"]
    assert not is_visible["l_grt_trc"] and not is_visible["l_shdr"]


def test_render_frame_draws_markers_at_their_projections(frame, marker_pixels):
    colors = frame.marked[marker_pixels][frame.is_visible]

    assert (colors.min(axis=1) > 170).mean() > 0.9


def test_render_frame_marked_and_unmarked_differ_only_near_markers(frame, marker_pixels):
    centers = np.zeros_like(frame.matte)
    centers[marker_pixels] = 1
    is_far_from_markers = cv2.dilate(centers, np.ones((19, 19))) == 0

    assert not (frame.marked != frame.unmarked)[is_far_from_markers].any()


def test_render_frame_has_empty_matte_when_dog_is_out_of_view(small_scenes):
    assert not small_scenes[0].render_frame(30).matte.any()


def test_scene_walking_direction_alternates_with_seed(small_scenes):
    displacements_mm = [
        (scene.compute_marker_positions(1) - scene.compute_marker_positions(0))[:, 0].mean()
        for scene in small_scenes
    ]

    assert displacements_mm[0] > 400 and displacements_mm[1] < -400


def test_scene_withers_height_depends_on_seed(small_scenes):
    heights_mm = [scene.compute_marker_positions(0)[1, 2] for scene in small_scenes]

    assert abs(heights_mm[0] - heights_mm[1]) > 10

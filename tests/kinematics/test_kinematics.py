"""From keypoints in two cameras to a TRC, and on to joint angles."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pose_data import LEG_MARKERS, rotate_camera, write_leg_model

from rewild import read_markers
from rewild.captures.mocap.trc_writer import write_trc
from rewild.errors import InputError
from rewild.geometry.floor import compute_y_up_rotation
from rewild.kinematics import joint_angles_job
from rewild.kinematics.triangulate_job import ViewKeypoints, triangulate_views
from rewild.kinematics.triangulation import apply_low_pass_filter, triangulate_points


def test_triangulate_views_recovers_markers_from_unsynchronized_cameras(scene, tmp_path):
    views = []
    for camera, start_s in ((scene.camera, 0), (rotate_camera(scene.camera, 0.9), -0.013)):
        times_s = start_s + np.arange(40) / 240
        pixels = camera.project([scene.compute_marker_positions(time_s) for time_s in times_s])
        views.append(ViewKeypoints(camera, times_s, np.dstack([pixels, np.ones((40, 29))])))
    views[1].keypoints[:, 4] = np.nan

    times_s, rate, points = triangulate_views(views, low_pass_hz=120)
    write_trc(
        tmp_path / "a.trc", scene.marker_names, 0, rate, points @ compute_y_up_rotation("z").T
    )

    written = read_markers(tmp_path / "a.trc")
    x, y, z = np.transpose(
        [scene.compute_marker_positions(time_s) for time_s in times_s[:36]], (2, 0, 1)
    )
    errors = np.linalg.norm(written.positions[:36] - np.dstack([x, z, -y]), axis=2)
    assert np.delete(errors, 4, axis=1).max() < 1
    assert np.isnan(written.positions[:, 4]).all() and np.isnan(written.positions[36:]).all()
    assert (written.names, written.rate) == (list(scene.marker_names), 240)


@given(st.lists(st.floats(0.3, 2.8), min_size=1, max_size=3), st.integers(0, 99))
def test_triangulate_points_requires_distinct_cameras(scene, angles, seed):
    points = np.random.default_rng(seed).uniform(0, 600, (5, 3))

    def project_and_triangulate(cameras):
        pixels = np.array([camera.project(points) for camera in cameras])
        return triangulate_points(cameras, pixels, np.ones(pixels.shape[:2]))

    assert_allclose(
        project_and_triangulate([rotate_camera(scene.camera, a) for a in [0.0, *angles]]),
        points,
        atol=0.01,
    )
    assert np.isnan(project_and_triangulate([scene.camera] * 2)).all()


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_y_up_rotation_is_not_a_reflection(up):
    axis = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)

    assert_allclose(compute_y_up_rotation(up) @ axis, [0, 1, 0])
    assert np.linalg.det(compute_y_up_rotation(up)) == pytest.approx(1)


def test_low_pass_filter_removes_jitter_and_keeps_gaps():
    times_s = np.arange(200) / 100
    gait = np.sin(2 * np.pi * 2 * times_s)
    gait[[100, 102]] = np.nan

    filtered = apply_low_pass_filter(
        (gait + 0.2 * np.sin(2 * np.pi * 40 * times_s))[:, None, None], 100, 12
    )

    assert_allclose(filtered[10:90, 0, 0], gait[10:90], atol=0.01)
    assert (np.isnan(filtered[:, 0, 0]) == np.isnan(gait)).all()


def test_opensim_fit_scales_model_and_recovers_angles(tmp_path, monkeypatch):
    opensim = pytest.importorskip("opensim")
    monkeypatch.chdir(tmp_path)
    write_leg_model(model := tmp_path / "leg.osim")
    angles, frames = np.radians([0, -10, -20, -30, -40]), []
    for angle in angles:
        rotation = cv2.Rodrigues(np.array([0, 0, angle]))[0]
        frames.append(
            [
                rotation @ location + [0, -0.4, 0] if body else location
                for body, location in LEG_MARKERS.values()
            ]
        )
    points = np.concatenate([1300 * np.array(frames) + 500, np.ones((5, 1, 3))], axis=1)
    points[2, 3] = np.nan
    write_trc(trc := tmp_path / "out/a.trc", [*LEG_MARKERS, "not in it"], 1.5, 100, points)
    outputs = tmp_path / "out/a.mot", tmp_path / "out/a.osim"

    joint_angles_job.run(trc, *outputs, model, scale=True)

    table = opensim.TimeSeriesTable(str(outputs[0]))
    assert_allclose(table.getDependentColumn("knee_angle").to_numpy(), np.degrees(angles), atol=0.1)
    assert table.getIndependentColumn()[0] == pytest.approx(1.5)
    assert {path.name for path in tmp_path.rglob("*.*")} == {"leg.osim", "a.trc", "a.mot", "a.osim"}
    write_trc(trc, list("abcdef"), 0, 100, points)
    with pytest.raises(InputError, match=r"leg\.osim has 0 markers .* a, b, c"):
        joint_angles_job.run(trc, *outputs, model, scale=True)

"""Alignment recovers the ground truth of a simulated trial from perturbed input files."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rewild import read_camera, read_markers
from rewild.captures.calibration.toml import write_toml_camera
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.errors import InputError
from rewild.geometry.floor import estimate_up_axis
from rewild.io.video import open_video_writer, read_frames
from rewild.simulator.capture import MOCAP_RATE, write_capture
from rewild.simulator.scene import Scene
from rewild.simulator.sheet import TIME_OFFSET_S
from rewild.stages.align.job import align_files
from rewild.stages.align.settings import AlignParameters

FRAME_COUNT, SIZE = 20, (960, 540)


class SimulatedTrial:
    def __init__(self, directory):
        write_capture(directory, seed=2, frames=FRAME_COUNT, size=SIZE)
        self.video = directory / "video.mp4"
        self.unmarked_video = directory / "truth/unmarked.mp4"
        self.markers = read_markers(directory / "markers.c3d")
        self.camera = read_camera(directory / "calibration.toml")
        self.frames = list(read_frames(self.video, range(FRAME_COUNT)))
        self.truth = dict(np.load(directory / "truth/truth.npz"))

    def compute_error_px(self, alignment, frames=slice(None), expected_px=None):
        assert not alignment.error
        actual_px = alignment.camera.project(alignment.positions_mm)[frames]
        expected_px = self.truth["xy"] if expected_px is None else expected_px
        return np.linalg.norm(actual_px - expected_px, axis=2).mean()


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return SimulatedTrial(tmp_path_factory.mktemp("trial"))


@pytest.fixture
def run_alignment(trial, tmp_path):
    def run_alignment(
        positions=None,
        camera=None,
        video=None,
        extra_toml="",
        camera_name=None,
        unit=None,
        **parameters,
    ):
        positions = trial.markers.positions if positions is None else positions
        write_c3d(markers := tmp_path / "markers.c3d", trial.markers.names, MOCAP_RATE, positions)
        write_toml_camera(calibration := tmp_path / "calibration.toml", camera or trial.camera)
        calibration.write_text(calibration.read_text() + extra_toml)
        paths = video or trial.video, markers, calibration
        return align_files(AlignParameters(**parameters), camera_name, unit, *paths).alignment

    return run_alignment


def write_video(path, frames):
    with open_video_writer(path, frames[0].shape[1::-1], 30) as write_frame:
        for frame in frames:
            write_frame(np.ascontiguousarray(frame))
    return path


def rotate_camera(camera, degrees):
    rotation = cv2.Rodrigues(np.radians(degrees))[0]
    return replace(
        camera, rotation=rotation @ camera.rotation, translation_mm=rotation @ camera.translation_mm
    )


def test_align_keeps_correct_inputs_unchanged(trial, run_alignment):
    alignment = run_alignment(time_offset_s=TIME_OFFSET_S)

    assert (alignment.offset_s, alignment.corrections) == (TIME_OFFSET_S, [])
    assert trial.compute_error_px(alignment) < 0.05
    assert alignment.residual_px < 0.7


def test_align_distinguishes_brief_late_pass_from_slower_earlier_pass(
    trial, run_alignment, tmp_path
):
    scene, gap = Scene(2, SIZE), np.full((600, *trial.markers.positions.shape[1:]), np.nan)
    slower_pass = [
        scene.compute_marker_positions(0.85 * t) for t in np.arange(-100, 100) / MOCAP_RATE
    ]
    empty_frames = [scene.render_frame(-30).marked] * 150
    video = write_video(tmp_path / "late.mp4", empty_frames + trial.frames + empty_frames[:9])

    alignment = run_alignment(
        np.concatenate([slower_pass, gap, trial.markers.positions[24:91]]), video=video
    )

    assert alignment.offset_s == pytest.approx(8 + TIME_OFFSET_S - 0.24 - 150 / 30, abs=0.002)


def test_align_labels_only_frames_after_mocap_starts(trial, run_alignment):
    alignment = run_alignment(trial.markers.positions[44:])

    assert np.isnan(alignment.positions_mm[:6]).all()
    assert trial.compute_error_px(alignment, slice(6, None), trial.truth["xy"][6:]) < 0.5


def test_align_corrects_and_records_wrong_offset(trial, run_alignment):
    alignment = run_alignment(time_offset_s=TIME_OFFSET_S + 0.03)

    assert alignment.offset_s == pytest.approx(TIME_OFFSET_S, abs=0.002)
    assert alignment.corrections == [f"time_offset_s is {alignment.offset_s:.4f}, not 0.28"]


@pytest.mark.parametrize("degrees", [(0.5, 0, 0), (0, -1, 0), (0.3, 0.3, 0.7)])
def test_align_estimates_camera_rotation_together_with_offset(trial, run_alignment, degrees):
    alignment = run_alignment(camera=rotate_camera(trial.camera, degrees))

    assert trial.compute_error_px(alignment) < 0.6
    (correction,) = alignment.corrections
    assert float(correction.split()[-1].rstrip("°")) == pytest.approx(
        np.linalg.norm(degrees), abs=0.1
    )


def test_align_converts_y_up_markers_to_z_up_calibration(trial, run_alignment):
    y_up = trial.markers.positions[..., [1, 2, 0]]

    alignment = run_alignment(y_up)

    assert trial.compute_error_px(alignment) < 0.5
    assert alignment.corrections == ["the calibration's X, Y, Z are the markers' Z, X, Y"]
    assert estimate_up_axis(alignment.camera, y_up) == "y"


def test_align_infers_unspecified_calibration_unit(trial, run_alignment):
    in_cm = replace(trial.camera, translation_mm=100 * trial.camera.translation_mm)

    alignment = run_alignment(camera=in_cm)

    assert alignment.corrections == ["the calibration is in cm"]
    assert_allclose(
        alignment.camera.to_camera_space(alignment.positions_mm), trial.truth["xyz"], atol=4
    )


def test_align_refuses_wrong_specified_unit(trial, run_alignment):
    in_cm = replace(trial.camera, translation_mm=100 * trial.camera.translation_mm)

    assert "set calibration.unit to cm" in run_alignment(camera=in_cm, unit="mm").error


@pytest.mark.parametrize(
    ("transform_frame", "transform_pixels", "expected_phrase"),
    [
        (lambda frame: cv2.resize(frame, None, fx=2, fy=2), lambda xy: 2 * xy + 0.5, "resized"),
        (lambda frame: frame[:, 120:-120], lambda xy: xy - [120, 0], "cropped"),
        (np.rot90, lambda xy: np.dstack([xy[..., 1], SIZE[0] - 1 - xy[..., 0]]), "rotated by 90°"),
    ],
)
def test_align_adapts_calibration_to_video_size(
    trial, run_alignment, tmp_path, transform_frame, transform_pixels, expected_phrase
):
    video = write_video(tmp_path / "other.mp4", [transform_frame(frame) for frame in trial.frames])

    alignment = run_alignment(video=video, time_offset_s=TIME_OFFSET_S)

    assert trial.compute_error_px(alignment, expected_px=transform_pixels(trial.truth["xy"])) < 0.1
    assert expected_phrase in alignment.corrections[0]


def test_align_estimates_fps_of_image_directory_with_dropped_frame(trial, run_alignment, tmp_path):
    frame_indices = [index for index in range(FRAME_COUNT) if index != 7]
    (tmp_path / "frames").mkdir()
    for index in frame_indices:
        cv2.imwrite(tmp_path / f"frames/{index}.jpg", trial.frames[index])

    alignment = run_alignment(video=tmp_path / "frames")

    assert trial.compute_error_px(alignment, expected_px=trial.truth["xy"][frame_indices]) < 0.5
    assert alignment.corrections == ["the image directory has 30 frames per second"]


def test_align_refuses_other_trial_on_same_path(trial, run_alignment):
    positions = trial.markers.positions
    center = positions.mean(axis=1, keepdims=True)
    out_of_step = center + np.roll(positions - center, 22, axis=0)
    other_dog = np.array([Scene(4, SIZE).compute_marker_positions(0)]) + (
        center - center.mean(axis=0)
    )

    for wrong_positions in other_dog, out_of_step:
        assert "wrong trial" in run_alignment(wrong_positions).error


def test_align_refusal_names_matching_camera(trial, run_alignment, tmp_path):
    write_toml_camera(tmp_path / "right.toml", replace(trial.camera, name="right"))
    extra_toml = (tmp_path / "right.toml").read_text().replace("[camera]", "[other]")
    wrong_camera = rotate_camera(trial.camera, (0, 9, 0))

    alignment = run_alignment(camera=wrong_camera, extra_toml=extra_toml, camera_name="side")

    assert 'fit the camera "right"' in alignment.error


def test_align_refusal_suggests_wrong_camera_if_markers_are_out_of_view(trial, run_alignment):
    assert "wrong camera" in run_alignment(camera=rotate_camera(trial.camera, (0, 180, 0))).error


def test_align_refusal_names_scale_of_mislabeled_marker_units(trial, run_alignment):
    assert "multiplied by 1000" in run_alignment(trial.markers.positions / 1000).error


def test_align_refuses_video_without_markers(trial, run_alignment):
    assert run_alignment(video=trial.unmarked_video, time_offset_s=TIME_OFFSET_S).error


def test_align_method_given_accepts_video_without_markers(trial, run_alignment):
    alignment = run_alignment(
        video=trial.unmarked_video, time_offset_s=TIME_OFFSET_S, method="given"
    )

    assert trial.compute_error_px(alignment) < 0.05


def test_align_rejects_unknown_method(run_alignment):
    with pytest.raises(InputError, match=r"method is 'manual'.*picture, given"):
        run_alignment(method="manual")


@pytest.mark.parametrize("degrees", [(0, 180, 0), (170, 0, 30), (0, 120, 0), (60, 0, 0)])
def test_align_finds_no_chance_fit_for_wrong_camera(trial, run_alignment, degrees):
    assert run_alignment(camera=rotate_camera(trial.camera, degrees)).error

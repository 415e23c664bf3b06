import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from rewild.artifacts.labels import AlignedTrial, FrameLabels
from rewild.datasets.coco import encode_keypoints
from rewild.io.video import create_frame_reader, open_video_writer
from rewild.stages.project import ProjectParameters, project_all_frames, project_markers


@pytest.fixture
def create_labels(camera):
    def create_labels(positions_mm, names="abcd", video=None, project=project_markers):
        times_s = np.arange(len(positions_mm)) / 50
        positions_mm = np.array(positions_mm, float)
        trial = AlignedTrial(camera, list(names), times_s, positions_mm, np.zeros(4))
        parameters = ProjectParameters(exclude=["pelvis*"], detects_markers=video is not None)
        return project(video and create_frame_reader(video), trial, parameters)

    return create_labels


def create_marker_row(x_mm):
    return [[x_mm + 100 * index, 0, 2000] for index in range(4)]


def encode_first_frame(labels):
    return encode_keypoints(labels.keypoints_px[0], labels.is_visible[0], labels.points_mm[0])


ENTERING_AND_LEAVING = [create_marker_row(x_mm) for x_mm in (-2000, -800, -700, 0, 900)]


def test_project_markers_excludes_frames_below_min_in_view(create_labels):
    assert create_labels(ENTERING_AND_LEAVING).frame_indices.tolist() == [2, 3]


def test_project_markers_keeps_only_the_3d_label_of_a_marker_outside_the_image(create_labels):
    annotation = encode_first_frame(create_labels(ENTERING_AND_LEAVING))

    assert annotation["keypoints"] == [0, 0, 0, 20, 240, 2, 70, 240, 2, 120, 240, 2]
    assert annotation["num_keypoints"] == 3
    assert annotation["keypoints_3d"][0] == [-700, 0, 2000]


@pytest.mark.parametrize("names", ["abcd", ["*1", "*2", "*3", ""]])
def test_project_all_frames_has_footprints_for_every_marker_in_view(create_labels, names):
    labels = create_labels(ENTERING_AND_LEAVING, names, project=project_all_frames)

    assert labels.frame_indices.tolist() == [0, 1, 2, 3, 4]
    assert labels.count_inpainted_markers().tolist() == [0, 2, 3, 4, 0]


def test_project_markers_sizes_footprints_by_depth_and_motion(create_labels):
    positions_mm = [[[40 * index, 0, 2000], [0, 0, 1000]] for index in range(3)]

    footprints = create_labels(positions_mm, "ab").footprints[1]

    assert_allclose(footprints.centers_px, [[340, 240], [320, 240]])
    assert_allclose(footprints.radii_px, [3.5, 7])
    # 20 px per frame, with the shutter open for half of the frame, is 5 px in each direction.
    assert_allclose(footprints.motion_blur_px, [[5, 0], [0, 0]])


@pytest.mark.parametrize("name", ["", "*7", "Rex:Pelvis_2"])
def test_project_markers_gives_only_footprints_to_missing_or_excluded_markers(create_labels, name):
    positions_mm = np.array([[*create_marker_row(x), [0, 50, 2000]] for x in (0, 10, 20)], float)
    positions_mm[1, 0] = np.nan

    labels = create_labels(positions_mm, [*"abcd", name])

    assert labels.names == list("abcd")
    assert np.isnan(labels.keypoints_px[1, 0]).all() and np.isnan(labels.points_mm[1, 0]).all()
    assert_allclose(labels.footprints.centers_px[1, [0, 4]], [[325, 240], [320, 265]])


def test_project_markers_estimates_occlusion_from_geometry_without_detection(create_labels):
    labels = create_labels([[*create_marker_row(0), [150, 0, 2200], [150, 300, 2200]]], "abcdef")

    assert encode_first_frame(labels)["keypoints"][2::3] == [2, 2, 2, 2, 1, 2]


def test_project_markers_puts_footprints_only_on_detected_markers(create_labels, camera, tmp_path):
    true_mm = np.array(
        [[*create_marker_row(6 * i - 300), [6 * i - 250, 130 - 2 * i, 2000]] for i in range(30)],
        float,
    )
    with open_video_writer(tmp_path / "video.mp4", camera.size, 50) as write_frame:
        for centers_px in camera.project(true_mm):
            image = np.full((480, 640, 3), (60, 110, 150), np.uint8)
            for center in np.round(16 * centers_px[1:]).astype(int).tolist():  # 0 is occluded
                cv2.circle(image, center, 56, (240, 240, 240), -1, cv2.LINE_AA, shift=4)
            write_frame(image)
    mocap_mm = true_mm.copy()
    mocap_mm[4:, 4] = np.nan  # untracked for 0.5 s, while it moves relative to the others
    mocap_mm[10, 2, 1] += 24

    labels = create_labels(mocap_mm, "abcde", tmp_path / "video.mp4")

    assert not labels.is_visible[:, 0].any() and not labels.footprints.is_valid[:, 0].any()
    assert labels.is_visible[:, [1, 3]].all()
    assert np.isnan(labels.keypoints_px[4:, 4]).all()
    assert_allclose(labels.footprints.centers_px[:, 1:], camera.project(true_mm)[:, 1:], atol=1)
    assert labels.residuals_px[10, 2] == pytest.approx(12, abs=1)


def test_frame_labels_round_trip_through_a_file(create_labels, tmp_path):
    labels = create_labels(ENTERING_AND_LEAVING)

    labels.save(tmp_path / "labels.npz")
    loaded = FrameLabels.load(tmp_path / "labels.npz")

    assert (loaded.names, loaded.camera.size) == (list("abcd"), (640, 480))
    assert loaded.footprints.centers_px.dtype == np.float32
    assert_equal(vars(loaded.footprints), vars(labels.footprints))

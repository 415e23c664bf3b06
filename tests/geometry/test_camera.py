from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rewild
from rewild.errors import InputError


def format_camera_table(key="cam", translation="[0, 0, 2]", **overrides):
    fields = {
        "size": "[640.0, 480.0]",
        "matrix": "[[1000, 0, 320], [0, 1000, 240], [0, 0, 1]]",
        "distortions": "[0, 0, 0, 0]",
        "rotation": "[0, 0, 0]",
        "translation": translation,
    } | overrides
    return f"[{key}]\n" + "".join(f"{name} = {value}\n" for name, value in fields.items())


@pytest.fixture
def read_toml_camera(tmp_path):
    def read_toml_camera(text, name=None):
        (tmp_path / "cameras.toml").write_text(text)
        return rewild.read_camera(tmp_path / "cameras.toml", name)

    return read_toml_camera


def test_project_applies_rotation_translation_and_distortion(read_toml_camera):
    camera = read_toml_camera(
        format_camera_table(rotation=f"[0, 0, {np.pi / 2}]", distortions="[0.1, 0, 0, 0, 0]")
    )

    # A rotation by 90° maps x to y; 400 / 2000 = 0.2, and 0.2 (1 + 0.1 * 0.2²) = 0.2008.
    assert_allclose(camera.project([[400, 0, 0]]), [[320, 440.8]])


def test_project_maps_fisheye_angle_to_radius(read_toml_camera):
    assert_allclose(
        read_toml_camera(format_camera_table(fisheye="true")).project([2000, 0, 0]),
        [320 + 250 * np.pi, 240],
    )


def test_read_camera_infers_unit_from_all_cameras(read_toml_camera):
    assert read_toml_camera(format_camera_table(translation="[0, 0, 3]")).translation_mm[2] == 3000
    two_cameras = (
        format_camera_table("a", "[0, 0, 3]")
        + format_camera_table("b", "[900, 0, 0]")
        + "[metadata]\nerror = 0"
    )
    assert read_toml_camera(two_cameras, "a").translation_mm[2] == 3


def test_read_camera_selects_by_name_or_table_key(read_toml_camera):
    two_cameras = format_camera_table("cam_0", name='"left"') + format_camera_table(
        "cam_1", "[0, 0, 5]", name='"right"'
    )

    assert read_toml_camera(two_cameras, "right").translation_mm[2] == 5000
    assert read_toml_camera(two_cameras, "cam_0").name == "left"


def test_read_camera_rejects_missing_or_unknown_name(read_toml_camera):
    two_cameras = format_camera_table("cam_0", name='"left"') + format_camera_table(
        "cam_1", name='"right"'
    )

    with pytest.raises(InputError, match=r'several cameras.*"left", "right"'):
        read_toml_camera(two_cameras)
    with pytest.raises(InputError, match='no camera named "top"'):
        read_toml_camera(two_cameras, "top")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<xml/>", "not a TOML"),
        ("[metadata]", "holds no camera"),
        (format_camera_table(rotation="[0, 0]"), '"rotation" with 3 numbers'),
        (format_camera_table(translation="[0, nan, 1]"), '"translation" with 3 numbers'),
        (format_camera_table(matrix="[[1000, 0, 0], [0, 1000, 0], [320, 240, 1]]"), "matrix"),
    ],
)
def test_read_camera_reports_invalid_field(read_toml_camera, text, cause):
    with pytest.raises(InputError, match=f"cameras.toml.*{cause}"):
        read_toml_camera(text)


def test_project_returns_nan_for_points_missing_behind_or_beyond_field(camera):
    barrel = replace(camera, distortions=np.array([-0.3, 0, 0, 0]))
    beyond_field = [1800, 0, 1000]  # 1.8 (1 - 0.3 * 1.8²) = 0.05, which is inside the image

    assert np.isnan(barrel.project([[np.nan] * 3, [0, 0, -1000], beyond_field])).all()

"""One camera in every format: 2 m from the origin along -y and 1 m up, looking along +y."""

import json
import os
import pickle
from functools import partial
from itertools import pairwise, starmap

import cv2
import numpy as np
import pytest
from fuzzing import find_span, generate_mutations, is_span_mutated, read_mutants
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rewild
from rewild.errors import InputError, InputWarning

POINT, PIXEL = [400, 0, 1200], [840, 260]
ROTATION = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
MATRIX = np.array([[1000.0, 0, 640], [0, 1000, 360], [0, 0, 1]])
VICON_CAMERA = """<Camera DEVICEID="{}" USERID="1" SENSOR_SIZE="1280 720" PIXEL_ASPECT_RATIO="1">
<KeyFrames><KeyFrame FOCAL_LENGTH="1000" ORIENTATION="0.70710678119 0 0 0.70710678119"
POSITION="0 -2000 1000" PRINCIPAL_POINT="640 360" VICON_RADIAL2="Vicon3Parameter 640 360 0 0 0"/>
</KeyFrames></Camera>"""
XCP = f'<Cameras>{VICON_CAMERA.format(21)}<Camera DEVICEID="22"/></Cameras>'
QCA = """<calibration><cameras><camera serial="021">
<fov_video left="100" top="40" right="1379" bottom="759"/><transform x="0" y="-2000" z="1000"
r11="1" r12="0" r13="0" r21="0" r22="0" r23="1" r31="0" r32="-1" r33="0"/>
<intrinsic focalLengthU="64000" focalLengthV="64000" centerPointU="47360" centerPointV="25600"
radialDistortion1="0" radialDistortion2="0" radialDistortion3="0"
tangentalDistortion1="0" tangentalDistortion2="0"/></camera></cameras></calibration>"""
TOML = f"""[21]
size = [1280, 720]
matrix = {MATRIX.tolist()}
distortions = [0, 0, 0, 0]
rotation = [{np.pi / 2}, 0, 0]
translation = [0, 1, 2]
"""
OPENCAP = {
    "distortion": np.zeros((1, 5), np.float32),
    "intrinsicMat": MATRIX,
    "imageSize": np.array([[720], [1280]]),
    "rotation": np.asfortranarray(ROTATION),
    "translation": np.array([[0.0], [1000], [2000]], ">f8"),
}


def build_opencv_yaml(**matrices):
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, matrix in matrices.items():
        storage.write(key, np.array(matrix, float, ndmin=2))
    return storage.releaseAndGetString() + 'names:\n  - "21"\n'


FILES = {
    "lab.xcp": XCP.encode(),
    "lab.qca.txt": QCA.encode(),
    "lab.toml": TOML.encode(),
    "intri.yml": build_opencv_yaml(K_21=MATRIX, dist_21=[0] * 5).encode(),
    "extri.yml": build_opencv_yaml(R_21=[np.pi / 2, 0, 0], T_21=[0, 1, 2]).encode(),
    "old.pickle": pickle.dumps(OPENCAP, protocol=3),
    "new.pickle": pickle.dumps(OPENCAP, protocol=5),
}


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cameras") / "21"
    directory.mkdir()

    def read_content(name, content=None, camera=None):
        for sibling in {"intri.yml", "extri.yml"} - {name} if name.endswith(".yml") else ():
            (directory / sibling).write_bytes(FILES[sibling])
        (directory / name).write_bytes(FILES[name] if content is None else content)
        return rewild.read_camera(directory / name, camera)

    return read_content


@pytest.mark.parametrize("name", FILES)
def test_read_camera_gives_same_camera_for_every_format(read_content, name):
    camera = read_content(name, camera="21")

    assert camera.size == (1280, 720)
    assert_allclose(camera.project(POINT), PIXEL, atol=1e-3)


def test_read_camera_uses_camera_space_for_3ddogs(read_content):
    fields = {"fx": 1000, "fy": 1000, "cx": 640, "cy": 360, "width": 1280, "height": 720}

    camera = read_content("cam-101.json", json.dumps({"camera": fields}).encode(), "101")

    assert_allclose(camera.project([400, -200, 2000]), PIXEL)


@given(
    st.floats(-1e-7, 4e-7),
    st.floats(0, 2e-13),
    st.floats(0, 2e-19),
    st.integers(0, 1279),
    st.integers(0, 719),
)
def test_read_camera_inverts_vicon_undistortion(read_content, k1, k2, k3, x, y):
    camera = read_content("lab.xcp", XCP.replace("360 0 0 0", f"360 {k1} {k2} {k3}").encode())
    distorted = np.array([x - 640, y - 360])
    undistorted = distorted * (
        1
        + k1 * (distorted @ distorted)
        + k2 * (distorted @ distorted) ** 2
        + k3 * (distorted @ distorted) ** 3
    )

    assert_allclose(
        camera.project([2 * undistorted[0], 0, 1000 - 2 * undistorted[1]]), [x, y], atol=0.1
    )


def test_read_camera_skips_invalid_camera_with_warning(read_content):
    two_cameras = (
        f"<Cameras>{VICON_CAMERA.format(1)}{VICON_CAMERA.format(2).replace('FOCAL', 'X')}</Cameras>"
    )

    with pytest.warns(InputWarning, match='camera 2 needs "FOCAL_LENGTH"'):
        assert read_content("lab.xcp", two_cameras.encode(), "1").name == "1"


def test_read_camera_unit_overrides_inferred_unit(tmp_path):
    (tmp_path / "lab.toml").write_text(TOML)

    assert rewild.read_camera(tmp_path / "lab.toml", unit="cm").translation_mm[2] == 20


def test_read_camera_executes_no_pickled_code(read_content, tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match=r"it would run \w+\.mkdir"):
        read_content("old.pickle", pickle.dumps(OPENCAP | {"extra": DirectoryCreator()}))
    assert not (tmp_path / "ran").exists()


def test_read_camera_rejects_oversized_file(read_content):
    with pytest.raises(InputError, match="is over 20 MB"):
        read_content("lab.xcp", b" " * 20_000_001)


def test_read_camera_rejects_unknown_unit(tmp_path):
    with pytest.raises(InputError, match='Unknown unit "in"'):
        rewild.read_camera(tmp_path / "lab.toml", unit="in")


def test_read_camera_rejects_unknown_format(read_content):
    with pytest.raises(InputError, match="not a supported calibration format"):
        read_content("lab.cal", b"")


COMMENT = b"calibrated in spring"
COMMENTED_FILES = {
    "lab.xcp": b"<!-- %b -->" % COMMENT + FILES["lab.xcp"],
    "lab.qca.txt": b"<!-- %b -->" % COMMENT + FILES["lab.qca.txt"],
    **{name: FILES[name] + b"# " + COMMENT for name in ("lab.toml", "intri.yml", "extri.yml")},
    "old.pickle": pickle.dumps(OPENCAP | {"comment": COMMENT.decode()}, protocol=3),
    "new.pickle": pickle.dumps(OPENCAP | {"comment": COMMENT.decode()}, protocol=5),
}
CAMERA_FIELDS = ("size", "matrix", "distortions", "rotation", "translation_mm")
# For each file: its keys in order, and the camera fields that the bytes up to the next key affect.
OPENCAP_KEYS = {
    "distortion": "distortions",
    "intrinsicMat": "matrix",
    "imageSize": "size",
    "rotation": "rotation",
    "translation": "translation_mm",
}
FIELDS_BY_KEY = {
    "lab.xcp": {
        "SENSOR_SIZE": "size distortions",
        "PIXEL_ASPECT_RATIO": "matrix distortions",
        "<KeyFrames": "",
        "FOCAL_LENGTH": "matrix distortions",
        "ORIENTATION": "rotation translation_mm",
        "POSITION": "translation_mm",
        "PRINCIPAL_POINT": "matrix distortions",
        "VICON_RADIAL2": "distortions",
        "</KeyFrames": "",
    },
    "lab.qca.txt": {
        "left": "size matrix",
        "right": "size",
        "<transform": "translation_mm",
        "r11": "rotation translation_mm",
        "<intrinsic": "matrix",
        "radialDistortion1": "distortions",
        "</camera>": "",
    },
    "lab.toml": {
        "size": "size",
        "matrix": "matrix",
        "distortions": "distortions",
        "rotation": "rotation",
        "translation": "translation_mm",
    },
    "intri.yml": {"K_21": "matrix size", "dist_21": "distortions", "names": ""},
    "extri.yml": {"R_21": "rotation", "T_21": "translation_mm", "names": ""},
    "old.pickle": OPENCAP_KEYS,
    "new.pickle": OPENCAP_KEYS,
}


def find_changed_fields(camera, original):
    return {
        field
        for field in CAMERA_FIELDS
        if not np.array_equal(getattr(camera, field), getattr(original, field))
    }


def find_mutated_fields(name, mutation):
    starts = [FILES[name].index(key.encode()) for key in FIELDS_BY_KEY[name]]
    spans = starmap(range, pairwise([*starts, len(FILES[name])]))
    return {
        field
        for fields, span in zip(FIELDS_BY_KEY[name].values(), spans, strict=True)
        if is_span_mutated(mutation, span)
        for field in fields.split()
    }


@pytest.mark.parametrize("name", FILES)
def test_read_camera_ignores_mutations_of_comment(read_content, name):
    content, original = COMMENTED_FILES[name], read_content(name)
    mutations = generate_mutations(find_span(content, COMMENT), [b"0", b"x", b" ", b"#", b'"'], 15)

    accepted = read_mutants(partial(read_content, name), content, mutations)

    assert len(accepted) == len(mutations)
    assert not any(find_changed_fields(camera, original) for _, camera in accepted)


@pytest.mark.parametrize("name", FILES)
def test_read_camera_keeps_unmutated_fields_of_corrupt_file(read_content, name):
    content, original = FILES[name], read_content(name)
    replacements = [b"", b"\xff\0", *(bytes([value]) for value in b"0123456789 .-e\n\0\x80")]
    mutations = generate_mutations(range(len(content)), replacements, 200)

    accepted = read_mutants(partial(read_content, name), content, mutations)

    assert len(accepted) >= 0.04 * len(mutations)
    for mutation, camera in accepted:
        assert_allclose(camera.rotation @ camera.rotation.T, np.eye(3), atol=1e-4)
        assert np.isfinite(camera.translation_mm).all() and min(camera.size) > 0
        assert find_changed_fields(camera, original) <= find_mutated_fields(name, mutation)

import re
import subprocess
import sys
from contextlib import chdir
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rewild
from rewild.simulator.capture import write_capture

API_PAGE = (Path(__file__).parents[1] / "workflow_docs/api.md").read_text()
FRAME_COUNT = 3
IMAGE_SIZE = (960, 540)


@pytest.fixture(scope="module")
def capture_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("capture")
    write_capture(directory, 0, FRAME_COUNT, IMAGE_SIZE)
    return directory


@pytest.fixture(scope="module")
def truth(capture_directory):
    return dict(np.load(capture_directory / "truth/truth.npz"))


@pytest.fixture(scope="module")
def unmarked_frames(capture_directory):
    read_frames = rewild.create_frame_reader(capture_directory / "truth/unmarked.mp4")
    return np.array(list(read_frames(range(FRAME_COUNT))))


@pytest.fixture(scope="module")
def example(capture_directory):
    """The variables of the page's first code block, after running it on the capture."""
    source = re.search(r"```python\n(.*?)```", API_PAGE, re.DOTALL)[1]
    variables = {}
    with chdir(capture_directory):
        exec(compile(source, "api.md", "exec"), variables)
    return SimpleNamespace(**variables)


@pytest.fixture(scope="module")
def composites(example, capture_directory):
    paths = [capture_directory / f"wild_{index:06d}.png" for index in range(FRAME_COUNT)]
    return np.array([cv2.imread(path) for path in paths])


def compute_mean_error(images, expected_images, mask):
    return np.abs(images.astype(int) - expected_images)[mask].mean()


def test_example_labels_match_ground_truth(example, truth):
    assert example.labels.names == truth["names"].tolist()
    assert_allclose(example.labels.keypoints_px, truth["xy"], atol=0.5)
    assert_allclose(example.labels.points_mm, truth["xyz"], atol=2)


def test_example_masks_match_ground_truth(example, truth):
    for frame, expected_mask in zip(example.segmentation.frames, truth["masks"], strict=True):
        box, cropped_mask = frame.masks[0].decode()
        mask = np.zeros_like(expected_mask)
        mask[box.slices] = cropped_mask

        assert (mask & expected_mask).sum() / (mask | expected_mask).sum() > 0.9


def test_example_composites_have_no_markers(composites, capture_directory, unmarked_frames, truth):
    read_frames = rewild.create_frame_reader(capture_directory / "video.mp4")
    marked_frames = np.array(list(read_frames(range(FRAME_COUNT))))
    is_marker = np.abs(marked_frames.astype(int) - unmarked_frames).max(axis=3) > 40
    is_marker &= truth["masks"]

    marked_error = compute_mean_error(marked_frames, unmarked_frames, is_marker)
    assert compute_mean_error(composites, unmarked_frames, is_marker) < marked_error / 3


def test_example_composites_keep_subject(composites, unmarked_frames, truth):
    assert compute_mean_error(composites, unmarked_frames, truth["mattes"] == 255) < 5


def test_example_composites_replace_background(composites, unmarked_frames, truth):
    assert compute_mean_error(composites, unmarked_frames, truth["mattes"] == 0) > 15


@pytest.mark.parametrize("name", rewild.__all__)
def test_api_page_documents_export_and_its_fields(name):
    export = getattr(rewild, name)
    field_names = [field.name for field in fields(export)] if is_dataclass(export) else []

    assert re.search(rf"`(rewild\.)?{name}[`(]", API_PAGE)
    assert [field for field in field_names if f"`{field}=" not in API_PAGE] == []


def test_import_rewild_loads_no_numerical_library():
    code = "import sys, rewild; print(*sys.modules)"

    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"numpy", "cv2", "pydantic", "torch"} & set(modules)


def test_load_model_rejects_unknown_method():
    with pytest.raises(rewild.InputError, match="vitmatte_tiles"):
        rewild.load_model(rewild.MatteParameters(method="vitmate"))


def test_load_model_rejects_stage_without_model():
    with pytest.raises(TypeError, match=r"SegmentParameters.*not AlignParameters"):
        rewild.load_model(rewild.AlignParameters())

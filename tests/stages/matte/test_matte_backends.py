"""A matting back end is one module and one entry in `MATTE_BACKENDS`."""

import huggingface_hub
import numpy as np
import pytest

from rewild.api import load_model
from rewild.errors import InputError
from rewild.geometry.boxes import Box
from rewild.models.backends import BackendSpec, ResourceCost, load_backend
from rewild.models.manifest import ModelManifest
from rewild.stages.matte.settings import MATTE_BACKENDS, MatteParameters
from rewild.stages.segment.settings import SEGMENT_BACKENDS, SegmentParameters


class ConstantMatter:
    is_single_threaded = True

    def __init__(self, parameters, models, device):
        self._alpha = int((models.get_path("matte.model") / "alpha.onnx").read_text())

    def estimate_matte(self, image, box, mask, trimap, plate):
        return mask * np.uint8(self._alpha), image[box.slices]


def test_load_model_runs_a_back_end_that_is_only_in_the_table(tmp_path, monkeypatch):
    def download_snapshot(name, revision, cache_dir, allow_patterns):
        assert (name, allow_patterns) == ("lab/constant", None)
        (snapshot := cache_dir / "snapshots/first").mkdir(parents=True)
        (snapshot / "alpha.onnx").write_text("77")
        return snapshot

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_snapshot)
    spec = BackendSpec(
        f"{__name__}:ConstantMatter",
        ResourceCost(100),
        weights_kind="constant",
        default_model="lab/constant",
    )
    monkeypatch.setitem(MATTE_BACKENDS, "constant", spec)
    image, mask = np.zeros((2, 2, 3), np.uint8), np.eye(2, dtype=bool)

    matter = load_model(MatteParameters(method="constant"), weights_directory=tmp_path)

    alpha, _ = matter.estimate_matte(image, Box(0, 0, 2, 2), mask, None, None)
    assert alpha.tolist() == [[77, 0], [0, 77]]


@pytest.mark.parametrize(
    ("backends", "parameters_class"),
    [(MATTE_BACKENDS, MatteParameters), (SEGMENT_BACKENDS, SegmentParameters)],
)
def test_load_backend_rejects_an_unknown_method(backends, parameters_class, tmp_path):
    models = ModelManifest({}, tmp_path, tmp_path)

    with pytest.raises(InputError, match=f'no method "typo".*"{parameters_class.method}"'):
        load_backend(backends, parameters_class(method="typo"), models, "cpu")

"""Saving and loading a pose model."""

import json

import numpy as np
import pytest
import timm
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from rewild.errors import InputError
from rewild.io.images import read_image
from rewild.models.torch_runtime import normalize_imagenet
from rewild.pose.data.crop_transform import CropTransform
from rewild.pose.model import PoseModel
from rewild.pose.train.initialization import create_model
from rewild.pose.train.trainer import (
    BEST_MODEL_FILE_NAME,
)

CPU = torch.device("cpu")


def test_loaded_model_keeps_bfloat16_accuracy(dinov2, poses, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    trained = create_model("dinov2_s", 126, [poses], None, 0, dinov2).eval()
    trained.save(tmp_path / BEST_MODEL_FILE_NAME)
    images = [read_image(image.path) for image in poses.samples[:4]]
    transforms = [CropTransform.from_box(box, trained.metadata.size) for box in poses.boxes[:4]]
    crops = torch.from_numpy(np.stack(list(map(CropTransform.crop_image, transforms, images))))

    with torch.no_grad():
        exact = trained.network(normalize_imagenet(crops))[-1]
        in_training, loaded = (
            (model(crops)[-1] - exact).abs().mean()
            for model in (trained, PoseModel.load(tmp_path / BEST_MODEL_FILE_NAME, CPU))
        )

    assert loaded < 1.4 * in_training


@pytest.fixture
def model_path(poses, tmp_path):
    create_model("small", 64, [poses], None, 0).save(path := tmp_path / "model.safetensors")
    return path


def test_load_rejects_truncated_file(model_path):
    model_path.write_bytes(model_path.read_bytes()[:9999])

    with pytest.raises(InputError, match=r"model\.safetensors is not a model that rewild trained"):
        PoseModel.load(model_path, CPU)


def test_load_rejects_later_format_version(model_path, tmp_path):
    later_path = tmp_path / "later.safetensors"
    save_file(load_file(model_path), later_path, {"rewild": '{"format_version": 2}'})

    with pytest.raises(InputError, match="is from a later rewild"):
        PoseModel.load(later_path, CPU)


def test_create_model_rejects_weights_of_another_architecture(poses, model_path):
    with pytest.raises(InputError, match=r"another architecture.* Set weights\.pose\.small_2d"):
        create_model("small_2d", 64, [poses], None, 0, model_path)


def test_create_model_suggests_keypoint_for_unknown_root(poses):
    with pytest.raises(InputError, match='Did you mean "withers"'):
        create_model("small", 64, [poses], "whithers", 0)


def test_default_root_is_saved_with_the_model(model_path):
    assert PoseModel.load(model_path, CPU).metadata.root == "sacrum"


def test_saved_model_has_layout_of_format_version_1(model_path):
    norm_keys = ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"]
    resnet = timm.create_model("resnet18", features_only=True, out_indices=(1, 2, 3))
    expected_keys = [
        *(f"backbone.net.{key}" for key in resnet.state_dict()),
        *(f"backbone.merges.{index}.0.weight" for index in range(3)),
        *(f"backbone.merges.{index}.1.{key}" for index in range(3) for key in norm_keys),
        *(f"head.0.{key}" for key in ("answer.weight", "answer.bias", "log_sharpness")),
    ]

    with safe_open(model_path, "pt") as file:
        header, keys = json.loads(file.metadata()["rewild"]), set(file.keys())

    assert list(header) == [
        "format_version",
        "architecture",
        "size",
        "schema",
        "root",
        "radius_mm",
        "weights",
    ]
    assert header["format_version"] == 1
    assert list(header["schema"]) == ["names", "skeleton", "flip_pairs"]
    assert keys == {f"network.{key}" for key in expected_keys}

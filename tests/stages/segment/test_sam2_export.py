"""The default model's int8 encoder, on the code path of a processor without VNNI."""

from collections import Counter

import cv2
import numpy as np
import onnx
import pytest
import torch

from rewild.config import Settings
from rewild.models.manifest import resolve_entry_path
from rewild.models.onnx_session import create_onnx_session
from rewild.models.weights_directory import get_weights_directory
from rewild.stages.segment.sam2_networks import Sam2Encoder, load_sam2_model
from rewild.stages.weights.model_store import resolve_model
from rewild.workflow.models import get_required_models

MODEL = get_required_models(Settings())["segment.model"]


def get_model_directory(name, **arguments):
    entry = resolve_model(name=str(name), directory=get_weights_directory(), **arguments)
    return resolve_entry_path(entry, get_weights_directory())


@pytest.fixture(scope="module")
def encoder_path():
    return get_model_directory(**MODEL) / "encoder.onnx"


def test_export_sam2_gives_each_node_separate_int8_initializers(encoder_path):
    graph = onnx.load(encoder_path).graph
    use_counts = Counter(name for node in graph.node for name in node.input)

    weights = [
        tensor.name for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.INT8
    ]

    assert {use_counts[name] for name in weights} == {1}


@pytest.mark.parametrize("hide_vnni", [True, False])
@torch.no_grad()
def test_export_sam2_int8_features_match_float32_features(
    encoder_path, scene, monkeypatch, hide_vnni
):
    if hide_vnni:
        monkeypatch.setattr(cv2, "checkHardwareSupport", lambda _: False)
    image = cv2.resize(scene.render_frame(0).unmarked, (MODEL["crop_px"],) * 2)
    checkpoint = get_model_directory(kind_name="sam2", name=MODEL["name"])
    expected = Sam2Encoder(load_sam2_model(checkpoint, MODEL["crop_px"]))(torch.from_numpy(image))

    features = create_onnx_session(encoder_path).run(None, {"picture": image})

    relative_errors = [
        np.linalg.norm(actual - exact.numpy()) / np.linalg.norm(exact)
        for actual, exact in zip(features, expected, strict=True)
    ]
    assert max(relative_errors) < 0.13  # rounding alone gives 0.09, and saturated sums 0.23

"""Loading pretrained backbone weights."""

import re
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pickle_payload import FileCreatingPickle

from rewild.pose.networks import backbones
from rewild.pose.networks.pretrained import load_backbone_weights


def test_dinov2_matches_transformers_and_trains_three_blocks(dinov2):
    from transformers import Dinov2Model

    actual, images = backbones.Dinov2("small").eval(), torch.randn(1, 3, 518, 518)

    load_backbone_weights(actual, dinov2)

    with torch.no_grad():
        reference = Dinov2Model.from_pretrained(dinov2)(images).last_hidden_state[:, 1:]
        assert_allclose(actual(images).flatten(2).mT, reference, atol=2e-3)
    tuned = {name.split(".")[2] for name, p in actual.named_parameters() if p.requires_grad}
    assert tuned == {"9", "10", "11"}


def test_vitpose_matches_transformers(tmp_path):
    from transformers import VitPoseBackboneConfig, VitPoseConfig, VitPoseForPoseEstimation

    config = VitPoseBackboneConfig(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, out_indices=[2]
    )
    reference, images = (
        VitPoseForPoseEstimation(VitPoseConfig(backbone_config=config)),
        torch.randn(1, 3, 256, 192),
    )
    for parameter in reference.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    reference.eval().save_pretrained(tmp_path)
    actual = backbones.VitPose((192, 256), 32, 2, 2)

    load_backbone_weights(actual, tmp_path)

    with torch.no_grad():
        features = reference.backbone(images).feature_maps[0]
        assert_allclose(actual(images).flatten(2).mT, features, atol=1e-4)


@pytest.mark.parametrize("kind", ["hrnet", "vitpose"])
def test_mmpose_checkpoint_loads_without_head_or_code_execution(kind, tmp_path):
    build = backbones.HrNetW48 if kind == "hrnet" else partial(backbones.VitPose, (48, 64), 8, 1, 2)
    saved, loaded = build(), build()
    stored = {"head.final_layer.weight": torch.zeros(17, 48, 1, 1)}
    for name, tensor in saved.net.state_dict().items():
        for actual, reference in {
            "^blocks": "layers",
            r"norm(\d)": r"ln\1",
            r"^norm\.": "ln1.",
            "mlp.fc1": "ffn.layers.0.0",
            "mlp.fc2": "ffn.layers.1",
            "embed.proj": "embed.projection",
        }.items():
            name = re.sub(actual, reference, name)
        stored[f"backbone.{name}"] = tensor
    annotations = {"sigmas": np.ones(17), "history": FileCreatingPickle(tmp_path / "created")}
    torch.save({"state_dict": stored, "meta": annotations}, tmp_path / "coco.pth")

    load_backbone_weights(loaded, tmp_path / "coco.pth")

    assert all(map(torch.equal, saved.parameters(), loaded.parameters()))
    assert not (tmp_path / "created").exists()

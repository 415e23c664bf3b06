"""Loads pretrained weights into a backbone, whichever library saved them."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from torch import Tensor

from rewild.models.checkpoint import read_checkpoint
from rewild.pose.networks.backbones import Backbone

# From the names of transformers, MMPose and the ViTPose authors to timm's, in this order.
_RENAMES = {
    r"^(module\.)?(backbone\.)?(embeddings\.)?": "",
    r"^position_embeddings$": "pos_embed",
    r"^patch_embed(dings)?\.projection": "patch_embed.proj",
    r"^(layernorm|last_norm|ln1)\.": "norm.",
    r"^(encoder\.layer|layers)\.": "blocks.",
    r"\.(layernorm_before|ln1)\.": ".norm1.",
    r"\.(layernorm_after|ln2)\.": ".norm2.",
    r"\.attention\.output\.dense\.": ".attn.proj.",
    r"\.layer_scale(\d)\.lambda1": r".ls\1.gamma",
    r"\.ffn\.layers\.0\.0\.": ".mlp.fc1.",
    r"\.ffn\.layers\.1\.": ".mlp.fc2.",
}


def load_backbone_weights(backbone: Backbone, path: Path) -> None:
    """`path` must hold every weight of the backbone. Other tensors, such as a head, are ignored."""
    source, target = {}, backbone.net.state_dict()
    for name, tensor in _read_tensors(path).items():
        for pattern, replacement in _RENAMES.items():
            name = re.sub(pattern, replacement, name)
        source[name] = tensor
    for name in target.keys() - source.keys():
        parts = [
            name.replace("attn.qkv", f"attention.attention.{part}")
            for part in ("query", "key", "value")
        ]
        if not name.endswith("num_batches_tracked") and not source.keys() >= set(parts):
            raise ValueError(f"it has no {name}, so it is of another architecture")
        source[name] = (
            torch.cat([source[part] for part in parts]) if "qkv" in name else target[name]
        )
    if "pos_embed" in target and "cls_token" not in target:
        source["pos_embed"] = _resample_vitpose_positions(
            source["pos_embed"], backbone.net.patch_embed.grid_size
        )
    backbone.net.load_state_dict({name: source[name] for name in target})


def _read_tensors(path: Path) -> dict[str, Tensor]:
    if path.is_dir() or path.suffix == ".safetensors":
        files = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
        return {name: tensor for file in files for name, tensor in load_file(file).items()}
    checkpoint = read_checkpoint(path)
    return checkpoint.get("state_dict", checkpoint)


def _resample_vitpose_positions(source: Tensor, grid: tuple[int, int]) -> Tensor:
    """ViTPose has no class token, and may add that token's position to every patch's."""
    embeddings = source[:, 1:] + source[:, :1] if source.shape[1] % 2 else source
    rows = round((embeddings.shape[1] * 4 / 3) ** 0.5)
    return resample_abs_pos_embed(embeddings, list(grid), [rows, embeddings.shape[1] // rows], 0)

"""Renames SAM's published tensors from transformers' layout to that of a `.pth` checkpoint."""

import re

import torch
from safetensors.torch import load_file

RENAMES = {
    r"^vision_encoder": "image_encoder",
    r"(?<=image_encoder\.)layers": "blocks",
    r"patch_embed\.projection": "patch_embed.proj",
    r"neck\.conv1": "neck.0",
    r"neck\.layer_norm1": "neck.1",
    r"neck\.conv2": "neck.2",
    r"neck\.layer_norm2": "neck.3",
    r"mask_embed\.conv1": "mask_downscaling.0",
    r"mask_embed\.layer_norm1": "mask_downscaling.1",
    r"mask_embed\.conv2": "mask_downscaling.3",
    r"mask_embed\.layer_norm2": "mask_downscaling.4",
    r"mask_embed\.conv3": "mask_downscaling.6",
    r"upscale_conv1": "output_upscaling.0",
    r"upscale_layer_norm": "output_upscaling.1",
    r"upscale_conv2": "output_upscaling.3",
    r"layer_norm": "norm",
    r"\.point_embed\.": ".point_embeddings.",
    r"shared_image_embedding\..*": "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    r"(head|mlps\.\d)\.layers\.0": r"\1.layers.1",
    r"proj_in": "layers.0",
    r"proj_out": "layers.2",
}


def write_checkpoint(directory, path):
    tensors = {}
    for name, tensor in load_file(directory / "model.safetensors").items():
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        tensors[name] = tensor
    torch.save(tensors, path)
    return path

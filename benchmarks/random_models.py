"""The published architectures with random weights, which cost the same to run."""

import string
from pathlib import Path

import torch
from diffusers import AutoencoderKL, PNDMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from pytorchcv.model_provider import get_model
from segment_anything import sam_model_registry
from transformers import (
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTokenizer,
    DetrConfig,
    DetrForObjectDetection,
    SamConfig,
    SamImageProcessor,
    SamModel,
    VitDetConfig,
    VitMatteConfig,
    VitMatteForImageMatting,
    VitMatteImageProcessor,
)

from rewild.models.manifest import PROPAINTER_PARTS
from rewild.models.yolo import import_ultralytics


def write_propainter(directory: Path) -> Path:
    directory.mkdir()
    for part in PROPAINTER_PARTS:
        torch.save(get_model(part).state_dict(), directory / f"{part}.pth")
    return directory


def write_vitmatte_small(directory: Path) -> Path:
    backbone = VitDetConfig(
        num_channels=4,
        hidden_size=384,
        num_attention_heads=6,
        image_size=512,
        use_relative_position_embeddings=True,
        window_size=14,
        window_block_indices=[0, 1, 3, 4, 6, 7, 9, 10],
        residual_block_indices=[2, 5, 8, 11],
        out_features=["stage12"],
    )
    sizes = {"convstream_hidden_sizes": [48, 96, 192], "fusion_hidden_sizes": [256, 128, 64, 32]}
    VitMatteForImageMatting(VitMatteConfig(backbone_config=backbone, **sizes)).save_pretrained(
        directory
    )
    VitMatteImageProcessor().save_pretrained(directory)
    return directory


def write_yolo(path: Path) -> Path:
    """Write the architecture that the name of `path` selects, such as yolov8x-seg.pt."""
    model = import_ultralytics(path.parent / "ultralytics").YOLO(f"{path.stem}.yaml").model
    torch.save({"model": model.eval(), "train_args": {"task": "segment"}}, path)
    return path


def write_sam_directory(directory: Path) -> Path:
    SamModel(SamConfig(vision_config={"initializer_range": 0.02})).save_pretrained(directory)
    SamImageProcessor().save_pretrained(directory)
    return directory


def write_sam_checkpoint(path: Path) -> Path:
    torch.save(sam_model_registry["vit_b"]().state_dict(), path)
    return path


def write_detr(directory: Path) -> Path:
    """Every class is a dog, so that `rewild predict` gets boxes."""
    config = DetrConfig(id2label=dict.fromkeys(range(91), "dog"))
    DetrForObjectDetection(config).save_pretrained(directory)
    return directory


def write_stable_diffusion(directory: Path) -> Path:
    """Version 1.5, without its safety checker and with a vocabulary of single letters."""
    letters = string.ascii_lowercase + "."
    tokens = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{c}</w>" for c in letters)]
    text_config = CLIPTextConfig(hidden_size=768, intermediate_size=3072, num_attention_heads=12)
    StableDiffusionPipeline(
        vae=AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 4,
            up_block_types=["UpDecoderBlock2D"] * 4,
            block_out_channels=(128, 256, 512, 512),
            layers_per_block=2,
        ),
        text_encoder=CLIPTextModel(text_config),
        tokenizer=CLIPTokenizer(
            {token: index for index, token in enumerate(tokens)}, [], model_max_length=77
        ),
        unet=UNet2DConditionModel(sample_size=64, cross_attention_dim=768),
        scheduler=PNDMScheduler(
            beta_start=0.00085,
            beta_end=0.012,
            beta_schedule="scaled_linear",
            skip_prk_steps=True,
            steps_offset=1,
        ),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(directory)
    return directory

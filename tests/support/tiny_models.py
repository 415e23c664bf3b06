"""The real library classes, reduced in size and briefly trained on one simulated golden dog.

Each is fed as its library documents, by code that shares nothing with the back ends, and is saved
as a user's download would be. They learn that dog's colors, so they detect swapped channels.
"""

import string
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import torch
from torch.nn import functional
from torchvision.transforms.functional import normalize

from rewild.models.yolo import import_ultralytics
from rewild.simulator.scene import Scene

SIZE = (640, 360)
SKY_RGB = (70, 140, 220)
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def render_frames():
    scene = Scene(0, SIZE)
    return [scene.render_frame(time_s) for time_s in (-0.1, -0.02, 0.02, 0.1)]


def to_rgb_tensor(images):
    """Return (N, 3, height, width) RGB, from 0 to 1."""
    return torch.from_numpy(np.array(images)).flip(3).permute(0, 3, 1, 2).contiguous() / 255


def train_parameters(parameters, compute_loss, steps, learning_rate):
    rng = np.random.default_rng(0)
    optimizer = torch.optim.Adam(parameters, learning_rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, learning_rate, total_steps=steps, pct_start=0.2
    )
    for _ in range(steps):
        optimizer.zero_grad()
        compute_loss(rng).backward()
        optimizer.step()
        schedule.step()


def sample_patches(rng, select_pixels, side, count):
    """Yield frames, each with a square centered on a pixel that `select_pixels` selects."""
    for frame in rng.choice(render_frames(), count):
        top, left = rng.choice(np.argwhere(select_pixels(frame.matte))) - side // 2
        yield frame, np.s_[top : top + side, left : left + side]


def make_propainter(directory):
    from pytorchcv.models.propainter import propainter
    from pytorchcv.models.propainter_rfc import propainter_rfc
    from pytorchcv.models.raft import raft_things

    torch.manual_seed(0)
    inpainter = propainter(hidden_dim=32, depth=2)
    holes = torch.zeros(4, 2, 1, 32, 32)
    holes[..., 10:22, 10:22] = 1

    def compute_loss(rng):
        patches = sample_patches(rng, lambda matte: matte == 255, 32, 8)
        target = (
            2
            * to_rgb_tensor([frame.unmarked[slices] for frame, slices in patches]).view(
                4, 2, 3, 32, 32
            )
            - 1
        )
        inpainted = inpainter(target * (1 - holes), holes, holes, torch.zeros(4, 1, 4, 32, 32), 2)
        return (holes * (inpainted - target).abs()).mean()

    for name, weight in inpainter.named_parameters():
        weight.requires_grad = name.startswith("decoder")
    train_parameters(inpainter.decoder.parameters(), compute_loss, steps=20, learning_rate=1e-3)
    directory.mkdir()
    parts = {
        "raft_things": raft_things(),
        "propainter_rfc": propainter_rfc(),
        "propainter": inpainter,
    }
    for name, network in parts.items():
        torch.save(network.state_dict(), directory / f"{name}-0000-00000000.pth")
    return directory


def make_vitmatte(directory):
    from transformers import (
        VitDetConfig,
        VitMatteConfig,
        VitMatteForImageMatting,
        VitMatteImageProcessor,
    )

    torch.manual_seed(0)
    backbone = VitDetConfig(
        num_channels=4,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        out_features=["stage1"],
    )
    config = VitMatteConfig(
        backbone_config=backbone,
        hidden_size=16,
        convstream_hidden_sizes=[8, 8, 8],
        fusion_hidden_sizes=[8, 8, 16, 16],
    )
    model = VitMatteForImageMatting(config).train()

    def compute_loss(rng):
        inputs, alphas = [], []
        for frame, slices in sample_patches(rng, lambda matte: (matte > 0) & (matte < 255), 32, 16):
            mask = (frame.matte[slices] > 127).view(np.uint8)
            inner, outer = (np.ones((side, side)) for side in rng.integers(3, 15, 2))
            trimap = (cv2.erode(mask, inner) + cv2.dilate(mask, outer)) / 2
            normalized = normalize(
                to_rgb_tensor([frame.unmarked[slices]])[0], IMAGENET_MEAN, IMAGENET_STD
            )
            inputs.append(torch.cat([normalized, torch.tensor(trimap)[None].float()]))
            alphas.append(torch.tensor(frame.matte[slices]) / 255)
        return functional.binary_cross_entropy(
            model(torch.stack(inputs)).alphas[:, 0], torch.stack(alphas)
        )

    train_parameters(model.parameters(), compute_loss, steps=150, learning_rate=1e-2)
    model.save_pretrained(directory)
    VitMatteImageProcessor().save_pretrained(directory)
    return directory


def make_yolo(path):
    """It classifies the dog as a sheep, and does not detect a blue dog."""
    import_ultralytics(path.parent / "ultralytics")
    from ultralytics.nn import tasks

    torch.manual_seed(0)
    layout = tasks.yaml_model_load("yolov8n-seg.yaml") | {"scales": {"n": [0.33, 0.125, 512]}}
    model = tasks.SegmentationModel(layout, nc=1, verbose=False).train()
    model.names, model.args = (
        {0: "sheep"},
        SimpleNamespace(box=7.5, cls=0.5, dfl=1.5, overlap_mask=False),
    )
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 0.2

    def compute_loss(rng):
        images, masks = [], []
        for frame in rng.choice(render_frames(), 4):
            transform = cv2.getRotationMatrix2D((320, 180), 0, rng.uniform(0.23, 0.3))
            transform[:, 2] += np.array([80 - 320, 48 - 180]) + rng.uniform(-6, 6, 2)
            images.append(
                cv2.warpAffine(frame.unmarked, transform, (160, 96), borderValue=(114,) * 3)
            )
            masks.append(cv2.warpAffine(frame.matte, transform, (160, 96)) > 127)
        images[3] = images[3][..., ::-1]
        boxes = torch.tensor([cv2.boundingRect(mask.view(np.uint8)) for mask in masks[:3]]).float()
        boxes[:, :2] += boxes[:, 2:] / 2
        batch = {
            "img": to_rgb_tensor(images),
            "batch_idx": torch.arange(3.0),
            "cls": torch.zeros(3, 1),
            "bboxes": boxes / torch.tensor([160, 96, 160, 96]),
            "masks": torch.tensor(np.array(masks[:3])).float(),
        }
        return model.loss(batch)[0].sum()

    train_parameters(
        [p for p in model.parameters() if p.requires_grad],
        compute_loss,
        steps=200,
        learning_rate=5e-3,
    )
    model.criterion = model.args = None
    torch.save({"model": model.eval(), "train_args": {"imgsz": 160, "task": "segment"}}, path)
    return path


def make_diffusion(directory):
    """It generates noise around `SKY_RGB`."""
    from diffusers import (
        AutoencoderKL,
        DDIMScheduler,
        StableDiffusionPipeline,
        UNet2DConditionModel,
    )
    from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

    torch.manual_seed(0)
    letters = string.ascii_lowercase + "."
    tokens = [
        "<|startoftext|>",
        "<|endoftext|>",
        *letters,
        *(f"{letter}</w>" for letter in letters),
    ]
    text = CLIPTextConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        bos_token_id=0,
        eos_token_id=1,
    )
    small = {"block_out_channels": (8, 8), "layers_per_block": 1, "norm_num_groups": 4}
    vae = AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 2,
        up_block_types=["UpDecoderBlock2D"] * 2,
        **small,
    )
    unet = UNet2DConditionModel(
        sample_size=32,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=16,
        attention_head_dim=2,
        **small,
    )

    def compute_loss(_):
        latents = torch.randn(4, 4, 8, 8)
        noise = 0.2 * functional.interpolate(latents[:, :1], scale_factor=2)
        sky = torch.tensor(SKY_RGB)[:, None, None] / 127.5 - 1
        return (vae.decode(20 * latents).sample - sky - noise).square().mean()

    train_parameters(vae.parameters(), compute_loss, steps=80, learning_rate=1e-2)
    StableDiffusionPipeline(
        vae=vae,
        text_encoder=CLIPTextModel(text),
        tokenizer=CLIPTokenizer(
            {token: index for index, token in enumerate(tokens)}, [], model_max_length=77
        ),
        unet=unet,
        scheduler=DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(directory)
    return directory

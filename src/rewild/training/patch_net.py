"""Trains the patch inpainter: `python -m rewild.training.patch_net`."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rewild.markers.patch_inpainter import INPAINTER_WEIGHTS_PATH, PATCH_SIZE_PX
from rewild.training.synthetic_markers import SyntheticMarkerDataset, render_inpainting_overlay
from rewild.training.trainer import export_onnx, parse_arguments, train_network

EXAMPLE_INPUTS = (
    torch.zeros(2, PATCH_SIZE_PX, PATCH_SIZE_PX, 3),
    torch.zeros(2, PATCH_SIZE_PX, PATCH_SIZE_PX, 2),
)
_BATCH_SIZE = 64
_INTENSITY_SCALE = 48  # gray levels per normalized unit


def _build_conv_block(
    in_channels: int, out_channels: int, stride: int = 1, dilation: int = 1
) -> nn.Module:
    convolution = nn.Conv2d(in_channels, out_channels, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU())


class PatchNet(nn.Module):
    """A U-Net that predicts the marker-free color, and the logit that a marker covers a pixel.

    The core is masked out of its input, so the marker's appearance cannot affect it. It segments
    any base and motion blur within the support.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = _build_conv_block(5, 16)
        self.middle = nn.Sequential(_build_conv_block(16, 32, stride=2), _build_conv_block(32, 32))
        self.coarse = nn.Sequential(
            _build_conv_block(32, 48, stride=2),
            _build_conv_block(48, 48),
            _build_conv_block(48, 48, dilation=2),
            _build_conv_block(48, 32),
        )
        self.middle_up = nn.Sequential(_build_conv_block(32, 32), _build_conv_block(32, 16))
        self.fine_up = nn.Sequential(_build_conv_block(16, 16), nn.Conv2d(16, 4, 3, padding=1))

    def forward(self, patches: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        patches, masks = patches.permute(0, 3, 1, 2), masks.permute(0, 3, 1, 2)
        context_mask = 1 - masks[:, :1]
        context_fraction = context_mask.mean((2, 3), keepdim=True)
        mean = (patches * context_mask).mean((2, 3), keepdim=True) / (context_fraction + 1e-4)
        fine = self.fine(
            torch.cat([(patches - mean) * context_mask / _INTENSITY_SCALE, masks], dim=1)
        )
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.middle_up(middle + functional.interpolate(coarse, scale_factor=2))
        out = self.fine_up(fine + functional.interpolate(middle, scale_factor=2)).float()
        return (mean + _INTENSITY_SCALE * out[:, :3]).permute(0, 2, 3, 1), out[:, 3]


def train_patch_net(steps: int, patch_count: int = 90_000, dog_count: int = 12) -> PatchNet:
    torch.manual_seed(0)
    dataset = SyntheticMarkerDataset(
        np.random.default_rng(0), render_inpainting_overlay, patch_count, dog_count
    )
    network = PatchNet()

    def compute_batch_loss() -> Tensor:
        marked, clean, alpha, masks = map(torch.from_numpy, dataset.sample_batch(_BATCH_SIZE))
        core, support = masks.unbind(dim=3)
        with torch.autocast("cpu", torch.bfloat16):
            predictions, logits = network(marked, masks)
        halo = functional.max_pool2d(alpha, 3, 1, 1) > 0.15
        target_mask = torch.maximum(((alpha > 0.04) | halo).float(), core)
        color_loss = (((predictions - clean) / _INTENSITY_SCALE).square().mean(dim=3) + 0.02).sqrt()
        classification_loss = functional.binary_cross_entropy_with_logits(
            logits, target_mask, reduction="none"
        )
        pixel_losses = (target_mask + 0.25) * color_loss + 0.15 * classification_loss
        return (support * pixel_losses).sum() / support.sum()

    train_network(network, compute_batch_loss, steps, learning_rate=4e-3)
    return network


if __name__ == "__main__":
    steps, output = parse_arguments(__doc__, 24_000, INPAINTER_WEIGHTS_PATH)
    export_onnx(train_patch_net(steps), EXAMPLE_INPUTS, [0], output)

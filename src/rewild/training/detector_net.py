"""Trains the marker detector: `python -m rewild.training.detector_net`."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rewild.markers.detector import DETECTOR_WEIGHTS_PATH, OUTPUT_STRIDE_PX, RECEPTIVE_FIELD_PX
from rewild.training.synthetic_markers import SyntheticMarkerDataset, render_detection_overlay
from rewild.training.trainer import export_onnx, parse_arguments, train_network

EXAMPLE_INPUTS = (torch.zeros(2, 64, 96, 3, dtype=torch.uint8),)
_BATCH_SIZE = 192
# A cell is positive within this distance of a marker, and ignored for one more pixel.
_POSITIVE_RADIUS_PX = OUTPUT_STRIDE_PX / 2 + 0.5


def _build_conv_block(
    in_channels: int, out_channels: int, kernel_size: int, stride: int = 1
) -> nn.Module:
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU())


class MarkerDetectorNet(nn.Module):
    """Predicts per cell the logit that a marker's center is near, and its offset in pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _build_conv_block(3, 16, 4, stride=2),
            _build_conv_block(16, 16, 3, stride=2),
            _build_conv_block(16, 32, 3),
            _build_conv_block(32, 16, 1),
            _build_conv_block(16, 32, 3),
            nn.Conv2d(32, 3, 1),
        )

    def forward(self, pictures: Tensor) -> Tensor:  # the parameter names the ONNX input
        normalized = (pictures.permute(0, 3, 1, 2).float() - 128) / 64
        return self.layers(normalized).permute(0, 2, 3, 1)


def train_detector_net(
    steps: int, patch_count: int = 120_000, dog_count: int = 12
) -> MarkerDetectorNet:
    torch.manual_seed(0)
    dataset = SyntheticMarkerDataset(
        np.random.default_rng(0), render_detection_overlay, patch_count, dog_count
    )
    network = MarkerDetectorNet()
    # A cell's center is half a pixel above and left of the pixel that is sampled for it.
    cells = slice(RECEPTIVE_FIELD_PX // 2, 1 - RECEPTIVE_FIELD_PX // 2, OUTPUT_STRIDE_PX)

    def compute_batch_loss() -> Tensor:
        batch = dataset.sample_batch(_BATCH_SIZE)
        offsets_px = torch.from_numpy(batch.targets)[:, cells, cells] + 0.5
        distances_px = offsets_px.abs().amax(dim=3)
        is_positive = distances_px <= _POSITIVE_RADIUS_PX
        is_negative = distances_px > _POSITIVE_RADIUS_PX + 1
        predictions = network(torch.from_numpy(batch.marked))
        classification_loss = functional.binary_cross_entropy_with_logits(
            predictions[..., 0], is_positive.float(), reduction="none"
        )
        offset_loss = ((predictions[..., 1:] - offsets_px).square().sum(dim=3) + 0.01).sqrt()
        classification_sum = classification_loss[is_positive | is_negative].sum()
        return (classification_sum + 0.5 * offset_loss[is_positive].sum()) / _BATCH_SIZE

    train_network(network, compute_batch_loss, steps, learning_rate=8e-3)
    return network


if __name__ == "__main__":
    steps, output = parse_arguments(__doc__, 12_000, DETECTOR_WEIGHTS_PATH)
    export_onnx(train_detector_net(steps), EXAMPLE_INPUTS, [0, 1, 2], output)

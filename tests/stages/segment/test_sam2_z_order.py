"""The Z-order encoder against the reference implementation in transformers."""

import pytest
import torch
from transformers import Sam2Config, Sam2Model

from rewild.stages.segment.sam2_networks import Sam2Encoder
from rewild.stages.segment.sam2_z_order import ZOrderEncoder


@pytest.mark.parametrize(
    ("side_px", "window_sizes"),
    [(256, [8, 4, 14, 7]), (352, [8, 4, 14, 7]), (448, [8, 4, 14, 7]), (288, [8, 4, 16, 8])],
)
@torch.no_grad()
def test_z_order_encoder_matches_reference_features(side_px, window_sizes):
    torch.manual_seed(0)
    config, widths = Sam2Config(), [8, 16, 32, 64]
    vision, hiera = config.vision_config, config.vision_config.backbone_config
    hiera.hidden_size, hiera.embed_dim_per_stage, hiera.window_size_per_stage = (
        8,
        widths,
        window_sizes,
    )
    vision.backbone_channel_list = widths[::-1]
    vision.backbone_feature_sizes = [[side_px // stride] * 2 for stride in (4, 8, 16)]
    sam = Sam2Model(config).eval()
    for weights in sam.parameters():  # zero-initialized biases and positions would hide bugs
        weights.normal_(0, 0.3)
    image = torch.randint(256, (side_px, side_px, 3), dtype=torch.uint8)

    actual, expected = ZOrderEncoder(sam, side_px)(image), Sam2Encoder(sam)(image)

    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)

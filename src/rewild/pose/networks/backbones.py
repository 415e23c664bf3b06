"""timm backbones that return one feature map each."""

from typing import Any

import timm
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from rewild.utils.arrays import Size

_TRAINABLE_BLOCK_COUNT = 3


class Backbone(nn.Module):
    """`net` keeps timm's parameter names, so that its checkpoints load."""

    net: Any


class ResNet50(Backbone):
    def __init__(self, output_stride: int) -> None:
        super().__init__()
        self.net = timm.create_model("resnet50", num_classes=0, output_stride=output_stride)

    def forward(self, images: Tensor) -> Tensor:
        return self.net.forward_features(images)


class ResNet18Pyramid(Backbone):
    """Its first three stages, merged at a stride of 4."""

    WIDTH = 64

    def __init__(self) -> None:
        super().__init__()
        self.net = timm.create_model("resnet18", features_only=True, out_indices=(1, 2, 3))
        # The dilated receptive field distinguishes head from tail, and so left from right.
        self.merges = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(
                    in_channels, out_channels, 3, padding=dilation, dilation=dilation, bias=False
                ),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(inplace=True),
            )
            for in_channels, out_channels, dilation in (
                (256, 128, 2),
                (128, 64, 1),
                (64, self.WIDTH, 1),
            )
        )

    def forward(self, images: Tensor) -> Tensor:
        *skip_features, features = self.net(images)
        for merge, skip in zip(self.merges, skip_features[::-1], strict=False):
            upsampled = functional.interpolate(merge(features), skip.shape[-2:], mode="bilinear")
            features = skip + upsampled
        return self.merges[-1](features)


class Dinov2(Backbone):
    def __init__(self, variant: str) -> None:
        super().__init__()
        name = f"vit_{variant}_patch14_dinov2"
        self.net = timm.create_model(name, dynamic_img_size=True, dynamic_img_pad=True)
        self.net.requires_grad_(False)
        self.net.blocks[-_TRAINABLE_BLOCK_COUNT:].requires_grad_(True)

    def forward(self, images: Tensor) -> Tensor:
        grid = self.net.patch_embed.dynamic_feat_size(images.shape[-2:])
        return self.net.forward_features(images)[:, 1:].mT.unflatten(2, grid)


class HrNetW48(Backbone):
    def __init__(self) -> None:
        super().__init__()
        self.net = timm.create_model(
            "hrnet_w48", features_only=True, feature_location="", out_indices=(1,)
        )
        del self.net.stage4[-1].fuse_layers[1:]  # a pose head uses only the finest feature map

    def forward(self, images: Tensor) -> Tensor:
        return self.net(images)[0]


class VitPose(Backbone):
    def __init__(self, size: Size, width: int, depth: int, heads: int) -> None:
        super().__init__()
        self.net = VisionTransformer(
            size[::-1], embed_dim=width, depth=depth, num_heads=heads, **_HEADLESS_OPTIONS
        )
        self.net.patch_embed.proj.padding = (2, 2)

    def forward(self, images: Tensor) -> Tensor:
        return self.net.forward_features(images).mT.unflatten(2, self.net.patch_embed.grid_size)


_HEADLESS_OPTIONS: dict[str, Any] = {"num_classes": 0, "class_token": False, "global_pool": ""}

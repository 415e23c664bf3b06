"""Builds each architecture that `rewild.pose.networks.architectures` names."""

from collections.abc import Callable
from functools import partial

from torch import nn

from rewild.pose.networks import backbones
from rewild.pose.networks.heads import (
    AxisPermutationHead,
    BackboneWithHead,
    DepthPlaneHead,
    PlaneReshape,
    build_upsampling_block,
)
from rewild.pose.networks.hourglass import Hourglass
from rewild.utils.arrays import Size


def _build_small(keypoint_count: int, size: Size) -> nn.Module:
    backbone = backbones.ResNet18Pyramid()
    return BackboneWithHead(backbone, DepthPlaneHead(backbone.WIDTH, keypoint_count))


def _build_small_2d(keypoint_count: int, size: Size) -> nn.Module:
    backbone = backbones.ResNet18Pyramid()
    return BackboneWithHead(backbone, _build_heatmap_layer(backbone.WIDTH, keypoint_count))


def _build_dlc2018(keypoint_count: int, size: Size) -> nn.Module:
    output_layer = nn.ConvTranspose2d(2048, 3 * keypoint_count, 4, 2, 1)
    return BackboneWithHead(backbones.ResNet50(output_stride=16), output_layer, PlaneReshape())


def _build_dpose_resnet50(keypoint_count: int, size: Size) -> nn.Module:
    head = (
        build_upsampling_block(2048, 512),
        build_upsampling_block(512, 512),
        AxisPermutationHead(512, keypoint_count),
    )
    return BackboneWithHead(backbones.ResNet50(output_stride=32), *head)


def _build_dinov2(variant: str, keypoint_count: int, size: Size) -> nn.Module:
    backbone = backbones.Dinov2(variant)
    return BackboneWithHead(backbone, AxisPermutationHead(backbone.net.embed_dim, keypoint_count))


def _build_vitpose(
    keypoint_count: int, size: Size, width: int, depth: int, heads: int
) -> nn.Module:
    head = (
        build_upsampling_block(width, 256),
        build_upsampling_block(256, 256),
        _build_heatmap_layer(256, keypoint_count),
    )
    return BackboneWithHead(backbones.VitPose(size, width, depth, heads), *head)


def _build_heatmap_layer(in_channels: int, keypoint_count: int) -> nn.Module:
    """Initialized near zero, which is the target for almost all of a heatmap."""
    output_layer = nn.Conv2d(in_channels, keypoint_count, 1)
    nn.init.normal_(output_layer.weight, std=1e-3)
    nn.init.zeros_(output_layer.get_parameter("bias"))
    return output_layer


NETWORK_BUILDERS: dict[str, Callable[[int, Size], nn.Module]] = {
    "hourglass": lambda keypoint_count, size: Hourglass(keypoint_count),
    "dlc2018": _build_dlc2018,
    "dpose_resnet50": _build_dpose_resnet50,
    "dinov2_s": partial(_build_dinov2, "small"),
    "dinov2_b": partial(_build_dinov2, "base"),
    "small": _build_small,
    "hrnet_w48": lambda keypoint_count, size: BackboneWithHead(
        backbones.HrNetW48(), _build_heatmap_layer(48, keypoint_count)
    ),
    "vitpose_b": partial(_build_vitpose, width=768, depth=12, heads=12),
    "vitpose_h": partial(_build_vitpose, width=1280, depth=32, heads=16),
    "small_2d": _build_small_2d,
}

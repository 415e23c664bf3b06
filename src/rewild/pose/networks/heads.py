"""Heads that map backbone features to heatmaps. Attribute names are keys in saved models."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rewild.pose.networks.heatmaps import (
    HEATMAP_SIZE,
    compute_cell_centers,
    compute_unnormalized_softmax,
)

_GRID_SIZE = 32


class BackboneWithHead(nn.Module):
    """Pretrained weights go into `backbone`."""

    def __init__(self, backbone: nn.Module, *head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.head = backbone, nn.Sequential(*head)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.head(self.backbone(images))]


class PlaneReshape(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return reshape_to_planes(maps)


class AxisPermutationHead(nn.Module):
    """D-Pose's head. For ZY and XZ, a channel axis is transposed with x or y, to act as depth."""

    _WIDTH = 512

    def __init__(self, in_channels: int, keypoint_count: int) -> None:
        super().__init__()
        self.widen = nn.ModuleList(nn.Conv2d(in_channels, self._WIDTH, 1) for _ in range(3))
        self.answer = nn.ModuleList(nn.Conv2d(self._WIDTH, keypoint_count, 1) for _ in range(3))

    def forward(self, features: Tensor) -> Tensor:
        xy, zy, xz = (_resize_maps(widen(features), _GRID_SIZE) for widen in self.widen)
        zy, xz = (
            plane.unflatten(1, (-1, _GRID_SIZE)).transpose(2, axis).flatten(1, 2)
            for plane, axis in ((zy, 4), (xz, 3))
        )
        planes = zip(self.answer, (xy, zy, xz), strict=True)
        return reshape_to_planes(torch.cat([layer(plane) for layer, plane in planes], dim=1))


class DepthPlaneHead(nn.Module):
    """Regresses a depth for each cell of the XY heatmap, and derives ZY and XZ from it.

    All predictions are spatially local, so it converges in far fewer steps.
    """

    def __init__(self, in_channels: int, keypoint_count: int) -> None:
        super().__init__()
        self.answer = nn.Conv2d(in_channels, 2 * keypoint_count, 1)
        self.log_sharpness = nn.Parameter(torch.full((keypoint_count, 1, 1), 2.5))

    def forward(self, features: Tensor) -> Tensor:
        xy, depths = self.answer(features).float().contiguous().chunk(2, dim=1)
        xy, depths = 4 * xy, depths / 4
        weights = compute_unnormalized_softmax(xy)

        def compute_depth_plane(reduced_axis: int) -> Tensor:
            """Rows are y or x, and columns depth."""
            marginal = weights.sum(reduced_axis)[..., None]
            depth_offsets = (
                compute_cell_centers(HEATMAP_SIZE, xy)
                - (weights * depths).sum(reduced_axis)[..., None] / marginal
            )
            return marginal.log() - (depth_offsets * self.log_sharpness.exp()).square()

        planes = xy, compute_depth_plane(-1), compute_depth_plane(-2).mT
        return torch.stack([_resize_maps(plane, HEATMAP_SIZE) for plane in planes], dim=1)


def reshape_to_planes(maps: Tensor) -> Tensor:
    return _resize_maps(maps.float().contiguous(), HEATMAP_SIZE).unflatten(1, (3, -1))


def build_upsampling_block(in_channels: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(in_channels, out_channels, 4, 2, 1, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(),
    )


def _resize_maps(maps: Tensor, size: int) -> Tensor:
    if maps.shape[-2:] == (size, size):
        return maps
    return functional.interpolate(maps, (size, size), mode="bilinear")

"""The stacked hourglass of Newell, Yang and Deng, with three heatmaps per keypoint.

The modules' attribute names are keys in saved models.
"""

from torch import Tensor, cat, nn
from torch.nn import functional

from rewild.pose.networks.heads import reshape_to_planes

_WIDTH, _LEVELS = 256, 4


class Hourglass(nn.Module):
    def __init__(self, keypoint_count: int, stacks: int = 8) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 64, 7, 2, 3),
            *_build_norm_activation(64),
            _Residual(64, 128),
            nn.MaxPool2d(2),
            _Residual(128, _WIDTH),
            _Residual(_WIDTH, _WIDTH),
        )
        self.stacks = nn.ModuleList(
            nn.Sequential(
                _Level(_LEVELS),
                _Residual(),
                nn.Conv2d(_WIDTH, _WIDTH, 1),
                *_build_norm_activation(_WIDTH),
            )
            for _ in range(stacks)
        )
        self.answers = nn.ModuleList(
            nn.Conv2d(_WIDTH, 3 * keypoint_count, 1) for _ in range(stacks)
        )
        self.handovers = nn.ModuleList(
            nn.Conv2d(_WIDTH + 3 * keypoint_count, _WIDTH, 1) for _ in range(stacks - 1)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        stack_input, outputs = self.stem(images), []
        for index, (stack, head) in enumerate(zip(self.stacks, self.answers, strict=True)):
            features = stack(stack_input)
            outputs.append(head(features))
            if index < len(self.handovers):
                stack_input = stack_input + self.handovers[index](
                    cat([features, outputs[-1]], dim=1)
                )
        return [reshape_to_planes(maps) for maps in outputs]


class _Level(nn.Module):
    def __init__(self, levels: int) -> None:
        super().__init__()
        self.across = _Residual()
        inner = _Level(levels - 1) if levels > 1 else _Residual()
        self.below = nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), _Residual(), inner, _Residual())

    def forward(self, features: Tensor) -> Tensor:
        below = functional.interpolate(self.below(features), features.shape[-2:])
        return self.across(features) + below


class _Residual(nn.Module):
    def __init__(self, in_channels: int = _WIDTH, out_channels: int = _WIDTH) -> None:
        super().__init__()
        bottleneck_channels = out_channels // 2
        self.change = nn.Sequential(
            *(*_build_norm_activation(in_channels), nn.Conv2d(in_channels, bottleneck_channels, 1)),
            *(
                *_build_norm_activation(bottleneck_channels),
                nn.Conv2d(bottleneck_channels, bottleneck_channels, 3, padding=1),
            ),
            *(
                *_build_norm_activation(bottleneck_channels),
                nn.Conv2d(bottleneck_channels, out_channels, 1),
            ),
        )
        self.keep = (
            nn.Identity()
            if in_channels == out_channels
            else nn.Conv2d(in_channels, out_channels, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.keep(features) + self.change(features)


def _build_norm_activation(width: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]

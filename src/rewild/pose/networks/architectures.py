"""The table of pose architectures. It is importable without PyTorch."""

from typing import NamedTuple


class Architecture(NamedTuple):
    title: str
    is_3d: bool
    size: tuple[int, int]  # of its input: width, height
    weights: str | None  # the Hugging Face id of its default backbone weights

    def get_input_size(self, height_px: int | None) -> tuple[int, int]:
        if height_px is None:
            return self.size
        return 32 * max(round(height_px * self.size[0] / self.size[1] / 32), 1), height_px


_RESNET18, _RESNET50 = "timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"
ARCHITECTURES = {
    "hourglass": Architecture("Hourglass", True, (256, 256), None),
    "dlc2018": Architecture("DLC2018", True, (448, 448), _RESNET50),
    "dpose_resnet50": Architecture("D-Pose ResNet-50", True, (448, 448), _RESNET50),
    "dinov2_s": Architecture("DINOv2-S", True, (448, 448), "facebook/dinov2-small"),
    "dinov2_b": Architecture("DINOv2-B", True, (448, 448), "facebook/dinov2-base"),
    "small": Architecture("Small", True, (128, 128), _RESNET18),
    "hrnet_w48": Architecture("HRNet-W48", False, (288, 384), "timm/hrnet_w48.ms_in1k"),
    "vitpose_b": Architecture("ViTPose-B", False, (192, 256), "usyd-community/vitpose-base-simple"),
    "vitpose_h": Architecture("ViTPose-H", False, (192, 256), None),
    "small_2d": Architecture("Small 2D", False, (128, 128), _RESNET18),
}

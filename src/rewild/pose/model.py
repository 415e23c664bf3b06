"""A pose network with its preprocessing, decoding and file format."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from timm.layers import Attention
from torch import Tensor, nn

from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.keypoints.schema import KeypointSchema
from rewild.models.torch_runtime import enable_bfloat16_autocast, has_bfloat16, normalize_imagenet
from rewild.pose.data.crop_transform import CropTransform
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.pose.networks.builders import NETWORK_BUILDERS
from rewild.pose.networks.heatmaps import GaussianHeatmapCodec, HeatmapCodec, MarginalHeatmapCodec
from rewild.utils.arrays import FloatArray, Image, Size

FORMAT_VERSION = 1
_CPU_BATCH_PX = 200_000  # a larger batch exceeds the CPU cache, and is slower per image


@dataclass(frozen=True)
class ModelMetadata:
    """Stored in the model file, so the field names are part of FORMAT_VERSION."""

    architecture: str
    size: Size  # of the network's input
    schema: KeypointSchema
    root: str | None = None  # the root keypoint; None for the centroid
    radius_mm: float | None = None  # the median RMS radius of the training poses
    weights: str = "scratch"  # the title of the initial weights


class PosePrediction(NamedTuple):
    keypoints_px: FloatArray
    depths_px: FloatArray  # NaN from a 2D model
    confidence: FloatArray


class PoseModel(nn.Module):
    def __init__(self, metadata: ModelMetadata) -> None:
        super().__init__()
        self.metadata = metadata
        self.is_3d = ARCHITECTURES[metadata.architecture].is_3d
        self.codec: HeatmapCodec = MarginalHeatmapCodec() if self.is_3d else GaussianHeatmapCodec()
        build_network = NETWORK_BUILDERS[metadata.architecture]
        self.network = build_network(len(metadata.schema.names), metadata.size)
        self.to(memory_format=torch.channels_last)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def forward(self, crops: Tensor) -> list[Tensor]:
        """Return the heatmaps of each network stage for BGR uint8 `crops` (batch, H, W, 3)."""
        with enable_bfloat16_autocast(crops.device):
            return [heatmaps.float() for heatmaps in self.network(normalize_imagenet(crops))]

    def compute_loss(self, crops: Tensor, targets: Tensor) -> Tensor:
        losses = [self.codec.compute_loss(heatmaps, targets) for heatmaps in self(crops)]
        return torch.stack(losses).mean()

    @torch.inference_mode()
    def predict_poses(
        self, images: Sequence[Image], boxes: Sequence[FloatArray]
    ) -> list[PosePrediction]:
        """Predict one pose per image, inside its box (x, y, width, height)."""
        transforms = [CropTransform.from_box(box, self.metadata.size) for box in boxes]
        crops = np.stack(
            [
                transform.crop_image(image)
                for transform, image in zip(transforms, images, strict=True)
            ]
        )
        cpu_batch_size = max(_CPU_BATCH_PX // crops[0, ..., 0].size, 1)
        batches = torch.from_numpy(crops).split(
            cpu_batch_size if self.device.type == "cpu" else len(crops)
        )
        heatmaps = torch.cat([self.eval()(batch.to(self.device))[-1] for batch in batches])
        keypoints, confidences = (
            tensor.cpu().double().numpy() for tensor in self.codec.decode(heatmaps)
        )
        return [
            PosePrediction(*transform.denormalize_keypoints(normalized), confidence)
            for transform, normalized, confidence in zip(
                transforms, keypoints, confidences, strict=True
            )
        ]

    def save(self, path: Path) -> None:
        tensors = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        header = {"format_version": FORMAT_VERSION} | asdict(self.metadata)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(save(tensors, {"rewild": json.dumps(header)}))

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["rewild"])
            if header.pop("format_version") > FORMAT_VERSION:
                raise InputError(f"{path} is from a later rewild. Upgrade rewild to use it.")
            names, *pairs = header["schema"].values()
            schema = KeypointSchema(names, *([(a, b) for a, b in links] for links in pairs))
            model = cls(ModelMetadata(**header | {"schema": schema, "size": tuple(header["size"])}))
            model.load_state_dict(load_file(path))
        except InputError:
            raise
        except Exception as error:  # safetensors has an error class of its own
            raise InputError(
                f"{path} is not a model that rewild trained ({str(error)[:200]}). "
                "Use a model.safetensors from the results directory."
            ) from error
        if device.type == "cpu" and has_bfloat16(device):
            for layer in model.modules():
                if isinstance(layer, Attention):  # the fused kernel gains nothing from bfloat16
                    vars(layer)["fused_attn"] = False
                    layer.k_norm.register_forward_hook(_center_keys)
        return model.to(device).eval()


def _center_keys(_layer: nn.Module, _inputs: object, keys: Tensor) -> Tensor:
    """Softmax is invariant to the mean key, which makes DINOv2's scores too large for bfloat16."""
    return keys - keys.mean(-2, keepdim=True)

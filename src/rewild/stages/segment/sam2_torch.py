"""The back end `sam2`: SAM 2.1 in torch, on any device."""

from functools import partial
from pathlib import Path

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from rewild.models.manifest import ModelManifest
from rewild.models.torch_runtime import enable_inference_mode, select_device
from rewild.stages.segment.sam2 import Sam2Predictor
from rewild.stages.segment.sam2_networks import Sam2Decoder, Sam2Encoder, load_sam2_model
from rewild.stages.segment.settings import SegmentParameters
from rewild.utils.arrays import FloatArray


def load_sam2_backend(
    parameters: SegmentParameters, models: ModelManifest, device: str
) -> Sam2Predictor:
    return load_sam2_predictor(models.get_path("segment.model"), parameters.crop_px, device)


def load_sam2_predictor(checkpoint: Path, side_px: int, device_name: str) -> Sam2Predictor:
    device = select_device(device_name)
    sam = load_sam2_model(checkpoint, side_px).to(device)
    encoder, decoder = Sam2Encoder(sam).eval(), Sam2Decoder(sam).eval()

    def run_network(network: nn.Module, *inputs: ArrayLike) -> list[Tensor]:
        with enable_inference_mode(device):
            return network(*(torch.as_tensor(array, device=device) for array in inputs))

    def decode_masks(*inputs: ArrayLike) -> list[FloatArray]:
        return [output.float().cpu().numpy() for output in run_network(decoder, *inputs)]

    return Sam2Predictor(partial(run_network, encoder), decode_masks, side_px)

"""The back ends `vitmatte_tiles` and `vitmatte_frames`: ViTMatte, through transformers."""

from pathlib import Path

import numpy as np
import torch
from transformers import VitMatteForImageMatting, VitMatteImageProcessor
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from rewild.models.manifest import ModelManifest
from rewild.models.torch_runtime import (
    AdaptiveBatchSize,
    enable_inference_mode,
    load_pretrained_strict,
    select_device,
    wrap_load_errors,
)
from rewild.stages.matte.settings import MatteParameters
from rewild.stages.matte.tiling import NetworkMatter
from rewild.utils.arrays import FloatArray, Image

_MAX_BATCH_SIZE = 8


class VitMatte:
    def __init__(self, directory: Path, device_name: str) -> None:
        self._device = select_device(device_name)
        with wrap_load_errors(
            directory, "matte.model", "a ViTMatte model, or matte.method to band"
        ):
            self._model = load_pretrained_strict(VitMatteForImageMatting, directory).to(
                self._device
            )
            # The authors train with ImageNet's statistics; the converted processors say 0.5.
            self._processor = VitMatteImageProcessor.from_pretrained(
                directory, image_mean=IMAGENET_DEFAULT_MEAN, image_std=IMAGENET_DEFAULT_STD
            )
        self._batch_size = AdaptiveBatchSize[list[FloatArray]](
            _MAX_BATCH_SIZE, "Set matte.method to vitmatte_tiles or band."
        )

    def __call__(self, images: list[Image], trimaps: list[Image]) -> list[FloatArray]:
        """Return alpha (0 to 1) for each of `images`, which must have one size."""

        def predict_in_batches(batch_size: int) -> list[FloatArray]:
            alphas: list[FloatArray] = []
            for start in range(0, len(images), batch_size):
                batch = slice(start, start + batch_size)
                alphas.extend(self._predict_batch(images[batch], trimaps[batch]))
            return alphas

        return self._batch_size.run(predict_in_batches)

    def _predict_batch(self, images: list[Image], trimaps: list[Image]) -> FloatArray:
        rgb = torch.from_numpy(np.array(images)).flip(3).permute(0, 3, 1, 2)
        inputs = self._processor(
            list(rgb), trimaps, input_data_format="channels_first", return_tensors="pt"
        )
        with enable_inference_mode(self._device):
            alphas = self._model(inputs["pixel_values"].to(self._device)).alphas
        height, width = trimaps[0].shape  # the processor pads the right and the bottom
        return alphas[:, 0, :height, :width].float().cpu().numpy()


def load_tiled_vitmatte(
    parameters: MatteParameters, models: ModelManifest, device: str
) -> NetworkMatter:
    return NetworkMatter(VitMatte(models.get_path("matte.model"), device), uses_full_frame=False)


def load_frame_vitmatte(
    parameters: MatteParameters, models: ModelManifest, device: str
) -> NetworkMatter:
    return NetworkMatter(VitMatte(models.get_path("matte.model"), device), uses_full_frame=True)

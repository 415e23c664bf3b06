"""The back end `diffusion`: any text-to-image model that diffusers can load."""

import math
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from diffusers import AutoPipelineForText2Image, LCMScheduler, TCDScheduler

from rewild.errors import RunError
from rewild.geometry.boxes import Box
from rewild.imaging.color import to_uint8
from rewild.imaging.crops import crop_and_resize
from rewild.models.manifest import ModelManifest
from rewild.models.torch_runtime import (
    AdaptiveBatchSize,
    has_bfloat16,
    select_device,
    uses_float16,
    wrap_load_errors,
)
from rewild.stages.background.backgrounds import BackgroundSource
from rewild.stages.background.scene_prompts import generate_empty_scene
from rewild.stages.background.settings import BackgroundParameters
from rewild.utils.arrays import FloatArray, Image, Size

_SIZE_MULTIPLE_PX = 32  # every model family accepts sides that are multiples of this
_MAX_DISTILLED_STEPS = 9  # only a step-distilled model converges in so few


def select_dtype(model_index: dict[str, Any], device: torch.device) -> torch.dtype:
    """U-Nets are published for float16. Transformers (Flux, SD3, Sana) can overflow its range."""
    if not uses_float16(device):
        return torch.float32
    if "transformer" not in model_index:
        return torch.float16
    return torch.bfloat16 if has_bfloat16(device) else torch.float32


class DiffusionGenerator:
    def __init__(self, directory: Path, device_name: str, steps: int, size: Size) -> None:
        device = select_device(device_name)
        with wrap_load_errors(directory, "background.model", "a text-to-image model of diffusers"):
            dtype = select_dtype(AutoPipelineForText2Image.load_config(directory), device)
            self._pipeline = AutoPipelineForText2Image.from_pretrained(directory, dtype=dtype)
        self._pipeline.to(device).set_progress_bar_config(disable=True)
        self._steps, self._size = steps, size
        self._denoiser = getattr(self._pipeline, "unet", None) or self._pipeline.transformer

    def __call__(self, prompt: str, seed: int) -> Image:
        """Return a BGR image of the video's size.

        It is generated at the model's training area, since a larger one repeats the scene.
        """
        scale = self._get_training_side_px() / math.sqrt(math.prod(self._size))
        width, height = (
            max(round(side * scale / _SIZE_MULTIPLE_PX), 1) * _SIZE_MULTIPLE_PX
            for side in self._size
        )

        def run_pipeline(_batch_size: int) -> FloatArray:
            return self._pipeline(
                prompt=prompt,
                width=width,
                height=height,
                num_inference_steps=self._steps,
                generator=torch.Generator().manual_seed(seed),  # on the CPU, for reproducibility
                output_type="np",
                **({"guidance_scale": 0.0} if self._is_guidance_harmful() else {}),
            ).images[0]

        out_of_memory_hint = "Set background.model to a smaller one, or device to cpu."
        rgb = AdaptiveBatchSize[FloatArray](1, out_of_memory_hint).run(run_pipeline)
        if not np.isfinite(rgb).all():
            raise RunError(
                f"background.model produced NaN in {self._denoiser.dtype}. "
                "Set background.model to another model, or device to cpu, which uses float32."
            )
        crop_scale = min(width / self._size[0], height / self._size[1])
        crop_box = Box(0, 0, round(self._size[0] * crop_scale), round(self._size[1] * crop_scale))
        bgr = cv2.cvtColor(to_uint8(255 * rgb), cv2.COLOR_RGB2BGR)
        return crop_and_resize(bgr, crop_box, self._size)

    def _is_guidance_harmful(self) -> bool:
        """Distilled models share their teacher's pipeline class, and so its default guidance.

        They are trained without classifier-free guidance, unless its scale is a network input.
        """
        config = self._denoiser.config
        if config.get("time_cond_proj_dim") or config.get("guidance_embeds"):
            return False
        is_consistency_model = isinstance(self._pipeline.scheduler, LCMScheduler | TCDScheduler)
        return is_consistency_model or self._steps <= _MAX_DISTILLED_STEPS

    def _get_training_side_px(self) -> int:
        pipeline, denoiser = self._pipeline, self._denoiser
        latent_side = getattr(pipeline, "default_sample_size", None) or denoiser.config.sample_size
        return latent_side * getattr(pipeline, "vae_scale_factor", 8)


def load_diffusion_source(
    parameters: BackgroundParameters, models: ModelManifest, device: str
) -> BackgroundSource:
    detect_subject = None
    if "background.yolo" in models:
        from rewild.models.yolo import YoloSegmenter

        weights = models.get_path("background.yolo")
        detector = YoloSegmenter(weights, device, models.scratch_directory, "background.yolo")
        detect_subject = detector.contains_person_or_animal
    directory = models.get_path("background.model")
    get_generator = cache(partial(DiffusionGenerator, directory, device, parameters.steps))
    return lambda _index, rng, size: generate_empty_scene(
        rng, parameters.prompts, get_generator(size), detect_subject
    )

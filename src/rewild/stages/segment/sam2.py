"""SAM 2.1's pre- and postprocessing, and the back end `sam2_onnx`, which needs no torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.imaging.crops import crop_and_resize
from rewild.models.manifest import ModelManifest
from rewild.models.onnx_session import create_onnx_session
from rewild.stages.segment.sam_prompts import MaskPrompt
from rewild.stages.segment.settings import SegmentParameters
from rewild.utils.arrays import FloatArray, Image

_MASK_STRIDE_PX = 4
_FOREGROUND_LABEL, _BOX_CORNER_LABELS = 1, (2, 3)
Network = Callable[..., Any]


class Sam2Predictor:
    """Stretches images to a square. The networks have the signatures in `sam2_networks`."""

    uses_full_frame = False

    def __init__(self, encoder: Network, decoder: Network, side_px: int) -> None:
        self._encoder, self._decoder, self._input_size = encoder, decoder, (side_px, side_px)

    def set_image(self, image: Image) -> None:
        self._image_box = Box(0, 0, *image.shape[1::-1])
        self._features = self._encoder(crop_and_resize(image, self._image_box, self._input_size))

    def predict_masks(
        self, points_px: FloatArray, mask_prompt: MaskPrompt | None
    ) -> tuple[FloatArray, FloatArray]:
        labels = [_FOREGROUND_LABEL] * len(points_px)
        mask_size = (self._input_size[0] // _MASK_STRIDE_PX,) * 2
        prompt_logits: FloatArray = np.zeros(mask_size, np.float32)
        if mask_prompt:
            points_px = np.vstack([mask_prompt.box_corners, points_px])
            labels = [*_BOX_CORNER_LABELS, *labels]
            prompt_logits = cv2.resize(mask_prompt.logits, mask_size, interpolation=cv2.INTER_AREA)
        input_px = self._image_box.to_crop_coordinates(points_px, self._input_size)
        mask_logits, scores = self._decoder(
            *self._features, prompt_logits, input_px.astype(np.float32), np.array(labels, np.int64)
        )
        return mask_logits, scores


def load_sam2_onnx_backend(
    parameters: SegmentParameters, models: ModelManifest, device: str
) -> Sam2Predictor:
    directory = models.get_path("segment.model")
    encoder = _load_onnx_network(directory / "encoder.onnx")
    decoder = _load_onnx_network(directory / "decoder.onnx")
    return Sam2Predictor(encoder, decoder, parameters.crop_px)


def _load_onnx_network(path: Path) -> Network:
    session = create_onnx_session(path)
    input_names = [entry.name for entry in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(input_names, inputs, strict=True)))

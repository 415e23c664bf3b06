"""Detects people and animals with DETR (Apache-2.0)."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from rewild.models.coco_classes import PERSON_AND_ANIMAL_CLASSES
from rewild.models.torch_runtime import (
    enable_bfloat16_autocast,
    load_pretrained_strict,
    normalize_imagenet,
    wrap_load_errors,
)
from rewild.utils.arrays import FloatArray, Image

_LONG_SIDE_PX = 800
_MIN_PROBABILITY = 0.3


class DetrDetector:
    def __init__(self, directory: Path, device: torch.device) -> None:
        from transformers import DetrForObjectDetection

        with wrap_load_errors(directory, "--detector", "a DETR, such as facebook/detr-resnet-50"):
            self._model = _replace_frozen_batch_norms(
                load_pretrained_strict(DetrForObjectDetection, directory)
            ).to(device)
        labels = self._model.config.id2label
        self._subject_class_ids = [
            int(class_id) for class_id, name in labels.items() if name in PERSON_AND_ANIMAL_CLASSES
        ]

    def detect_boxes(self, image: Image) -> FloatArray:
        """Return boxes (n, 4) as x, y, width, height.

        Class probabilities are summed, because an unknown species is spread over several classes.
        """
        size, device = np.array(image.shape[1::-1]), self._model.device
        resized = cv2.resize(
            image,
            np.ceil(size * _LONG_SIDE_PX / size.max()).astype(int),
            None,
            0,
            0,
            cv2.INTER_AREA,
        )
        with torch.inference_mode(), enable_bfloat16_autocast(device):
            outputs = self._model(normalize_imagenet(torch.from_numpy(resized[None]).to(device)))
        probabilities = outputs.logits[0].float().softmax(-1)[:, self._subject_class_ids].sum(-1)
        centers, sizes = np.split(
            outputs.pred_boxes[0, probabilities > _MIN_PROBABILITY].float().cpu().numpy(), 2, 1
        )
        return np.hstack([(centers - sizes / 2) * size, sizes * size])


def _replace_frozen_batch_norms(model: Any) -> Any:
    """DETR's frozen norms take two passes per feature map, and cast bfloat16 to float32."""
    from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

    for name, frozen in list(model.named_modules()):
        if isinstance(frozen, DetrFrozenBatchNorm2d):
            batch_norm = torch.nn.BatchNorm2d(len(frozen.weight)).eval()
            batch_norm.load_state_dict(frozen.state_dict())
            model.set_submodule(name, batch_norm)
    return model

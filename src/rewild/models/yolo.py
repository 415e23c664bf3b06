"""YOLOv8-seg, through ultralytics (AGPL-3.0)."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from rewild.models.coco_classes import PERSON_AND_ANIMAL_CLASSES
from rewild.models.torch_runtime import select_device, uses_float16, wrap_load_errors
from rewild.utils.arrays import BoolArray, Image


def import_ultralytics(scratch_directory: Path) -> Any:
    """Import it with analytics and auto-install disabled, and without the user's settings file."""
    scratch_directory.mkdir(parents=True, exist_ok=True)
    os.environ |= {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_VERBOSE": "false",
        "YOLO_CONFIG_DIR": str(scratch_directory),
    }
    with _preserve_thread_counts():
        import ultralytics
    return ultralytics


@contextmanager
def _preserve_thread_counts() -> Iterator[None]:
    """Ultralytics overrides OpenCV's and OpenMP's on import, and PyTorch's on device selection."""
    opencv_count, torch_count = cv2.getNumThreads(), torch.get_num_threads()
    has_openmp_count = "OMP_NUM_THREADS" in os.environ
    try:
        yield
    finally:
        cv2.setNumThreads(opencv_count)
        torch.set_num_threads(torch_count)
        if not has_openmp_count:
            os.environ.pop("OMP_NUM_THREADS", None)


class YoloSegmenter:
    def __init__(
        self, weights: Path, device_name: str, scratch_directory: Path, setting: str
    ) -> None:
        self._device, self._scratch_directory = select_device(device_name), scratch_directory
        ultralytics = import_ultralytics(scratch_directory)
        with wrap_load_errors(weights, setting, "a segmentation model, such as yolov8n-seg.pt"):
            self._model = ultralytics.YOLO(weights.absolute())
            if self._model.task != "segment":
                raise ValueError("its task is not segmentation")
        with _preserve_thread_counts():  # the first prediction selects the device
            self._run_model(np.zeros((8, 640, 3), np.uint8))

    def segment_instances(self, image: Image) -> list[BoolArray]:
        """Return a mask of `image`'s size for each detection, regardless of its class."""
        masks = self._run_model(image).masks
        return [] if masks is None else list(masks.data.cpu().numpy() > 0)

    def contains_person_or_animal(self, image: Image) -> bool:
        result = self._run_model(image)
        return any(
            result.names[int(class_id)] in PERSON_AND_ANIMAL_CLASSES
            for class_id in result.boxes.cls
        )

    def _run_model(self, image: Image) -> Any:
        return self._model.predict(
            np.ascontiguousarray(image),
            device=self._device,
            quantize=16 if uses_float16(self._device) else 32,
            retina_masks=True,
            project=self._scratch_directory.absolute(),
        )[0]

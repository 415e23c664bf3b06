"""Tracks a subject through unlabeled images."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
from pycocotools.mask import iou

from rewild.pose.model import PoseModel, PosePrediction
from rewild.utils.arrays import FloatArray, Image

BoxDetector = Callable[[Image], FloatArray]  # returns candidate boxes (n, 4)
FramePrediction = tuple[Image, PosePrediction | None]
_SAME_SUBJECT_IOU = 0.5


def track_subject(
    model: PoseModel, images: Iterable[Image], detect_boxes: BoxDetector, detection_interval: int
) -> Iterator[FramePrediction]:
    """Yield each image with its pose, or None without a subject.

    Boxes are interpolated linearly between detections. An interval with a jump is bisected.
    """

    def detect_subject(image: Image) -> FloatArray | None:
        if len(boxes := detect_boxes(image)) < 2:
            return next(iter(boxes), None)
        # A model trained on dogs is more confident on the dog than on its handler.
        predictions = model.predict_poses([image] * len(boxes), list(boxes))
        return boxes[np.argmax([prediction.confidence.mean() for prediction in predictions])]

    def interpolate_boxes(
        box: FloatArray | None, previous_box: FloatArray | None, chunk: list[Image]
    ) -> list[FloatArray | None]:
        """`box` belongs to the chunk's final image, `previous_box` to the image before it."""
        if len(chunk) == 1:
            return [box]
        if (
            previous_box is not None
            and box is not None
            and iou([previous_box], [box], [0]) >= _SAME_SUBJECT_IOU
        ):
            return list(np.linspace(previous_box, box, len(chunk) + 1)[1:])
        half = len(chunk) // 2
        middle_box = detect_subject(chunk[half - 1])
        return interpolate_boxes(middle_box, previous_box, chunk[:half]) + interpolate_boxes(
            box, middle_box, chunk[half:]
        )

    frames, previous_box = iter(images), None
    chunk = list(islice(frames, 1))
    while chunk:
        box = detect_subject(chunk[-1])
        boxes = interpolate_boxes(box, previous_box, chunk)
        detected = [
            (image, frame_box)
            for image, frame_box in zip(chunk, boxes, strict=True)
            if frame_box is not None
        ]
        predictions = iter(model.predict_poses(*zip(*detected, strict=True)) if detected else [])
        for image, frame_box in zip(chunk, boxes, strict=True):
            yield image, None if frame_box is None else next(predictions)
        chunk, previous_box = list(islice(frames, detection_interval)), box

"""The job of the rule `review_view`: one sequence's page assets, including rejected frames."""

import json
from pathlib import Path

import cv2
import numpy as np

from rewild.artifacts.inpainting import read_inpainted_frames
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import SubjectMask, read_segmented_frames
from rewild.artifacts.paths import format_image_name
from rewild.geometry.boxes import Box
from rewild.io.atomic import write_atomically
from rewild.io.images import write_image
from rewild.io.video import read_frames
from rewild.utils.arrays import BoolArray, FloatArray, Image
from rewild.utils.progress import log_progress

_MARGIN_FRACTION = 0.15  # of the subject's size, to show a foot or tail that the mask lacks
_MAX_SIDE_PX = 1280


def run(video: Path, labels: Path, inpainted: Path, masks: Path, images: Path) -> None:
    frame_labels = FrameLabels.load(labels)
    frame_indices = frame_labels.frame_indices.tolist()
    frames = zip(
        read_segmented_frames(masks),
        read_frames(video, frame_indices),
        read_inpainted_frames(inpainted),
        strict=True,
    )
    overlays = []
    with write_atomically(images) as directory:
        for index, (segmented, image, inpainting) in enumerate(
            log_progress(frames, len(frame_indices))
        ):
            keypoints_px = frame_labels.keypoints_px[index]
            box, outlines = _trace_outlines(segmented.masks[0], Box.from_points(keypoints_px))
            box = box.pad_by(_MARGIN_FRACTION * max(box.size) + 8)
            box = box.clip_to_image(frame_labels.camera.size)
            lab_crop = image[box.slices].copy()
            clean_crop = inpainting.pixels.paste_into(image)[box.slices]
            path = directory / format_image_name(segmented.frame_index, "jpg")
            write_image(path, _stack_crops(lab_crop, clean_crop), jpeg_quality=90)
            keypoints = _serialize_keypoints(keypoints_px, frame_labels.is_visible[index])
            overlays.append({"box": box, "outlines": outlines, "labels": keypoints})
        # A page opened from a file: URL can load scripts, but cannot fetch JSON.
        details = {"names": frame_labels.names, "frames": overlays}
        arguments = json.dumps([images.name, details], separators=(",", ":"))
        (directory / "frames.js").write_text(f"receiveSequence(...{arguments});\n")


def _stack_crops(lab_crop: Image, clean_crop: Image) -> Image:
    stacked = np.vstack([lab_crop, clean_crop])
    if (scale := _MAX_SIDE_PX / max(lab_crop.shape[:2])) < 1:
        return cv2.resize(stacked, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return stacked


def _serialize_keypoints(keypoints_px: FloatArray, is_visible: BoolArray) -> list[list[float]]:
    """Return [x, y, is_visible, keypoint index] for each finite keypoint, as review.js reads it."""
    return [
        [*keypoints_px[index].round(1).tolist(), int(is_visible[index]), int(index)]
        for index in np.flatnonzero(np.isfinite(keypoints_px[:, 0]))
    ]


def _trace_outlines(subject_mask: SubjectMask, keypoint_box: Box) -> tuple[Box, list[list[int]]]:
    """Return the bounding box of mask and keypoints, and each contour as [x, y, x, y, ...]."""
    if subject_mask.area == 0:
        return keypoint_box, []
    box, mask = subject_mask.decode()
    contours, _ = cv2.findContours(
        mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=box[:2]
    )
    outlines = [cv2.approxPolyDP(contour, 0.6, True).ravel().tolist() for contour in contours]
    return box.merge_with(keypoint_box), outlines

"""Draws the projected markers and the detections on one frame."""

from pathlib import Path

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.imaging.drawing import draw_dots
from rewild.io.video import read_frames
from rewild.quality.check.view_report import ViewReport
from rewild.stages.align.aligner import Alignment, ExampleFrame
from rewild.utils.arrays import FloatArray, Image

_PANEL_HEIGHT_PX, _CAPTION_HEIGHT_PX = 720, 44
_GREEN, _RED, _YELLOW = (80, 255, 80), (60, 60, 255), (60, 230, 255)


def select_overlay_frame(alignment: Alignment) -> ExampleFrame:
    """Return the alignment's example frame, or else the frame with the most markers in view."""
    if alignment.example_frame:
        return alignment.example_frame
    is_in_image = alignment.camera.is_in_image(alignment.camera.project(alignment.positions_mm))
    return ExampleFrame(int(is_in_image.sum(axis=1).argmax()), np.empty((0, 2)))


def draw_overlay(video: Path, alignment: Alignment, example: ExampleFrame) -> Image:
    """Return the frame beside a crop of the subject: rings are labels, dots are detections."""
    camera = alignment.camera
    frame = next(read_frames(video, [example.frame_index]))
    labels_px = camera.project(alignment.positions_mm[example.frame_index])
    labels_px = labels_px[camera.is_in_image(labels_px)]
    boxes = [Box(0, 0, *camera.size)]
    if len(labels_px):
        subject_box = Box.from_points(labels_px)
        boxes.append(
            subject_box.pad_by(0.1 * max(subject_box.size) + 20).clip_to_image(camera.size)
        )
    color = _RED if alignment.error else _GREEN
    return np.hstack(
        [_draw_panel(frame, box, labels_px, example.detections_px, color) for box in boxes]
    )


def add_caption(image: Image, report: ViewReport) -> Image:
    phrases = [] if report.error is None else ["REFUSED: see report.csv"]
    if report.frame is not None:
        phrases += [f"frame {report.frame}", f"offset {report.time_offset_s:.4f} s"]
        if report.residual_px is not None:
            phrases.append(f"residual {report.residual_px:.2f} px")
    padded = cv2.copyMakeBorder(image, _CAPTION_HEIGHT_PX, 0, 0, 0, cv2.BORDER_CONSTANT)
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(padded, ", ".join(phrases), (12, 30), font, 0.8, (255,) * 3, 1, cv2.LINE_AA)
    return np.asarray(padded, np.uint8)


def _draw_panel(
    frame: Image,
    box: Box,
    labels_px: FloatArray,
    detections_px: FloatArray,
    label_color: tuple[int, int, int],
) -> Image:
    width, height = box.size
    scale = min(_PANEL_HEIGHT_PX / height, 2 * _PANEL_HEIGHT_PX / width)
    size = max(round(scale * width), 1), max(round(scale * height), 1)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    panel = np.asarray(cv2.resize(frame[box.slices], size, interpolation=interpolation), np.uint8)
    draw_dots(panel, box.to_crop_coordinates(labels_px, size), max(7 * scale, 6), label_color, 1)
    draw_dots(panel, box.to_crop_coordinates(detections_px, size), 1.5, _YELLOW, cv2.FILLED)
    return np.pad(panel, ((0, _PANEL_HEIGHT_PX - size[1]), (0, 0), (0, 0)))

"""The job of the rule `preview`: the first sequences before and after, as image and video."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import read_accepted_frame_indices
from rewild.artifacts.paths import format_image_name, get_image_directory, get_work_path
from rewild.artifacts.row_selection import select_good_rows
from rewild.captures.sheet_row import SheetRow
from rewild.errors import InputError
from rewild.imaging.drawing import draw_dots
from rewild.io.images import read_image, write_image
from rewild.io.video import open_video_writer, read_frames
from rewild.utils.arrays import FloatArray, Image

_PANEL_SIZE = (640, 360)
_MAX_VIDEO_SEQUENCES, _MAX_IMAGE_SEQUENCES, _MAX_FRAMES_PER_SEQUENCE = 6, 2, 150


def run(
    rows: list[SheetRow], results: Path, image_path: Path, video: Path, image_format: str
) -> None:
    middle_strips = []
    strip_size = 3 * _PANEL_SIZE[0], _PANEL_SIZE[1]
    with open_video_writer(video, strip_size, rate=30, crf=20) as write_frame:
        for row in select_good_rows(rows, results, "wild")[:_MAX_VIDEO_SEQUENCES]:
            masks_path = get_work_path(results, "segment", row.view)
            frame_indices = read_accepted_frame_indices(masks_path)[:_MAX_FRAMES_PER_SEQUENCE]
            for index, strip in enumerate(
                _render_strips(results, row, frame_indices, image_format)
            ):
                write_frame(strip)
                if index == len(frame_indices) // 2:
                    middle_strips.append(strip)
    if not middle_strips:
        raise InputError(
            f"The first {_MAX_VIDEO_SEQUENCES} rows of the sheet have no accepted frame. "
            "Put another row first."
        )
    write_image(image_path, np.vstack(middle_strips[:_MAX_IMAGE_SEQUENCES]), jpeg_quality=88)


def _render_strips(
    results: Path, row: SheetRow, frame_indices: list[int], image_format: str
) -> Iterator[Image]:
    """Yield each frame as three panels side by side: lab, wild, and wild with its labels."""
    labels = FrameLabels.load(get_work_path(results, "project", row.view))
    wild_directory = get_image_directory(results / "wild", row.view)
    lab_frames = read_frames(row.video, frame_indices)
    for frame_index, lab_frame in zip(frame_indices, lab_frames, strict=True):
        wild_frame = read_image(wild_directory / format_image_name(frame_index, image_format))
        keypoints_px = labels.keypoints_px[np.searchsorted(labels.frame_indices, frame_index)]
        panels = [
            _render_panel(lab_frame, "lab"),
            _render_panel(wild_frame, "wild"),
            _render_panel(wild_frame, "labels", keypoints_px),
        ]
        yield np.hstack(panels)


def _render_panel(image: Image, title: str, keypoints_px: FloatArray | None = None) -> Image:
    scale = min(np.divide(_PANEL_SIZE, image.shape[1::-1]))
    resized = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if keypoints_px is not None:
        for radius_px, color in (3.5, (0, 0, 0)), (2.5, (80, 255, 255)):
            draw_dots(resized, (keypoints_px + 0.5) * scale - 0.5, radius_px, color)
    panel = np.zeros((*_PANEL_SIZE[::-1], 3), np.uint8)
    left, top = np.subtract(_PANEL_SIZE, resized.shape[1::-1]) // 2
    panel[top : top + resized.shape[0], left : left + resized.shape[1]] = resized
    panel[:30, :84] //= 3
    cv2.putText(panel, title, (8, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (255,) * 3, 1, cv2.LINE_AA)
    return panel

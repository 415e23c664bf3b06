"""Applies a reviewer's clicks to the masks, and decides which frames enter the datasets."""

from collections.abc import Callable

import cv2
import numpy as np

from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import FrameQuality
from rewild.captures.row_correction import MaskClick, RowCorrection
from rewild.geometry.boxes import Box
from rewild.imaging.connected_components import select_seeded_components
from rewild.markers.detector import MarkerDetector, select_detection_scale
from rewild.stages.segment.frame_checks import (
    REJECTION_REASONS,
    FrameMeasurements,
    compute_severities,
    measure_frame,
)
from rewild.utils.arrays import BoolArray, FloatArray, Image

# Returns the candidate masks for a point prompt, by descending score.
PointSegmenter = Callable[[Image, FloatArray], list[BoolArray]]
_MAX_CLICKED_AREA_FRACTION = 0.5  # of the subject's area
_MIN_CLICK_RADIUS_PX = 4


class FrameFilter:
    """Call `process_frame` on the frames in order, then `compute_frame_qualities`."""

    def __init__(
        self, labels: FrameLabels, correction: RowCorrection, segment_at_point: PointSegmenter
    ) -> None:
        self._labels, self._correction = labels, correction
        self._segment_at_point = segment_at_point
        self._detector = MarkerDetector()
        self._measurements: list[FrameMeasurements] = []

    def process_frame(self, image: Image, box: Box, mask: BoolArray) -> tuple[Box, BoolArray]:
        """Measure the next frame, and return `box` and `mask` with its clicks applied."""
        position = len(self._measurements)
        keypoints_px, radius_px = self._labels.keypoints_px[position], self._labels.marker_radius_px
        for click in self._correction.clicks:
            if click.frame_index == self._labels.frame_indices[position]:
                box, mask = _apply_click(image, box, mask, click, self._segment_at_point)
        heatmap = self._detector.detect_markers(
            image[box.slices], select_detection_scale(radius_px)
        )
        peaks_px, logits = heatmap.find_peaks()
        self._measurements.append(
            measure_frame(box, mask, keypoints_px, radius_px, peaks_px + box.top_left, logits)
        )
        return box, mask

    def compute_frame_qualities(self) -> list[FrameQuality]:
        labels, dropped_frames = self._labels, set(self._correction.dropped_frames)
        severities_by_check = compute_severities(
            self._measurements,
            labels.residuals_px,
            labels.marker_radius_px,
            np.isfinite(labels.keypoints_px[..., 0]),
        )
        qualities = []
        for position, frame in enumerate(self._measurements):
            severities = {
                check: round(float(values[position]), 3)
                for check, values in severities_by_check.items()
            }
            if self._correction.drops_sequence or labels.frame_indices[position] in dropped_frames:
                reason = "dropped in the review"
            else:
                failed_checks = [check for check, severity in severities.items() if severity >= 1]
                reason = "; ".join(REJECTION_REASONS[check] for check in failed_checks)
            qualities.append(
                FrameQuality(severities, frame.residual_marker_count, frame.markers_outside, reason)
            )
        return qualities


def _apply_click(
    image: Image, box: Box, mask: BoolArray, click: MaskClick, segment_at_point: PointSegmenter
) -> tuple[Box, BoolArray]:
    """Add or remove the component that is segmented at `click`, and at least a small disk."""
    image_size = image.shape[1::-1]
    point_px = np.clip([[click.x, click.y]], 0, np.subtract(image_size, 1))
    click_box = Box.from_points(point_px).pad_by(0.15 * max(box.size))
    new_box = box.merge_with(click_box).clip_to_image(image_size)
    new_mask = np.zeros(new_box.size[::-1], bool)
    new_mask[box.translate_by(-new_box.top_left).slices] = mask
    x, y = new_box.to_pixel_indices(point_px)
    canvas = np.zeros(new_mask.shape, np.uint8)
    disk = cv2.circle(canvas, (int(x[0]), int(y[0])), _MIN_CLICK_RADIUS_PX, 1, -1) > 0
    components = (
        select_seeded_components(candidate & (new_mask != click.is_foreground), disk)
        for candidate in segment_at_point(image[new_box.slices], point_px - new_box.top_left)
    )
    max_area = _MAX_CLICKED_AREA_FRACTION * mask.sum()
    selected = next(
        (component for component in components if 0 < component.sum() <= max_area), disk
    )
    new_mask[selected | disk] = click.is_foreground
    return new_box, new_mask

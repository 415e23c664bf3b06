"""Detects markers in an image, with a small convolutional network that ships with rewild."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rewild.models.onnx_session import create_onnx_session
from rewild.utils.arrays import FloatArray, Image, IntArray

DETECTOR_WEIGHTS_PATH = Path(__file__).with_name("detector.onnx")
TRAINED_RADIUS_RANGE_PX = (1.3, 5.5)
RECEPTIVE_FIELD_PX = 24
OUTPUT_STRIDE_PX = 4
_PADDING_PX = (RECEPTIVE_FIELD_PX - OUTPUT_STRIDE_PX) // 2
_MIN_PEAK_LOGIT = 1.0
_STRIP_HEIGHT_PX = 96  # keeps the activations in the CPU cache


def select_detection_scale(radius_px: float | np.floating) -> float:
    """Return the power of √2 that resizes markers of `radius_px` into the trained range."""
    if radius_px < 1.5:
        return 2
    return min(2 ** (np.floor(2 * np.log2(4.5 / radius_px)) / 2), 1)


@dataclass(frozen=True)
class DetectionMap:
    """The detector's output for an image that was resized by `scale`.

    Its methods take and return coordinates in the original image.
    """

    logits: FloatArray  # (rows, columns)
    offsets_px: FloatArray  # (rows, columns, 2), from each cell's center to the marker's
    scale: float

    def find_peaks(self, min_logit: float = _MIN_PEAK_LOGIT) -> tuple[FloatArray, FloatArray]:
        """Return the centers (n, 2) and logits (n,) of the local maxima, by descending logit."""
        logits = np.ascontiguousarray(self.logits)
        is_local_maximum = logits == cv2.dilate(logits, np.ones((3, 3)))
        rows, columns = np.nonzero((logits > min_logit) & is_local_maximum)
        order = np.argsort(-logits[rows, columns], kind="stable")
        rows, columns = rows[order], columns[order]
        return self._decode_centers(rows, columns), logits[rows, columns]

    def sample_near_points(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the logits (n, 4) and centers (n, 4, 2) of the four cells around each point."""
        grid_points = ((points + 0.5) * self.scale - OUTPUT_STRIDE_PX / 2) / OUTPUT_STRIDE_PX
        cells = np.floor(grid_points).astype(int)[:, None] + [[0, 0], [1, 0], [0, 1], [1, 1]]
        cells = np.clip(cells, 0, np.subtract(self.logits.shape[::-1], 1))
        columns, rows = cells[..., 0], cells[..., 1]
        return self.logits[rows, columns], self._decode_centers(rows, columns)

    def _decode_centers(self, rows: IntArray, columns: IntArray) -> FloatArray:
        cell_centers_px = OUTPUT_STRIDE_PX * (np.stack([columns, rows], axis=-1) + 0.5)
        return (cell_centers_px + self.offsets_px[rows, columns]) / self.scale - 0.5


class MarkerDetector:
    def __init__(self) -> None:
        self._session = create_onnx_session(DETECTOR_WEIGHTS_PATH)

    def detect_markers(self, image: Image, scale: float) -> DetectionMap:
        """Run the network on the BGR `image` resized by `scale`; see `select_detection_scale`."""
        if scale != 1:
            interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)
        before, after = _PADDING_PX, _PADDING_PX + OUTPUT_STRIDE_PX - 1
        padded = cv2.copyMakeBorder(image, before, after, before, after, cv2.BORDER_REPLICATE)
        strips = (
            padded[None, top : top + _STRIP_HEIGHT_PX + 2 * _PADDING_PX]
            for top in range(0, len(image), _STRIP_HEIGHT_PX)
        )
        outputs = np.vstack(
            [self._session.run(None, {"pictures": strip})[0][0] for strip in strips]
        )
        return DetectionMap(logits=outputs[..., 0], offsets_px=outputs[..., 1:], scale=scale)

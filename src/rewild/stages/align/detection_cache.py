"""Marker detections in a sample of a video's frames, each computed once per detection scale."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from rewild.captures.capture import Capture
from rewild.io.video import convert_to_seconds, read_frames, read_timestamps
from rewild.markers.detector import MarkerDetector, select_detection_scale
from rewild.utils.arrays import FloatArray, Image, IntArray

_MIN_SAMPLED_FRAMES = 14
_MAX_FRAME_STRIDE = 24  # detection in one frame costs about as much as decoding 12


class DetectionCache:
    def __init__(self, capture: Capture, radius_px: float) -> None:
        """Read the timestamps and, unless `radius_px` is NaN, detect markers in the same pass."""
        self._video, self._detector = capture.video, MarkerDetector()
        # Textures such as gravel and leaves cause many false positives.
        self._max_detections = 2 * len(capture.markers.names) + 20
        self._detections_by_scale: dict[float, dict[int, FloatArray]] = defaultdict(dict)
        frame_count = capture.video_metadata.estimated_frame_count
        self._frame_stride = int(np.clip(frame_count / _MIN_SAMPLED_FRAMES, 1, _MAX_FRAME_STRIDE))

        def process_frame(frame_index: int, frame: Image) -> None:
            self._add_detections(frame_index, frame, select_detection_scale(radius_px))

        self._timestamps = read_timestamps(
            self._video, self._frame_stride, None if np.isnan(radius_px) else process_frame
        )

    def get_timestamps(self, fps: float | None) -> FloatArray:
        """Return each frame's time in seconds. `fps` overrides the video's frame rate."""
        return convert_to_seconds(self._video, self._timestamps, fps)

    def get_detections(
        self, radius_px: float, extra_frames: Iterable[int] = ()
    ) -> tuple[IntArray, list[FloatArray]]:
        """Return all frame indices sampled for this radius, and each one's centers (n, 2)."""
        scale = select_detection_scale(radius_px)
        detections = self._detections_by_scale[scale]
        requested = {*range(0, len(self._timestamps), self._frame_stride), *extra_frames}
        missing = sorted(requested - detections.keys())
        for frame_index, frame in zip(missing, read_frames(self._video, missing), strict=True):
            self._add_detections(frame_index, frame, scale)
        frame_indices = sorted(detections)
        return np.array(frame_indices), [detections[index] for index in frame_indices]

    def _add_detections(self, frame_index: int, frame: Image, scale: float) -> None:
        centers_px = self._detector.detect_markers(frame, scale).find_peaks()[0]
        self._detections_by_scale[scale][frame_index] = centers_px[: self._max_detections]

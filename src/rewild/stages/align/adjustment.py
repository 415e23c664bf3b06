"""The corrections to the clock and the camera pose that the alignment estimates."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from rewild.geometry.camera import Camera
from rewild.utils.arrays import FloatArray

# Indices into `Adjustment.to_vector()`, and columns of the Jacobian.
TIME_OFFSET, CLOCK_DRIFT, ROTATION, TRANSLATION = [0], [1], [2, 3, 4], [5, 6, 7]
ALL_PARAMETERS = TIME_OFFSET + CLOCK_DRIFT + ROTATION + TRANSLATION


@dataclass(frozen=True)
class Adjustment:
    """A linear map from video time to mocap time, and a rigid transform of camera space."""

    time_offset_s: float = 0.0
    clock_drift: float = 0.0  # mocap time = (1 + clock_drift) * video time + time_offset_s
    rotation_vector: FloatArray = field(default_factory=lambda: np.zeros(3))  # in radians
    translation_mm: FloatArray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_vector(cls, vector: FloatArray) -> "Adjustment":
        return cls(
            vector[TIME_OFFSET].item(),
            vector[CLOCK_DRIFT].item(),
            vector[ROTATION],
            vector[TRANSLATION],
        )

    def to_vector(self) -> FloatArray:
        return np.array(
            [self.time_offset_s, self.clock_drift, *self.rotation_vector, *self.translation_mm]
        )

    @property
    def rotation_deg(self) -> float:
        return float(np.degrees(np.linalg.norm(self.rotation_vector)))

    def to_mocap_times(self, video_times_s: FloatArray) -> FloatArray:
        return video_times_s * (1 + self.clock_drift) + self.time_offset_s

    def transform_camera(self, camera: Camera) -> Camera:
        rotation = cv2.Rodrigues(self.rotation_vector)[0]
        translation_mm = rotation @ camera.translation_mm + self.translation_mm
        return replace(camera, rotation=rotation @ camera.rotation, translation_mm=translation_mm)

    def describe_corrections(self) -> list[str]:
        """Return one phrase each for a nonzero drift, rotation and translation."""
        corrections = []
        if self.clock_drift:
            drift_ms_per_minute = 60_000 * self.clock_drift
            corrections.append(
                f"the mocap clock drifts by {drift_ms_per_minute:+.0f} ms per minute"
            )
        if self.rotation_deg:
            corrections.append(f"the camera is rotated by {self.rotation_deg:.2f}°")
        if distance_mm := np.linalg.norm(self.translation_mm):
            corrections.append(f"the camera is translated by {distance_mm:.0f} mm")
        return corrections

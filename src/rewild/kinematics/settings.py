"""The parameters of the `triangulate` job."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TriangulateParameters:
    low_pass_hz: float
    min_confidence: float  # keypoints below it are not triangulated

"""The parameters of the `project` stage."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ProjectParameters:
    diameter_mm: float = 14.0
    shutter: float = 0.5  # the maximum exposure, as a fraction of the frame interval
    min_in_view: float = 0.7  # the fraction of the markers that a frame must show
    rename: dict[str, str] = field(default_factory=dict)  # from marker names to keypoint names
    exclude: list[str] = field(default_factory=list)  # patterns of markers that are no keypoints
    detects_markers: bool = True  # if false, visibility is estimated from the 3D geometry alone

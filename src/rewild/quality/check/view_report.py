"""The result of checking one row of the sample sheet."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ViewReport:
    """Stored as JSON. A field keeps its default if an error stopped the check before it."""

    camera: str | None = None
    time_offset_s: float | None = None
    residual_px: float | None = None
    up: str | None = None
    corrections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # warnings about the input files
    frame: int | None = None  # the index of the frame in the overlay
    markers: list[str] = field(default_factory=list)  # marker names
    frames: int | None = None  # the number of labeled frames
    keypoints: list[str] = field(default_factory=list)  # keypoint names
    error: str | None = None

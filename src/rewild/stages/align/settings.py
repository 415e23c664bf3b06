"""The parameters of the `align` stage."""

from dataclasses import dataclass
from typing import Literal

AlignMethod = Literal["picture", "given"]
UpAxis = Literal["auto", "x", "y", "z", "-x", "-y", "-z"]


@dataclass(frozen=True)
class AlignParameters:
    method: AlignMethod = "picture"  # "given" neither checks nor corrects the inputs
    up: UpAxis = "auto"
    diameter_mm: float = 14.0
    time_offset_s: float | None = None  # mocap time minus video time; None to estimate it
    video_fps: float | None = None  # overrides the video's timestamps

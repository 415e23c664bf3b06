"""One row of the sample sheet, as the workflow passes it to a job."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rewild.utils.seeds import derive_seed

FILE_COLUMNS = ("video", "markers", "calibration")
_SAFE_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class SheetRow:
    location: str  # how messages refer to the row
    sequence: str
    subject: str
    video: Path
    markers: Path
    calibration: Path
    camera: str | None
    split: str | None
    breed: str
    time_offset_s: float | None
    video_fps: float | None

    @cached_property
    def view(self) -> str:
        """The row's identifier in file paths, which is safe for any sequence and camera name."""
        return ".".join(_sanitize_name(name) for name in (self.sequence, self.camera) if name)


def _sanitize_name(name: str) -> str:
    if _SAFE_NAME.fullmatch(name):
        return name
    prefix = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:40] or "x"
    return f"{prefix}-{derive_seed(name):016x}"[: len(prefix) + 9]

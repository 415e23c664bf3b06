"""The counts that a run prints for each dataset when it ends."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from rewild.io.atomic import write_json


@dataclass(frozen=True)
class SkippedRow:
    sequence: str
    camera: str | None
    reason: str


@dataclass(frozen=True)
class DatasetSummary:
    image_counts: dict[str, int]  # by split
    rejected_frame_counts: dict[str, int]  # by reason
    skipped_rows: list[SkippedRow]

    def save(self, path: Path) -> None:
        write_json(path, msgspec.to_builtins(self))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

"""Manual corrections from the review page. The workflow never writes this file."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from rewild.captures.row_correction import MaskClick, RowCorrection
from rewild.errors import InputError
from rewild.io.files import read_text
from rewild.utils.limits import MAX_CORRECTIONS_MB

CORRECTIONS_FILE_NAME = "corrections.json"


class _Entry(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Click(_Entry):
    frame: NonNegativeInt
    x: float
    y: float
    add: bool  # whether the click adds to the mask or removes from it


class Correction(_Entry):
    sequence: str
    camera: str | None = None
    drop: bool = False
    drop_frames: list[NonNegativeInt] = []
    clicks: list[Click] = []


class Corrections(_Entry):
    format_version: Literal[1] = 1
    sequences: list[Correction] = []

    def group_by_row(self) -> dict[tuple[str, str | None], RowCorrection]:
        """Merge the entries of each (sequence, camera), however the file lists them."""
        rows: dict[tuple[str, str | None], RowCorrection] = {}
        for entry in self.sequences:
            previous = rows.get(key := (entry.sequence, entry.camera or None), RowCorrection())
            clicks = (MaskClick(click.frame, click.x, click.y, click.add) for click in entry.clicks)
            rows[key] = RowCorrection(
                previous.drops_sequence or entry.drop,
                tuple(sorted({*previous.dropped_frames, *entry.drop_frames})),
                (*previous.clicks, *clicks),
            )
        return rows


def read_corrections(path: Path) -> Corrections:
    hint = "Correct it, or save it again from the review page."
    if not path.exists():
        return Corrections()
    try:
        return Corrections.model_validate(json.loads(read_text(path, MAX_CORRECTIONS_MB)))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "the top level"
        raise InputError(f"{path}, at {location}: {first_error['msg']}. {hint}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {hint}") from None

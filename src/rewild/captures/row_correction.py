"""The corrections of one row of the sheet, as the `segment` stage applies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MaskClick:
    frame_index: int
    x: float
    y: float
    is_foreground: bool  # whether the part at (x, y) is added to the mask or removed from it


@dataclass(frozen=True)
class RowCorrection:
    drops_sequence: bool = False
    dropped_frames: tuple[int, ...] = ()
    clicks: tuple[MaskClick, ...] = ()

"""Writes the sheet of the simulated captures."""

from pathlib import Path

from rewild.io.tables import write_csv
from rewild.simulator.sheet import build_sheet_row


def run(sheet: Path, dogs: int) -> None:
    write_csv(sheet, [build_sheet_row(seed) for seed in range(dogs)])

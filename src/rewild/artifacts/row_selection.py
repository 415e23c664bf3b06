"""Selects the rows whose work files hold results, and not the placeholder of a row error."""

from pathlib import Path

from rewild.artifacts.paths import get_work_path
from rewild.captures.sheet_row import SheetRow
from rewild.runner.row_errors import read_row_error


def select_good_rows(rows: list[SheetRow], results: Path, *stages: str) -> list[SheetRow]:
    """Return the rows for which no work file of `stages` is a placeholder."""
    return [
        row
        for row in rows
        if not any(read_row_error(get_work_path(results, stage, row.view)) for stage in stages)
    ]

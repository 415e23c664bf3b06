"""Writes the sheet, the config, the Snakefile and the profiles of a new study."""

import os
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from rewild.captures.sheet_row import FILE_COLUMNS
from rewild.discovery.dogs3d import pair_3ddogs_release
from rewild.discovery.inventory import scan_directory
from rewild.discovery.pairing import PairedCapture, pair_files
from rewild.discovery.subjects import InferredSubjects, infer_subjects
from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.io.tables import FORMULA_PREFIXES, write_csv
from rewild.workflow.machine import workflow_file

SHEET_FILE_NAME = "captures.csv"
_CONFIG_TEMPLATE = """\
# The manual lists all other settings.
captures: {sheet}
results: results
preset: {preset} # light, full or paper
markers:
  diameter_mm: 14
background:
  photos: null # a directory of your photos; without one, scenes are generated
"""
_SNAKEFILE_TEXT = """\
from rewild.workflow.machine import workflow_file


include: workflow_file()
"""


def initialize_project(
    trials_directory: Path, output_directory: Path, preset: str, subject_from: str | None = None
) -> tuple[list[PairedCapture], list[str], InferredSubjects]:
    """Return the rows written, warnings and the inferred subjects. No file is overwritten."""
    if (output_directory / SHEET_FILE_NAME).exists():
        raise InputError(
            f"{output_directory / SHEET_FILE_NAME} already exists and may contain your edits. "
            "Move it, or choose another directory with --into."
        )
    inventory = scan_directory(trials_directory)
    release_rows, release_warnings = pair_3ddogs_release(inventory)
    rows, warnings = pair_files(inventory)
    inferred = infer_subjects({row.markers for row in rows}, subject_from)
    rows = release_rows + [replace(row, subject=inferred.subjects[row.markers]) for row in rows]
    skipped = [
        f"{path}: skipped, as it is part of rewild's results."
        for path in inventory.skipped_directories
    ]
    warnings = [*skipped, *inventory.read_errors, *release_warnings, *warnings]
    if not rows:
        hint = "It needs videos, marker files (C3D or TRC) and a calibration."
        raise InputError(
            "\n".join([f"Nothing in {trials_directory} could be paired. {hint}", *warnings])
        )
    write_csv(
        output_directory / SHEET_FILE_NAME,
        [_format_cells(row, trials_directory, output_directory) for row in rows],
    )
    for name, text in (
        ("config.yaml", _CONFIG_TEMPLATE.format(sheet=SHEET_FILE_NAME, preset=preset)),
        ("Snakefile", _SNAKEFILE_TEXT),
    ):
        if (output_directory / name).exists():
            warnings.append(
                f"{output_directory / name} already exists and is unchanged. "
                f"Check that it uses {SHEET_FILE_NAME}."
            )
        else:
            with write_atomically(output_directory / name) as temporary_path:
                temporary_path.write_text(text)
    if not (output_directory / "profiles").exists():
        with write_atomically(output_directory / "profiles") as temporary_path:
            shutil.copytree(Path(workflow_file()).with_name("profiles"), temporary_path)
    return rows, warnings, inferred


def _format_cells(
    row: PairedCapture, trials_directory: Path, output_directory: Path
) -> dict[str, str]:
    cells = asdict(row) | {"breed": "", "time_offset_s": ""}
    for column in FILE_COLUMNS:
        path = os.path.relpath(
            trials_directory.resolve() / cells[column], output_directory.resolve()
        )
        cells[column] = f"./{path}" if path.startswith((*FORMULA_PREFIXES, " ")) else path
    return cells

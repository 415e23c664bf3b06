"""The job of the rule `check`: writes report.csv, and fails with the errors of all rows."""

import json
from pathlib import Path

from rewild.artifacts.paths import get_overlay_path, get_work_path
from rewild.captures.sheet import read_sheet_with_errors
from rewild.captures.sheet_row import SheetRow
from rewild.errors import InputError
from rewild.io.tables import write_csv
from rewild.keypoints.names import describe_unmatched_names
from rewild.quality.check.view_report import ViewReport
from rewild.runner.process import logger, print_status


def run(sheet: Path, results: Path, names: list[str]) -> None:
    # Not a rule output: Snakemake deletes the outputs of a failed job, just when this is needed.
    csv_path = results / "check/report.csv"
    parsed_sheet = read_sheet_with_errors(sheet)
    rows, errors = parsed_sheet.rows, [*map(str, parsed_sheet.row_errors), *parsed_sheet.conflicts]
    if not errors:  # an unreadable row is absent from `rows`, but has not left the sheet
        _remove_outdated_overlays(results, rows)
    reports = [_read_view_report(results, row) for row in rows]
    csv_rows = [_build_csv_row(row, report) for row, report in zip(rows, reports, strict=True)]
    write_csv(csv_path, [*csv_rows, *({"fault": error} for error in errors)])
    for row, report in zip(rows, reports, strict=True):
        if report.error is not None:
            errors.append(f"{row.location}: {report.error}")
        else:
            print_status(f"{row.location}: {_format_summary(report)}")
    available_names = {name for report in reports for name in report.markers + report.keypoints}
    if warning := describe_unmatched_names(names, available_names):
        logger.warning(warning)
    location_hint = f"The report and the overlays are in {csv_path.parent}."
    if errors:
        error_count = f"{len(errors)} error" + "s" * (len(errors) > 1)
        raise InputError("\n".join([f"The check found {error_count}. {location_hint}", *errors]))
    print_status(f"No errors. {location_hint}")


def _read_view_report(results: Path, row: SheetRow) -> ViewReport:
    return ViewReport(**json.loads(get_work_path(results, "check", row.view).read_text()))


def _remove_outdated_overlays(results: Path, rows: list[SheetRow]) -> None:
    """Remove the overlays that `check_view` wrote for rows that have left the sheet."""
    views = {row.view.lower() for row in rows}
    for report_path in get_work_path(results, "check").parent.glob("*.json"):
        if report_path.stem.lower() not in views:
            get_overlay_path(results, report_path.stem).unlink(missing_ok=True)
            report_path.unlink()


def _format_summary(report: ViewReport) -> str:
    residual_px = report.residual_px
    sentences = [
        f"{report.frames} frames, offset {report.time_offset_s:.4f} s,",
        "taken as given." if residual_px is None else f"residual {residual_px:.2f} px.",
        *(f"Corrected: {correction}." for correction in report.corrections),
        *report.notes,
    ]
    return " ".join(sentences)


def _build_csv_row(row: SheetRow, report: ViewReport) -> dict[str, str | float | None]:
    return {
        "sequence": row.sequence,
        "camera": row.camera if report.camera is None else report.camera,
        "frames": report.frames,
        "time_offset_s": report.time_offset_s,
        "residual_px": report.residual_px,
        "up": report.up,
        "corrections": "; ".join(report.corrections),
        "notes": " ".join(report.notes),
        "fault": report.error,
        "overlay": get_overlay_path(Path(), row.view).name,
    }

"""The summary that ends a run: its results, or its errors."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rewild.artifacts.dataset_summary import DatasetSummary
from rewild.artifacts.paths import get_work_path
from rewild.captures.sheet_row import SheetRow
from rewild.errors import ERROR_LOG_PREFIX, SUCCESS_LOG_PREFIX
from rewild.workflow.planned_job import PlannedJob

SKIP_HINT = "To build the datasets from the other rows, add: --config on_row_error=skip"
_MAX_LISTED_ROWS = 10


def summarize_results(
    results: Path, jobs: Sequence[PlannedJob], executed_jobs: Sequence[PlannedJob]
) -> str:
    """Describe each dataset among `jobs`, and name the other outputs of `executed_jobs`."""
    names = sorted(job.wildcards["dataset"] for job in jobs if job.stage_job.stage == "dataset")
    lines = [
        line
        for name in names
        if (summary := DatasetSummary.load(get_work_path(results, "summary", name)))
        for line in describe_dataset(results / name, summary)
    ]
    written = {path.relative_to(results).parts[0] for job in executed_jobs for path in job.outputs}
    if others := sorted(written - {"work", *names}):
        lines.append("Wrote " + ", ".join(str(results / name) for name in others))
    return "".join(f"{line}\n" for line in lines)


def describe_dataset(directory: Path, summary: DatasetSummary) -> Iterator[str]:
    counts = ", ".join(f"{count:,} {split}" for split, count in summary.image_counts.items())
    yield f"{directory}: {sum(summary.image_counts.values()):,} images ({counts})"
    for reason, count in summary.rejected_frame_counts.items():
        yield f"  Left out {count:,} frame{'s' * (count > 1)}: {reason}"
    for row in summary.skipped_rows[:_MAX_LISTED_ROWS]:
        name = " ".join(filter(None, (row.sequence, row.camera))) or "an unnamed row"
        yield f"  Skipped {name}: {row.reason}"
    if (unlisted_count := len(summary.skipped_rows) - _MAX_LISTED_ROWS) > 0:
        yield f"  Skipped {unlisted_count:,} more rows"
    if summary.rejected_frame_counts or summary.skipped_rows:
        yield f"  Details: {directory / 'left_out.csv'}"


def summarize_errors(
    views_by_log: Mapping[Path, str | None],
    start_ns: int,
    rows: Mapping[str, SheetRow],
    skips_row_errors: bool,
) -> str:
    """List the errors in the job logs that were written after `start_ns`, each under its row.

    Jobs are not told their line number, or a row added above them would rerun them.
    """
    errors, failed_views = [], set()
    for path, view in sorted(views_by_log.items()):
        if path.exists() and path.stat().st_mtime_ns >= start_ns and (error := _read_error(path)):
            errors.append(f"{rows[view].location}: {error}" if view else error)
            failed_views |= {view} - {None}
    if failed_views:
        errors.append(
            f"{len(failed_views)} of {len(rows)} rows failed, so no dataset was written or "
            "replaced. The other rows' work is kept: fix the cause or remove those rows, and give "
            "the same command again.\n"
        )
        if not skips_row_errors:
            errors.append(SKIP_HINT + "\n")
    return "".join(dict.fromkeys(errors))


def _read_error(log: Path) -> str:
    text = log.read_text("utf-8", errors="replace")
    if ERROR_LOG_PREFIX in text:
        return text.partition(ERROR_LOG_PREFIX)[2]
    if SUCCESS_LOG_PREFIX in text:
        return ""
    return (
        f"The job of {log} ended early. It may have run out of memory, time or disk space: free "
        "some, or use fewer --cores, and give the same command again.\n"
    )

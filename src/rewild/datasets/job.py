"""The job of the rule `dataset`: publishes the images, three COCO files and the card."""

import filecmp
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from rewild.artifacts.dataset_summary import DatasetSummary, SkippedRow
from rewild.artifacts.masks import read_segmented_frames
from rewild.artifacts.paths import (
    EXPORT_FORMATS,
    EXPORT_SOURCE_NAME,
    SPLITS,
    get_annotation_path,
    get_image_directory,
    get_work_path,
)
from rewild.artifacts.publishing import link_files, publish_directory, unpublish_directory
from rewild.captures.sheet_row import SheetRow
from rewild.datasets.annotations import write_annotations
from rewild.datasets.card import build_card
from rewild.datasets.settings import DatasetParameters
from rewild.errors import InputError
from rewild.io.atomic import write_json
from rewild.io.tables import write_csv
from rewild.runner.process import print_status
from rewild.runner.row_errors import read_row_error


def run(
    parameters: DatasetParameters,
    rows: list[SheetRow],
    skipped_rows: list[SkippedRow],
    splits: Path,
    results: Path,
) -> None:
    name = parameters.name
    rows, failed_rows = _separate_failed_rows(results, name, rows)
    skipped_rows = sorted(skipped_rows + failed_rows, key=str)
    if not rows:
        reasons = (f"- {row.sequence}: {row.reason}" for row in skipped_rows)
        raise InputError("\n".join([f"Every row failed, so {name} was not written.", *reasons]))
    subject_splits = json.loads(splits.read_text())
    with publish_directory(results / name, results, keeps_user_files=True) as directory:
        for row in rows:
            images = get_work_path(results, name, row.view)
            link_files(images, get_image_directory(directory, row.view))
        image_counts = write_annotations(directory, results, rows, subject_splits, parameters)
        frame_counts = _write_left_out(directory / "left_out.csv", results, rows, skipped_rows)
        card = build_card(results, rows, skipped_rows, subject_splits, parameters)
        write_json(directory / "card.json", card)
        _remove_outdated_exports(results, name, directory)
    summary = DatasetSummary(image_counts, frame_counts, skipped_rows)
    summary.save(get_work_path(results, "summary", name))


def _separate_failed_rows(
    results: Path, name: str, rows: list[SheetRow]
) -> tuple[list[SheetRow], list[SkippedRow]]:
    good_rows, failed_rows = [], []
    for row in sorted(rows, key=lambda row: row.view):
        if reason := read_row_error(get_work_path(results, name, row.view)):
            failed_rows.append(SkippedRow(row.sequence, row.camera, reason))
        else:
            good_rows.append(row)
    return good_rows, failed_rows


def _write_left_out(
    path: Path, results: Path, rows: list[SheetRow], skipped_rows: list[SkippedRow]
) -> dict[str, int]:
    """Return the number of rejected frames by reason. A skipped row has an empty frame cell."""
    rejected_frames = [
        {
            "sequence": row.sequence,
            "camera": row.camera,
            "frame": frame.frame_index,
            "reason": frame.quality.rejection_reason,
        }
        for row in rows
        for frame in read_segmented_frames(get_work_path(results, "segment", row.view))
        if not frame.is_accepted
    ]
    records = [*map(asdict, skipped_rows), *rejected_frames]
    write_csv(path, records, columns=["sequence", "camera", "frame", "reason"])
    return dict(Counter(str(frame["reason"]) for frame in rejected_frames).most_common())


def _remove_outdated_exports(results: Path, name: str, new_dataset: Path) -> None:
    """An export links to the dataset's images, so it must not outlive its labels."""

    def is_unchanged(split: str) -> bool:
        old, new = (get_annotation_path(path, split) for path in (results / name, new_dataset))
        return old.exists() and filecmp.cmp(old, new, shallow=False)

    if all(map(is_unchanged, SPLITS)):
        return
    for export in (results / "exports" / format_name for format_name in EXPORT_FORMATS):
        source = export / EXPORT_SOURCE_NAME
        if source.exists() and json.loads(source.read_text())["dataset"] == name:
            unpublish_directory(export, results)
            print_status(
                f"{export} had the previous labels and is removed. The target exports rewrites it."
            )

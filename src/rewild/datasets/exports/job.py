"""Writes a dataset in another tool's format."""

from pathlib import Path
from pkgutil import resolve_name

from rewild.artifacts.paths import EXPORT_SOURCE_NAME, SPLITS
from rewild.artifacts.publishing import publish_directory
from rewild.datasets.coco_reader import read_split
from rewild.errors import InputError, format_quoted
from rewild.io.atomic import write_json

# Imported on demand, since each writer has its own slow imports.
EXPORT_WRITERS = {
    "yolo": "rewild.datasets.exports.yolo:write_export",
    "deeplabcut": "rewild.datasets.exports.deeplabcut:write_export",
    "sleap": "rewild.datasets.exports.sleap:write_export",
    "mmpose": "rewild.datasets.exports.mmpose:write_export",
}


def run(results: Path, output_directory: Path, name: str, dataset: str) -> None:
    if name not in EXPORT_WRITERS:
        raise InputError(
            f'Unknown export format "{name}". Set exports.formats to any of '
            f"{format_quoted(EXPORT_WRITERS)}."
        )
    write_export = resolve_name(EXPORT_WRITERS[name])
    splits = {split: read_split(results / dataset, split) for split in SPLITS}
    with publish_directory(output_directory, results, keeps_user_files=False) as temporary_path:
        write_export(temporary_path, splits, results / dataset)
        write_json(temporary_path / EXPORT_SOURCE_NAME, {"dataset": dataset})

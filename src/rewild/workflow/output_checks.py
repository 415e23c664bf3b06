"""Checks a job's existing outputs: whether they are intact, and whether they are rewild's."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rewild.artifacts.directory_manifest import (
    MANIFEST_NAME,
    find_damaged_file,
    infer_manifest,
    list_files,
)
from rewild.artifacts.paths import DATASETS, EXPORT_SOURCE_NAME
from rewild.errors import InputError
from rewild.runner.job_files import measure_output

_TEMPORARY_NAME = re.compile(r"\.draft-\w+-(.+)")
_GENERATED_DIRECTORIES = ("work", "simulated")  # users have no reason to edit files there


def find_damaged_outputs(
    results: Path, outputs: Sequence[Path], recorded_sizes: Sequence[int | str | None]
) -> Iterator[str]:
    """Describe outputs that lost a file or were truncated. Snakemake handles missing outputs."""
    if published := _get_published_directory(results, outputs[0]):
        # Other tools edit their own export: DeepLabCut rewrites config.yaml when it opens it.
        if name := find_damaged_file(published, checks_sizes=published.parent == results):
            yield f"{published / name} is missing or changed"
        return
    for output, recorded_size in zip(outputs, recorded_sizes, strict=False):
        is_generated = output.relative_to(results).parts[0] in _GENERATED_DIRECTORIES
        if is_generated and measure_output(output) not in (None, recorded_size):
            yield f"{output} is damaged"


def reject_foreign_outputs(results: Path, outputs: Sequence[Path], record: Path) -> None:
    """Raise if a job with these `outputs` would replace files that rewild did not write."""
    if published := _get_published_directory(results, outputs[0]):
        foreign = [] if _is_replaceable(published) else [published]
    else:
        visible = (path for path in outputs if not path.is_relative_to(results / "work"))
        foreign = [] if record.exists() else [path for path in visible if path.exists()]
    if foreign:
        raise InputError(
            f"{foreign[0]} was not made by this workflow, which would write there. "
            "Move it, or choose another directory with the setting results."
        )


def remove_temporary_files(outputs: Iterable[Path]) -> None:
    """Remove the temporary files that a killed job left beside `outputs`."""
    expected = set(outputs)
    for directory in {path.parent for path in expected}:
        for path in directory.glob(".draft-*"):
            if (match := _TEMPORARY_NAME.fullmatch(path.name)) and directory / match[1] in expected:
                if path.is_dir():
                    shutil.rmtree(path)
                path.unlink(missing_ok=True)


def _get_published_directory(results: Path, output: Path) -> Path | None:
    name = output.relative_to(results).parts[0]
    if name == "exports":
        return output
    return results / name if name in (*DATASETS, "review") else None


def _is_replaceable(directory: Path) -> bool:
    return (
        any((directory / name).exists() for name in (MANIFEST_NAME, EXPORT_SOURCE_NAME))
        or bool(infer_manifest(directory))
        or not (directory.is_file() or any(list_files(directory)))
    )

"""Checks that the user's files are readable, and fingerprints them."""

import json
import mmap
import os
import re
from pathlib import Path
from typing import Any

from rewild.captures.sheet import RowError
from rewild.captures.sheet_row import FILE_COLUMNS, SheetRow
from rewild.io.file_digests import DigestCache
from rewild.io.file_fingerprints import compute_file_fingerprint
from rewild.io.input_files import list_input_files
from rewild.utils.hashing import compute_sha256
from rewild.utils.limits import MAX_CALIBRATION_MB
from rewild.workflow.fingerprints import get_size_and_mtime

_IMAGE_NAME = re.compile(rb'"(?:file_name|img_path)"\s*:\s*("(?:[^"\\]|\\.)*")')
_IMAGE_SAMPLE_COUNT = 64


def open_digest_cache() -> DigestCache:
    """The cache is in Snakemake's state directory, so that a dry run leaves `results` untouched."""
    return DigestCache(Path(".snakemake/rewild/digests.jsonl"))


def fingerprint_file(path: Path, digests: DigestCache) -> Any:
    """Two files can have the same name, size and mtime, so the content is included."""
    return [fingerprint_size_and_mtime(path), digests.get_digest(compute_sha256, path)]


def fingerprint_large_file(path: Path, digests: DigestCache) -> Any:
    """As `fingerprint_file`, from samples of the content. `path` may be an image directory."""
    return [*fingerprint_size_and_mtime(path), digests.get_sampled_digest(path)]


def fingerprint_dataset(annotations: Path, image_directory: Path, digests: DigestCache) -> Any:
    """Cover an annotation file, and `image_directory` through a sample of the images it names."""
    names = digests.get_digest(_sample_image_names, annotations) or []
    images = [digests.get_sampled_digest(image_directory / name) for name in names]
    return [fingerprint_file(annotations, digests), images]


def _sample_image_names(annotations: Path) -> list[str]:
    """Scan the file instead of parsing it, as it can have several gigabytes."""
    with annotations.open("rb") as file:
        try:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                names = _IMAGE_NAME.findall(content)
            return [json.loads(name) for name in names[:: len(names) // _IMAGE_SAMPLE_COUNT + 1]]
        except ValueError:  # empty or not JSON, which the job that reads it reports
            return []


def fingerprint_size_and_mtime(path: Path) -> Any:
    return [compute_file_fingerprint(path), _find_read_error(path, is_video=True)]


def fingerprint_content(path: Path) -> Any:
    """For a small file that many rows share: saving it again unchanged must not rerun them all."""
    if (
        _find_read_error(path, is_video=False)
        or get_size_and_mtime(path)[0] > MAX_CALIBRATION_MB * 1e6
    ):
        return fingerprint_size_and_mtime(path)
    return compute_sha256(*list_input_files(path))


def find_file_errors(row: SheetRow) -> list[RowError]:
    return [
        RowError(row.location, row.sequence, row.camera, f"the {column} file {path} {cause}")
        for column in FILE_COLUMNS
        if (cause := _find_read_error(path := getattr(row, column), column == "video"))
    ]


def _find_read_error(path: Path, is_video: bool) -> str | None:
    try:
        (os.scandir(path) if is_video and path.is_dir() else path.open("rb", buffering=0)).close()
    except FileNotFoundError:
        return "does not exist. Correct its path, which is relative to the sheet."
    except OSError as error:
        return f"cannot be read: {error.strerror}. Name a file that you may read."
    return None

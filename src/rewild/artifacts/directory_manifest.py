"""The list of files that rewild wrote into a published directory. Only these are ever deleted."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rewild.artifacts.paths import SPLITS, get_annotation_path
from rewild.io.atomic import write_json
from rewild.runner.job_files import SNAKEMAKE_TIMESTAMP
from rewild.utils.hashing import compute_sha256

MANIFEST_NAME = ".manifest.json"
_IMAGE_SUFFIXES = (".jpg", ".png")
_SEQUENCE_FILE = re.compile(r"\d{6,}(_\d+)?\.(jpg|png)|frames\.js")


class FileEntry(NamedTuple):
    size: int
    # A link's target, or a file's SHA-256. Empty for an image, where any edit changes the size.
    content: str


DirectoryManifest = dict[str, FileEntry]  # by POSIX path relative to the directory


def describe_file(path: Path) -> FileEntry:
    size = path.lstat().st_size
    if path.is_symlink():
        return FileEntry(size, str(path.readlink()))
    return FileEntry(size, "" if path.suffix in _IMAGE_SUFFIXES else compute_sha256(path))


def list_files(directory: Path) -> Iterator[str]:
    """Yield the relative paths of all files and symbolic links. Links are not followed."""
    for parent, directory_names, file_names in os.walk(directory):
        prefix = Path(parent).relative_to(directory)
        link_names = [name for name in directory_names if Path(parent, name).is_symlink()]
        yield from ((prefix / name).as_posix() for name in file_names + link_names)


def build_manifest(directory: Path) -> DirectoryManifest:
    return {name: describe_file(directory / name) for name in sorted(list_files(directory))}


def write_manifest(directory: Path, manifest: DirectoryManifest) -> None:
    write_json(directory / MANIFEST_NAME, manifest)


def read_manifest(directory: Path) -> DirectoryManifest | None:
    """Return None if `directory` has no readable manifest."""
    try:
        entries = json.loads((directory / MANIFEST_NAME).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return {name: FileEntry(*entry) for name, entry in entries.items()}


def infer_manifest(directory: Path) -> DirectoryManifest:
    """List rewild's files in a dataset or review of release 0.1.0, which wrote no manifest."""
    paths = [
        path
        for pattern in ("images", "frames")
        for timestamp in directory.glob(f"{pattern}/*/{SNAKEMAKE_TIMESTAMP}")
        for path in timestamp.parent.iterdir()
        if path == timestamp or _SEQUENCE_FILE.fullmatch(path.name)
    ]
    if paths:
        paths += [directory / name for name in ("card.json", "left_out.csv", "index.html")]
        paths += [get_annotation_path(directory, split) for split in SPLITS]
    return {p.relative_to(directory).as_posix(): describe_file(p) for p in paths if p.is_file()}


def find_damaged_file(directory: Path, checks_sizes: bool) -> str | None:
    """Return the first listed file that is missing or, if `checks_sizes`, has another size."""
    for name, entry in (read_manifest(directory) or {}).items():
        try:
            size = os.lstat(f"{directory}/{name}").st_size
        except (FileNotFoundError, NotADirectoryError):
            return name
        if checks_sizes and size != entry.size:
            return name
    return None

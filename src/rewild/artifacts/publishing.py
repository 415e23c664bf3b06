"""Replaces a dataset, an export or the review in one step, and preserves users' files in it."""

import ctypes
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from rewild.artifacts.directory_manifest import (
    MANIFEST_NAME,
    build_manifest,
    describe_file,
    infer_manifest,
    list_files,
    read_manifest,
    write_manifest,
)
from rewild.runner.job_files import SNAKEMAKE_TIMESTAMP

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # the flag has the same value as macOS's RENAME_SWAP


@contextmanager
def publish_directory(directory: Path, results: Path, *, keeps_user_files: bool) -> Iterator[Path]:
    """Yield an empty directory, which replaces `directory` if the block succeeds.

    Files that users added stay at their paths if `keeps_user_files`. Otherwise they move to
    `results/kept/`, as do rewild's files that users changed.
    """
    directory = directory.resolve()
    temporary, previous = _get_sibling(directory, "next"), _get_sibling(directory, "previous")

    def clean_siblings() -> None:
        if not (temporary / MANIFEST_NAME).exists():  # incomplete, so it was never published
            shutil.rmtree(temporary, ignore_errors=True)
        for path in (temporary, previous):
            _remove_old_version(path, directory, results, keeps_user_files)

    clean_siblings()  # after a killed job
    temporary.mkdir(parents=True)
    try:
        yield temporary
        write_manifest(temporary, build_manifest(temporary))
        directory.mkdir(exist_ok=True)
        _ensure_manifest(directory)
        if not _exchange_paths(temporary, directory):
            directory.rename(previous)
            temporary.rename(directory)
    finally:
        clean_siblings()


def unpublish_directory(directory: Path, results: Path) -> None:
    """Remove `directory` in one step. Users' files in it move to `results/kept/`."""
    directory = directory.resolve()
    previous = _get_sibling(directory, "previous")
    _remove_old_version(previous, directory, results, keeps_user_files=False)
    _ensure_manifest(directory)
    directory.rename(previous)
    _remove_old_version(previous, directory, results, keeps_user_files=False)


def link_files(source_directory: Path, target_directory: Path) -> None:
    """Hard-link a job's files into a directory to publish, or copy them if links are impossible."""
    target_directory.mkdir(parents=True)
    for source in source_directory.iterdir():
        if source.name != SNAKEMAKE_TIMESTAMP:
            try:
                (target_directory / source.name).hardlink_to(source)
            except OSError:  # another file system, or one without hard links
                shutil.copyfile(source, target_directory / source.name)


def _get_sibling(directory: Path, suffix: str) -> Path:
    return directory.with_name(f".{directory.name}.{suffix}")


def _ensure_manifest(directory: Path) -> None:
    if read_manifest(directory) is None:
        write_manifest(directory, infer_manifest(directory))


def _exchange_paths(first: Path, second: Path) -> bool:
    """Swap two paths atomically. Return False where the file system cannot, as on NFS."""
    libc, first_name, second_name = ctypes.CDLL(None), os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renamex_np"):
        return libc.renamex_np(first_name, second_name, _RENAME_EXCHANGE) == 0
    return (
        hasattr(libc, "renameat2")
        and libc.renameat2(_AT_FDCWD, first_name, _AT_FDCWD, second_name, _RENAME_EXCHANGE) == 0
    )


def _remove_old_version(
    old_version: Path, published: Path, results: Path, keeps_user_files: bool
) -> None:
    """Delete the files that the manifest of `old_version` lists unchanged, and move all others."""
    if not old_version.exists():
        return
    manifest = read_manifest(old_version) or {}
    candidates = (results / "kept" / f"{published.name}_{number}" for number in count(1))
    backup_directory = next(path for path in candidates if not path.exists())
    for name in set(list_files(old_version)) - {MANIFEST_NAME, SNAKEMAKE_TIMESTAMP}:
        if name in manifest and manifest[name] == describe_file(old_version / name):
            (old_version / name).unlink()
            continue
        is_free = name not in manifest and not os.path.lexists(published / name)
        target = (published if keeps_user_files and is_free else backup_directory) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(old_version / name, target)
    if keeps_user_files:
        listed_directories = {parent for name in manifest for parent in Path(name).parents}
        for parent, *_ in os.walk(old_version):
            if (relative := Path(parent).relative_to(old_version)) not in listed_directories:
                with suppress(FileExistsError):
                    (published / relative).mkdir(parents=True)  # a user's empty directory
    shutil.rmtree(old_version)
    if backup_directory.exists():
        logging.getLogger("rewild").warning(
            "Files that were added to or changed in %s are now in %s.", published, backup_directory
        )

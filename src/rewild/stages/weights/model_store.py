"""Resolves a model's name to local files: the user's own, a cached download or a new one."""

import hashlib
import json
import logging
import os
import pkgutil
import re
import shutil
import textwrap
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from rewild.errors import InputError
from rewild.io.atomic import write_atomically, write_json
from rewild.models.manifest import (
    ModelEntry,
    find_changed_files,
    find_propainter_files,
    list_files,
    read_cache_record,
    read_checksums,
    resolve_entry_path,
)
from rewild.stages.weights.checksums import remove_checksums, write_checksums
from rewild.stages.weights.sources import ModelSource, get_model_source
from rewild.utils.hashing import compute_sha256

_MAX_UNUSED_S = 30 * 24 * 3600
_UNKNOWN_LICENSE = "not stated; see the model's own terms"
_LICENSES_BY_PREFIX = {
    "facebook/sam": "Apache-2.0",
    "hustvl/vitmatte": "MIT code; trained on Composition-1k, which has its own terms",
    "stable-diffusion-v1-5/": "CreativeML OpenRAIL-M",
}


def resolve_model(
    kind_name: str, name: str | Path, directory: Path, version: str = "", crop_px: int = 0
) -> ModelEntry:
    """Return the manifest entry of `name`, a local path or a published model's name.

    The entry is cached in the weights directory `directory`, which pins the revision and lets
    later calls work offline. `version` is a digest of the local files and of the conversion code.
    """
    name, local_path, source = str(name), Path(name), get_model_source(kind_name)
    if kind_name == "sam" and local_path.suffix == ".pth":
        source = replace(source, package="segment_anything", extra="sam")
    if source.package and find_spec(source.package) is None:
        raise InputError(
            f"the package {source.package} is missing. Run: pip install '.[{source.extra}]'"
        )
    is_local = local_path.exists()
    if is_local and (errors := source.find_file_errors(local_path)):
        raise InputError(
            f"{_format_file_errors(errors)}. Restore it, or name {source.local_layout}."
        )
    key = hashlib.sha256(json.dumps([kind_name, name, version, crop_px]).encode()).hexdigest()[:16]
    record_path = directory / "rewild" / f"{kind_name}_{key}.json"
    cached_entry: ModelEntry | None = read_cache_record(record_path)
    if cached_entry and _is_intact(kind_name, cached_entry, directory):
        return cached_entry

    logging.getLogger("rewild.progress").info("Preparing %s. This happens once.", name)
    # A damaged download is restored at the same commit.
    revision = cached_entry["revision"] if cached_entry else None
    path = local_path if is_local else _download_model(source, name, directory, revision)
    entry: ModelEntry = {
        "name": local_path.name if is_local else name,
        "revision": _compute_revision(kind_name, path),
        "licence": source.license or _find_license(name, path),
    }
    if kind_name == "sam2_onnx":
        checkpoint, path = path, record_path.with_suffix("")
        _convert_sam2(checkpoint, crop_px, path)
        write_checksums(path, directory)
        _remove_unused_conversions(directory)
    if path == local_path:
        entry["given"] = name
    else:
        entry["kept"] = os.path.relpath(path, directory)
    write_json(record_path, entry)
    return entry


def _is_intact(kind_name: str, entry: ModelEntry, weights_directory: Path) -> bool:
    path = resolve_entry_path(entry, weights_directory)
    if read_checksums(path, weights_directory):
        return not find_changed_files(path, weights_directory)
    if kind_name == "sam2_onnx":  # only checksums can verify a conversion
        return False
    return path.exists() and not get_model_source(kind_name).find_file_errors(path)


def _format_file_errors(errors: dict[Path, str]) -> str:
    return "; ".join(f"{path} {error}" for path, error in errors.items())


def _convert_sam2(checkpoint: Path, crop_px: int, output_directory: Path) -> None:
    export_sam2 = pkgutil.resolve_name("rewild.stages.segment.sam2_export:export_sam2")

    with (
        write_atomically(output_directory) as temporary_path,
        warnings.catch_warnings(action="ignore"),
        patch.object(logging.root, "disabled", True),  # the quantizer logs advice for developers
    ):
        temporary_path.mkdir()
        export_sam2(checkpoint, crop_px, temporary_path)


def _remove_unused_conversions(weights_directory: Path) -> None:
    """Keep recently read conversions: other projects and versions may use `weights_directory`."""
    for record_path in weights_directory.glob("rewild/sam2_onnx_*.json"):
        conversion = record_path.with_suffix("")
        with suppress(OSError):  # another user owns it, or another process is removing it
            status = (conversion / "encoder.onnx").stat()
            if time.time() - max(status.st_atime, status.st_mtime) > _MAX_UNUSED_S:
                record_path.unlink()
                shutil.rmtree(conversion)
                remove_checksums(conversion, weights_directory)


def _download_model(source: ModelSource, name: str, directory: Path, revision: str | None) -> Path:
    """Download `name`, replacing any damaged files in the download cache."""

    def find_errors(path: Path) -> dict[Path, str]:
        return {} if source.verifies_downloads else source.find_file_errors(path)

    try:
        path = source.download(name, directory, revision)
        if damaged_files := [*find_errors(path), *find_changed_files(path, directory)]:
            for file in filter(Path.is_file, damaged_files):
                file.resolve().unlink()  # in the hub's cache, `file` is a symlink to a blob
                file.unlink(missing_ok=True)
            path = source.download(name, directory, revision)
        if errors := find_errors(path):
            raise ValueError(_format_file_errors(errors))
    except Exception as error:  # the libraries' HTTP clients share no exception class
        raise InputError(
            f'"{name}" is no file or directory, and could not be downloaded from {source.host} '
            f"into {directory} ({_format_exception(error)}). "
            f"Check the name and the network, or name {source.local_layout}."
        ) from error
    write_checksums(path, directory)
    return path


def _format_exception(error: BaseException) -> str:
    """Include the root cause, which download libraries often wrap in a generic message."""
    root_cause = error
    while root_cause.__cause__:
        root_cause = root_cause.__cause__
    return ", caused by ".join(
        f"{type(exception).__name__}: {textwrap.shorten(str(exception), 300)}"
        for exception in dict.fromkeys([error, root_cause])
    )


def _compute_revision(kind_name: str, path: Path) -> str:
    """Return the commit of a hub snapshot, or else a hash of the files' content."""
    if path.parent.name == "snapshots":
        return path.name
    files = find_propainter_files(path) if kind_name == "propainter" else list_files(path)
    return "sha256:" + compute_sha256(*files)


def _find_license(name: str, path: Path) -> str:
    for prefix, license_name in _LICENSES_BY_PREFIX.items():
        if name.startswith(prefix):
            return license_name
    readme = (path / "README.md").read_text("utf-8") if (path / "README.md").is_file() else ""
    return next(iter(re.findall(r"^license: *(.+)", readme, re.MULTILINE)), _UNKNOWN_LICENSE)

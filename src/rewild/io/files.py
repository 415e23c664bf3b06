"""Reads whole input files, up to a size limit."""

import json
from pathlib import Path
from typing import Any

from rewild.errors import InputError
from rewild.utils.limits import MAX_ANNOTATIONS_MB


def read_bytes(path: Path, max_size_mb: int) -> bytes:
    try:
        if path.stat().st_size > max_size_mb * 1_000_000:
            raise InputError(
                f"{path} is over {max_size_mb} MB, the limit for this file type. "
                "Check that it is the intended file, or export less data."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its path.") from error


def read_text(path: Path, max_size_mb: int) -> str:
    try:
        return read_bytes(path, max_size_mb).decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(
            f'{path} is not UTF-8 text. Save it as UTF-8 (Excel: "CSV UTF-8").'
        ) from error


def read_annotations(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MAX_ANNOTATIONS_MB))
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}. Copy or export it again.") from error

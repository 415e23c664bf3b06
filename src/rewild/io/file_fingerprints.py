"""Detects that an input file changed, without reading it."""

import hashlib
import json
from pathlib import Path

from rewild.io.input_files import list_input_files


def compute_file_fingerprint(path: Path) -> str:
    """Hash the names, sizes and modification times of the files that `path` refers to."""
    try:
        statuses = [(file.name, file.stat()) for file in list_input_files(path)]
    except OSError as error:
        return str(error.strerror)
    fingerprint_fields = [[name, status.st_size, status.st_mtime_ns] for name, status in statuses]
    return hashlib.sha256(json.dumps(fingerprint_fields).encode()).hexdigest()[:16]

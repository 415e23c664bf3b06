"""The two files in `results/.jobs/` that the workflow and a job exchange.

The workflow writes a job's specification just before it starts the job. The job empties its
record when it starts, and fills it when it has succeeded.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec

from rewild.io.atomic import write_atomically

SNAKEMAKE_TIMESTAMP = ".snakemake_timestamp"  # Snakemake adds it to each directory output


@dataclass(frozen=True)
class JobSpec:
    title: str
    settings: dict[str, Any]  # keyword arguments of the job's `run`
    files: dict[str, str]  # path arguments that are not on the command line
    environment: dict[str, str]
    record: str = ""  # the path of the record; empty for a job without outputs
    fingerprint: dict[str, Any] = field(default_factory=dict)  # all that causes a rerun
    inputs: list[str] = field(default_factory=list)  # those that may be row error placeholders
    outputs: list[str] = field(default_factory=list)
    directory_outputs: list[str] = field(default_factory=list)
    # The fingerprint of each of the user's files when the run was planned, by path.
    file_fingerprints: dict[str, str] = field(default_factory=dict)
    skips_row_errors: bool = False

    def save(self, path: Path) -> None:
        _write_text(path, json.dumps(msgspec.to_builtins(self, enc_hook=str)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))

    def mark_started(self) -> None:
        if self.record:
            _write_text(Path(self.record), "")

    def mark_finished(self) -> None:
        if self.record:
            sizes = [measure_output(Path(output)) for output in self.outputs]
            _write_text(Path(self.record), json.dumps(self.fingerprint | {"output_sizes": sizes}))


def read_job_record(path: Path) -> dict[str, Any] | None:
    """Return the last run's fingerprint and `output_sizes`, or None unless it finished."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def measure_output(path: Path) -> int | str | None:
    """Return a file's size, a hash of a directory's file names and sizes, or None if missing."""
    try:
        if not path.is_dir():
            return path.stat().st_size
        with os.scandir(path) as entries:
            sizes = {entry.name: entry.stat(follow_symlinks=False).st_size for entry in entries}
    except FileNotFoundError:
        return None
    sizes.pop(SNAKEMAKE_TIMESTAMP, None)
    return hashlib.sha256(json.dumps(sizes, sort_keys=True).encode()).hexdigest()[:16]


def _write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text)

"""Locks a results directory against other projects. Snakemake only locks runs of one project."""

import atexit
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rewild.errors import InputError
from rewild.workflow.fingerprints import compute_digest


def lock_results(results: Path) -> None:
    """Hold the lock until the process ends. The system releases it even after `kill -9`."""
    path = _get_lock_directory(results) / f"{_get_project_id()}-{os.getpid()}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    (lock := FileLock(path)).acquire()

    @atexit.register
    def release_lock() -> None:
        lock.release()
        path.unlink(missing_ok=True)

    check_results_lock(results)  # after acquiring, so that two simultaneous runs cannot both pass


def check_results_lock(results: Path) -> None:
    """Raise if a run from another working directory holds a lock on `results`."""
    for path in _get_lock_directory(results).glob("*.lock"):
        if path.name.startswith(_get_project_id()):
            continue
        try:
            with suppress(PermissionError), FileLock(path, timeout=0):
                pass
        except Timeout:
            raise InputError(
                f"Another project is running with results in {results} (it holds {path}). "
                "Wait for it to end, or choose another directory with the setting results."
            ) from None


def _get_lock_directory(results: Path) -> Path:
    return results / ".jobs/locks"


def _get_project_id() -> str:
    return compute_digest(str(Path.cwd()))

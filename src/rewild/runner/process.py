"""The job process around a stage: logging, library settings and error handling."""

import ctypes
import gc
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from typing import Any, get_type_hints

import msgspec

from rewild.errors import ERROR_LOG_PREFIX, SUCCESS_LOG_PREFIX, InputError, RunError
from rewild.io.file_fingerprints import compute_file_fingerprint
from rewild.runner.job_files import JobSpec
from rewild.runner.row_errors import read_row_error, strip_directories, write_row_error

COMPACT_OUTPUT_ENV_VAR = "REWILD_COMPACT_OUTPUT"  # set while the workflow shows a progress line
CLEAR_LINE = "\r\x1b[K"
logger = logging.getLogger("rewild")
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as malloc.h numbers them
_RETRY_HINT = "Then give the same command again."
_QUIET_LIBRARIES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "DIFFUSERS_VERBOSITY": "error",
}


def print_status(line: str) -> None:
    """Log `line`, and show it on the console."""
    logging.getLogger("rewild.progress").info("%s", line)


def configure_process() -> None:
    """Configure the libraries and the allocator. Only for a process that rewild owns."""
    os.environ |= _QUIET_LIBRARIES
    # Otherwise glibc unmaps each image's memory, and the next image page-faults all of it again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)


@contextmanager
def disable_gc_during_imports() -> Iterator[None]:
    """Imports create almost no garbage, but would trigger many collections."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def run_job(run: Callable[..., None], spec_path: str, *arguments: str) -> bool:
    """Run the job that the file at `spec_path` specifies, and return whether it succeeded.

    Its settings and files, and the files in `arguments`, become the keyword arguments of `run`.
    """
    spec = JobSpec.load(Path(spec_path))
    options = (argument.removeprefix("--").split("=", 1) for argument in arguments)
    files = {name: Path(path) for name, path in [*options, *spec.files.items()] if path}
    path = files.pop("log")
    console = _start_log(path, spec.title)
    os.environ |= spec.environment
    configure_process()
    if cv2 := sys.modules.get("cv2"):
        cv2.setNumThreads(int(os.environ.get("OMP_NUM_THREADS", 1)))  # Snakemake's `threads`
    start = time.perf_counter()
    logger.info("Started with %s", spec.fingerprint.get("settings"))
    try:
        spec.mark_started()
        _run_or_skip(run, spec, files)
        spec.mark_finished()
    except InputError as error:
        logger.removeHandler(console)  # the workflow shows it last, below Snakemake's own report
        logger.error("%s%s", ERROR_LOG_PREFIX, error)
    except OSError as error:  # on the console too, as a full disk takes no log
        logger.error(
            "%s%s. Check the disk's space and permissions. %s", ERROR_LOG_PREFIX, error, _RETRY_HINT
        )
    except MemoryError:
        logger.error(
            "%sThe memory ran out. Free some, or use fewer --cores. %s",
            ERROR_LOG_PREFIX,
            _RETRY_HINT,
        )
    except Exception:
        logger.exception("Unexpected:")
        logger.error(
            "%sThis is a bug in rewild. Please report it, with %s.", ERROR_LOG_PREFIX, path
        )
    else:
        peak_mb = getrusage(RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        logger.info(
            "%s%.2f s, with %.0f MB", SUCCESS_LOG_PREFIX, time.perf_counter() - start, peak_mb
        )
        return True
    return False


def _run_or_skip(run: Callable[..., None], spec: JobSpec, files: dict[str, Path]) -> None:
    settings = _decode_settings(run, spec.settings)
    upstream_error = next(filter(None, (read_row_error(Path(path)) for path in spec.inputs)), None)
    try:
        if upstream_error:
            raise InputError(upstream_error)
        with _verify_user_files(spec.file_fingerprints):
            run(**files, **settings)
    except InputError as error:
        if not spec.skips_row_errors or isinstance(error, RunError):
            raise
        if not upstream_error:
            logger.warning("The row is skipped: %s", error)
        message = strip_directories(str(error), [*files.values(), *_list_paths(settings)])
        for output in spec.outputs:
            write_row_error(Path(output), message, output in spec.directory_outputs)


def _decode_settings(run: Callable[..., None], settings: dict[str, Any]) -> dict[str, Any]:
    """Validate each JSON value against the annotation of its parameter, and build its records."""
    types = get_type_hints(run)
    return {
        name: msgspec.convert(value, types.get(name, Any), dec_hook=lambda type_, text: type_(text))
        for name, value in settings.items()
    }


def _list_paths(settings: dict[str, Any]) -> list[Path]:
    values = vars(settings["parameters"]).values() if "parameters" in settings else []
    return [value for value in values if isinstance(value, Path)]


@contextmanager
def _verify_user_files(expected_fingerprints: dict[str, str]) -> Iterator[None]:
    """Raise if a file is not the one that the run was planned with, and that earlier jobs read."""

    def check_fingerprints() -> None:
        for path, expected in expected_fingerprints.items():
            if compute_file_fingerprint(Path(path)) != expected:
                raise RunError(
                    f"{path} changed during the run, so it may not match its labels. "
                    "Give the same command again once it is completely written."
                )

    check_fingerprints()
    try:
        yield
    finally:
        check_fingerprints()


def _start_log(path: Path, title: str) -> logging.Handler:
    """Log everything to `path`, and status lines and warnings to the console too."""
    is_compact = COMPACT_OUTPUT_ENV_VAR in os.environ

    def is_shown(record: logging.LogRecord) -> bool:
        if record.module == "progress":  # the job's own progress bar
            return not is_compact
        return record.name == "rewild.progress" or record.levelno > logging.INFO

    console = logging.StreamHandler()
    console.addFilter(is_shown)
    prefix = CLEAR_LINE * (is_compact and sys.stderr.isatty()) + title
    console.setFormatter(logging.Formatter("%(prefix)s: %(message)s", defaults={"prefix": prefix}))
    logger.addHandler(console)
    logger.addHandler(logging.FileHandler(path, "w", encoding="utf-8"))
    logger.setLevel(logging.INFO)
    logger.propagate = logging.raiseExceptions = False
    return console

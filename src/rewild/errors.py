"""User-facing errors and warnings."""

from collections.abc import Iterable
from difflib import get_close_matches

# Precedes an `InputError`'s message in a job's log, from which the workflow extracts it.
ERROR_LOG_PREFIX = "Cannot go on: "
SUCCESS_LOG_PREFIX = "Done in "  # a log with neither prefix belongs to a killed job


class InputError(Exception):
    """An error that the user can correct. Its message names the file, the cause and the fix."""


class RunError(InputError):
    """An error whose cause is not in a row: the device, the memory, a model or a replaced file.

    `on_row_error: skip` does not skip it, since the same row may succeed in the next run.
    """


class InputWarning(UserWarning):
    """A problem in an input file that does not prevent reading it."""


def format_quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def find_closest_match(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word, list(choices), n=1, cutoff=cutoff)), None)

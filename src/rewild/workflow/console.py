"""The compact console output of a run: one progress line instead of a block per job."""

import logging
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event, Thread
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from rewild.runner.process import CLEAR_LINE

_TERMINAL_INTERVAL_S, _LOG_INTERVAL_S = 1, 30
_MIN_JOBS_FOR_ETA = 20
_PREAMBLE_EVENTS = (LogEvent.WORKFLOW_STARTED, LogEvent.RUN_INFO, LogEvent.RESOURCES_INFO)


class SnakemakeOutputFilter(logging.Filter):
    """Hides Snakemake's per-job messages on the console. Its log file keeps them."""

    is_running = False
    hides_errors = False  # the run ends with a summary of them

    def install_on_console(self) -> None:
        for handler in logging.getLogger("snakemake.logging").handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            return not self.hides_errors
        if self.is_running:
            return record.levelno == logging.WARNING
        return getattr(record, "event", None) not in _PREAMBLE_EVENTS


class ProgressLine:
    """Shows the finished fraction of the jobs' estimated work, and the time left."""

    def __init__(self, weights: Mapping[Any, float], get_fraction: Callable[[Any], float]) -> None:
        """`get_fraction` returns how much of a job is done: 1 only once it has finished."""
        self._weights, self._get_fraction = weights, get_fraction
        self._start_s, self._stopped = time.monotonic(), Event()
        self._thread = Thread(target=self._print_periodically, daemon=True)

    def start_updates(self) -> None:
        self._thread.start()

    def stop_updates(self) -> None:
        self._stopped.set()
        self._thread.join()
        self._print_line("\n")

    def _print_periodically(self) -> None:
        is_terminal = sys.stderr.isatty()
        while not self._stopped.wait(_TERMINAL_INTERVAL_S if is_terminal else _LOG_INTERVAL_S):
            self._print_line("" if is_terminal else "\n")

    def _print_line(self, end: str) -> None:
        fractions = {job: self._get_fraction(job) for job in self._weights}
        finished_work = sum(self._weights[job] * fraction for job, fraction in fractions.items())
        line = format_progress(
            sum(fraction == 1 for fraction in fractions.values()),
            len(fractions),
            finished_work / (sum(self._weights.values()) or 1),
            time.monotonic() - self._start_s,
        )
        print(CLEAR_LINE * sys.stderr.isatty() + line, end=end, file=sys.stderr, flush=True)


def read_job_fraction(log: Path) -> float:
    """Return the furthest progress that a running job has logged."""
    try:
        percentages = re.findall(r"^ *(\d+)% \|", log.read_text("utf-8", "replace"), re.MULTILINE)
    except FileNotFoundError:
        return 0
    return min(max(map(int, percentages), default=0), 99) / 100


def format_progress(finished_count: int, job_count: int, fraction: float, elapsed_s: float) -> str:
    bar = "#" * round(20 * fraction)
    line = f"{fraction:4.0%} |{bar:20}| {finished_count}/{job_count} jobs, "
    line += f"{tqdm.format_interval(elapsed_s)} elapsed"
    # The first jobs, which may download a model, say little about the rest.
    if (fraction >= 0.1 or finished_count >= _MIN_JOBS_FOR_ETA) and 0 < fraction < 1:
        line += f", ETA {tqdm.format_interval(elapsed_s * (1 - fraction) / fraction)}"
    return line

"""Progress as log lines. Jobs run concurrently, so none can redraw a terminal progress bar."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
_LOG_INTERVAL_S = 5
_BAR_FORMAT = "{percentage:3.0f}% |{bar:20}| {n_fmt}/{total_fmt} {unit}, {remaining} left"


def log_progress(items: Iterable[Item], total: int, unit: str = "frames") -> Iterator[Item]:
    start_s = last_logged_s = time.monotonic()
    for completed_count, item in enumerate(items, 1):
        yield item
        if (now_s := time.monotonic()) - last_logged_s > _LOG_INTERVAL_S:
            from tqdm import tqdm  # most jobs end before they would need it

            last_logged_s = now_s
            meter = tqdm.format_meter(
                completed_count,
                total,
                now_s - start_s,
                unit=unit,
                ascii=" #",
                bar_format=_BAR_FORMAT,
            )
            logging.getLogger("rewild.progress").info(meter)

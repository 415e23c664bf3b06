"""Ordered maps over a job's spare cores. OpenCV, NumPy and the runtimes release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_THREAD_COUNT = 4  # each holds a frame, and the GIL limits further speedup


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, prefetching a few items in parallel. `function` must be stateless."""
    return _map_with_prefetch(function, items, min(cv2.getNumThreads(), _MAX_THREAD_COUNT))


def map_in_background(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, in one worker thread while the caller consumes the previous result."""
    return _map_with_prefetch(function, items, 1)


def _map_with_prefetch(
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int
) -> Iterator[Result]:
    if cv2.getNumThreads() < 2:  # the job's thread allocation
        yield from map(function, items)
        return
    pending = deque[Future[Result]]()
    with ThreadPoolExecutor(thread_count) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

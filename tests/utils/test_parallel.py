import time

import cv2
import pytest

from rewild.utils.parallel import map_in_background, map_in_threads


@pytest.fixture(params=[1, 3])
def thread_count(request):
    original_count = cv2.getNumThreads()
    cv2.setNumThreads(request.param)
    yield request.param
    cv2.setNumThreads(original_count)


@pytest.mark.parametrize("parallel_map", [map_in_threads, map_in_background])
def test_parallel_map_keeps_order_bounds_prefetch_and_propagates_errors(parallel_map, thread_count):
    consumed = []

    def compute_quotient(number):
        time.sleep(0.002 * (number % 3))
        return 100 // (20 - number)

    results = parallel_map(
        compute_quotient, (consumed.append(number) or number for number in range(99))
    )

    assert next(results) == 5 and len(consumed) <= thread_count + 1
    assert [next(results) for _ in range(19)] == [100 // n for n in range(19, 0, -1)]
    with pytest.raises(ZeroDivisionError):
        next(results)

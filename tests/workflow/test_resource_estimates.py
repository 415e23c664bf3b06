from rewild.stages.segment.settings import SEGMENT_BACKENDS
from rewild.workflow.resources import (
    estimate_memory_mb,
    estimate_runtime_minutes,
)

COST = SEGMENT_BACKENDS["sam2_onnx"].cost


def test_estimate_memory_mb_doubles_on_second_attempt():
    assert estimate_memory_mb(COST, 1, attempt=2) == 2 * estimate_memory_mb(COST, 1, attempt=1)


def test_estimate_memory_mb_grows_with_frame_size():
    assert estimate_memory_mb(COST, 8, attempt=1) > estimate_memory_mb(COST, 1, attempt=1)


def test_estimate_runtime_minutes_grows_with_frame_count():
    short, long = (estimate_runtime_minutes(COST, count, 0.9, False, 1) for count in (45, 45_000))

    assert short < 10 and long > 45_000 * COST.seconds_per_frame / 60

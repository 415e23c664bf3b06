import numpy as np
import pytest

from rewild.geometry.boxes import Box
from rewild.stages.segment.frame_checks import measure_frame


@pytest.mark.parametrize(("leg_end_row", "markers_outside"), [(100, 2), (176, 0)])
def test_measure_frame_ignores_a_detached_paw(leg_end_row, markers_outside):
    mask = np.zeros((200, 300), bool)
    mask[20:100, 20:280] = mask[100:leg_end_row, 40:60] = mask[180:195, 40:60] = True
    labels = np.array([[50.0, 50], [250, 50], [50, 150], [50, 188]])

    actual = measure_frame(Box(0, 0, 300, 200), mask, labels, 2, np.empty((0, 2)), np.empty(0))

    assert actual.markers_outside == markers_outside

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rewild.geometry.boxes import Box


@given(st.integers(-50, 50), st.integers(1, 300), st.integers(1, 600))
def test_to_crop_coordinates_preserves_box_edges(left, box_size, crop_size):
    box = Box(left, 7, left + box_size, 7 + box_size)

    edges = box.to_crop_coordinates(np.reshape(box, (2, 2)) - 0.5, (crop_size, crop_size))

    assert_allclose(edges, [[-0.5, -0.5], [crop_size - 0.5, crop_size - 0.5]])

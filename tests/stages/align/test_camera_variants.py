from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rewild.stages.align.camera_variants import list_resized_cameras


@given(st.integers(0, 3), st.tuples(st.floats(-500, 500), st.floats(-400, 400)))
def test_list_resized_cameras_matches_rotated_image(scene, rotation_count, position_mm):
    distortions = np.array([-0.1, 0, 0.02, -0.01, 0, 0, 0, 0, 0.01, 0, 0.03, 0])
    camera = replace(scene.camera, distortions=distortions)
    point_mm = [*position_mm, 400]
    expected_px, size = camera.project(point_mm), camera.size
    for _ in range(rotation_count):
        expected_px, size = [expected_px[1], size[0] - 1 - expected_px[0]], size[::-1]

    cameras = [
        variant.camera
        for variant in list_resized_cameras(camera, size)
        if not variant.correction or "rotated" in variant.correction
    ]

    assert np.isfinite(expected_px).all()
    assert_allclose(cameras[rotation_count // 2].project(point_mm), expected_px, atol=1e-6)

import numpy as np
import pytest

from rewild.geometry.floor import estimate_floor_plane, estimate_up_axis
from rewild.simulator.capture import MOCAP_RATE
from rewild.stages.align.adjustment import Adjustment


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 0, 90), (-80, 0, 0)])
def test_estimate_floor_plane_is_independent_of_camera_orientation(scene, degrees):
    camera = Adjustment(rotation_vector=np.radians(degrees)).transform_camera(scene.camera)
    positions_mm = np.array(
        [scene.compute_marker_positions(time_s) for time_s in np.arange(100) / MOCAP_RATE]
    )

    floor_plane = estimate_floor_plane(camera, positions_mm, estimate_up_axis(camera, positions_mm))

    assert floor_plane @ [*camera.to_camera_space([70, -300, 250]), 1] == pytest.approx(250)

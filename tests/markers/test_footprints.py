import numpy as np

from rewild.geometry.marker_footprints import MarkerFootprints
from rewild.markers.footprints import rasterize_footprints


def test_rasterize_footprints_extends_support_only_along_motion():
    x, y = np.array([0, 12, 0, 16]), np.array([0, 0, 12, 0])
    footprint = MarkerFootprints.from_arrays([0, 0], radii_px=2, motion_blur_px=[6, 0])

    core, support = rasterize_footprints(x, y, footprint)

    assert core.tolist() == [1, 0, 0, 0]
    assert support.tolist() == [1, 1, 0, 0]

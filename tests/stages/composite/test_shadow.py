import numpy as np
import pytest

from rewild.stages.composite.shadow import cast_shadow

FLOOR_PLANE = np.array([0, -1, 0, 500.0])
FLOOR_GRAY = 200


def render_shadow(camera, lift_mm):
    legs_mm = [[x, 480 - lift_mm - height, 3000] for x in (-300, 300) for height in (0, 200, 400)]
    image = np.full((480, 640, 3), FLOOR_GRAY, np.uint8)
    cast_shadow(image, camera, FLOOR_PLANE, np.array([*legs_mm, [np.nan] * 3]))
    return image[..., 0]


def test_cast_shadow_is_darkest_below_feet(camera):
    image = render_shadow(camera, lift_mm=0)

    row, column = np.unravel_index(image[:, :320].argmin(), (480, 320))
    assert (column, row) == pytest.approx((220, 240 + 500 / 3), abs=3)
    assert image.min() < 130


def test_cast_shadow_fades_with_height(camera):
    assert render_shadow(camera, lift_mm=300).min() > render_shadow(camera, lift_mm=0).min() + 15


def test_cast_shadow_leaves_distant_rows_unchanged(camera):
    assert (render_shadow(camera, lift_mm=0)[:330] == FLOOR_GRAY).all()

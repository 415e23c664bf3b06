import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rewild.artifacts.clean_plate import CleanPlate
from rewild.imaging.color import blend_colors, to_uint8
from rewild.stages.matte.band import estimate_band_matte
from rewild.stages.matte.trimap import BACKGROUND, FOREGROUND, UNKNOWN, make_trimap

FUR, GREEN = np.array([40.0, 110, 200]), np.array([40.0, 220, 30])


def test_make_trimap_band_has_the_requested_width():
    mask = np.zeros((20, 20), bool)
    mask[:, 10:] = True

    assert (
        make_trimap(mask, 2, 3)[10].tolist() == [BACKGROUND] * 7 + [UNKNOWN] * 5 + [FOREGROUND] * 8
    )


def test_make_trimap_keeps_the_medial_axis_of_a_thin_leg():
    mask = np.zeros((30, 30), bool)
    mask[:, 13:18] = True

    assert np.flatnonzero(make_trimap(mask, 4, 3)[15] == FOREGROUND).tolist() == [15]


def render_soft_edge(background):
    alpha = np.tile(np.clip((np.arange(60) - 28) / 4, 0, 1), (40, 1))
    return to_uint8(blend_colors(background, FUR, alpha)), alpha, alpha >= 0.5


def test_estimate_band_matte_recovers_alpha_and_color_of_a_soft_edge():
    image, expected_alpha, mask = render_soft_edge(GREEN)

    alpha, foreground = estimate_band_matte(image, make_trimap(mask, 2, 3), mask, None)

    assert_allclose(alpha / 255, expected_alpha, atol=0.07)
    assert np.abs(foreground[alpha > 0] - FUR).max() < 8


def test_estimate_band_matte_uses_the_plate_on_a_textured_background():
    background = np.random.default_rng(0).choice([GREEN, [200, 60, 30], [20, 20, 20]], (40, 60))
    image, expected_alpha, mask = render_soft_edge(background)
    trimap, plate = make_trimap(mask, 2, 3), CleanPlate(to_uint8(background), np.ones_like(mask))

    assert_allclose(
        estimate_band_matte(image, trimap, mask, plate)[0] / 255, expected_alpha, atol=0.07
    )


def test_estimate_band_matte_keeps_the_mask_without_contrast():
    image, _, mask = render_soft_edge(FUR)

    assert (
        (estimate_band_matte(image, make_trimap(mask, 2, 3), mask, None)[0] > 127) == mask
    ).all()


@pytest.mark.parametrize("is_full_mask", [True, False])
def test_estimate_band_matte_keeps_a_mask_without_interior_or_exterior(is_full_mask):
    image, mask = np.full((20, 20, 3), 90, np.uint8), np.full((20, 20), is_full_mask)
    mask[10] = True
    image[mask] = FUR

    alpha, foreground = estimate_band_matte(image, make_trimap(mask, 2, 3), mask, None)

    assert (alpha[mask] > 64).all()
    assert np.abs(foreground[mask] - FUR).max() < 40


def test_estimate_band_matte_removes_green_spill_from_long_fur(scene):
    render = scene.render_frame(0)
    image = to_uint8(render.foreground + (1 - render.matte[..., None] / 255) * GREEN)
    image = cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR)
    # A segmenter's contour is smooth, so it includes the background between the hairs.
    mask = cv2.GaussianBlur(render.matte, (0, 0), 2) > 100

    alpha, foreground = estimate_band_matte(image, make_trimap(mask, 2, 3), mask, None)

    def count_green_pixels(image, weights):
        return (weights * (image[..., 1].astype(int) - image[..., 2]) > 10).sum()

    assert count_green_pixels(image, mask) > 500
    assert count_green_pixels(foreground, alpha / 255) < 0.03 * count_green_pixels(image, mask)

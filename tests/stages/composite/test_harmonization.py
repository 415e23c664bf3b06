import cv2
import numpy as np
import pytest

from rewild.stages.composite.harmonization import HarmonizedBackground

LAB_NOISE_STD = 2.5
DARK_SQUARE, LIGHT_SQUARE = np.s_[10:50, 10:50, 0], np.s_[10:50, 70:110, 0]


@pytest.fixture
def background():
    """A sharp checkerboard of 60 and 160, matched to a blurred, noisy one of 80 and 220."""
    rng = np.random.default_rng(0)
    squares = np.dstack([np.kron(np.indices((6, 8)).sum(axis=0) % 2, np.ones((60, 60)))] * 3)
    noise = rng.normal(0, LAB_NOISE_STD, (360, 480, 1))
    lab_frame = (cv2.GaussianBlur(80 + 140 * squares, (0, 0), 1.2) + noise).astype(np.uint8)
    return HarmonizedBackground((60 + 100 * squares).astype(np.uint8), lab_frame, rng)


def test_render_frame_moves_exposure_toward_lab(background):
    assert 170 < background.render_frame()[LIGHT_SQUARE].mean() < 210


def test_render_frame_matches_lab_noise(background):
    assert background.render_frame()[DARK_SQUARE].std() == pytest.approx(LAB_NOISE_STD, rel=0.35)


def test_render_frame_blurs_edges_like_lab(background):
    profile = background.render_frame()[10:50, :, 0].mean(axis=0)

    assert np.diff(profile).max() < 0.6 * np.ptp(profile)


def test_render_frame_resamples_noise(background):
    assert (background.render_frame() != background.render_frame()).mean() > 0.5

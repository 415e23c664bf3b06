"""Each score on a case worked by hand."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rewild.pose.evaluation.bootstrap import bootstrap_mean_intervals
from rewild.pose.evaluation.metrics import compute_2d_metrics, compute_3d_metrics

NAN = np.nan
# Its box is 200 x 300 x 600, so its diagonal is 700 and PCK's bound 105.
POSE = np.array([[[0.0, 0, 0], [200, 0, 0], [0, 300, 0], [0, 0, 600], [NAN] * 3]])


def test_2d_metrics_match_hand_computed_values():
    """A box of 60 x 80: the diagonal is 100. The errors are 3, 5, 10, 15.5 and 17."""
    target = np.array([[[10.0, 10]] * 5 + [[NAN, NAN]]])
    predicted = 10 + np.array([[[3.0, 0], [3, 4], [-6, 8], [0, 15.5], [8, 15], [99, 99]]])

    scores = compute_2d_metrics(predicted, target, np.array([[5.0, 5, 60, 80]]))

    means = {name: bootstrap_mean_intervals(values, ["a"])[0, 0] for name, values in scores.items()}
    assert means == pytest.approx(
        {"2D MPJPE": 10.1, "2D PCK": 60, "PCK@0.05": 20, "PCK@0.10": 40, "PCK@0.20": 80}
    )


def test_3d_metrics_are_root_relative():
    errors = np.array([[0, 0, 0], [30, 40, 0], [0, 0, 104], [0, 106, 0], [0, 0, 0]])
    predicted = np.nan_to_num(POSE) + errors + [7, 8, 9]

    scores = compute_3d_metrics(predicted, POSE, root=0)

    assert_allclose(scores["MPJPE"], [[0, 50, 104, 106, NAN]])
    assert_allclose(scores["3D PCK"], [[100, 100, 100, 0, NAN]])


def test_3d_metrics_use_centroid_if_root_is_missing():
    predicted = np.nan_to_num(POSE) + np.array([[40], [0], [0], [0], [500]]) * [1, 0, 0]

    assert_allclose(compute_3d_metrics(predicted, POSE, root=4)["MPJPE"], [[30, 10, 10, 10, NAN]])


def test_procrustes_removes_similarity_transform_but_not_reflection():
    transformed = 2 * np.nan_to_num(POSE) @ cv2.Rodrigues(np.array([0.3, 1, -2]))[0] + 50

    assert_allclose(
        compute_3d_metrics(transformed, POSE, 0)["PA-MPJPE"], [[0, 0, 0, 0, NAN]], atol=1e-6
    )
    assert np.nanmean(compute_3d_metrics(POSE * [-1, 1, 1], POSE, 0)["PA-MPJPE"]) > 50


def test_procrustes_finds_least_squares_scale():
    """Arms of 300 and 100 against 100 and 100: the best scale is 0.4. The bound is 42.4."""
    target = np.array([[[100.0, 0, 0], [-100, 0, 0], [0, 100, 0], [0, -100, 0]]])

    scores = compute_3d_metrics(target * [3, 1, 1], target, None)

    assert_allclose(scores["PA-MPJPE"], [[20, 20, 60, 60]])
    assert_allclose(scores["PA-PCK"], [[100, 100, 0, 0]])


def test_bootstrap_resamples_subjects():
    """Two subjects: a quarter of the resamples hold the first alone, and a quarter the second."""
    scores = np.array([[10.0, NAN, NAN]] * 300 + [[20, 40, NAN]] * 100)

    overall, first, second, third = bootstrap_mean_intervals(scores, ["a"] * 300 + ["b"] * 100)

    assert_allclose(overall, [15, 10, 30])
    assert_allclose(first, [12.5, 10, 20])
    assert_allclose(second, [40, NAN, NAN])
    assert np.isnan(third).all()

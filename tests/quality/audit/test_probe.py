import numpy as np
import pytest

from rewild.quality.audit.probe import compute_auc, compute_held_out_scores


def compute_probe_auc(has_smooth_centers):
    rng = np.random.default_rng(0)
    patches = rng.normal(128, 10, (600, 16, 16, 3)).astype(np.uint8)
    is_positive, folds = rng.random(600) < 0.5, rng.integers(2, size=600)
    if has_smooth_centers:
        patches[is_positive, 5:11, 5:11] = 128
    return compute_auc(compute_held_out_scores(patches, is_positive, folds), is_positive)


def test_compute_held_out_scores_separates_smooth_centers_from_noise():
    assert compute_probe_auc(has_smooth_centers=True) > 0.95


def test_compute_held_out_scores_is_at_chance_for_identical_distributions():
    assert compute_probe_auc(has_smooth_centers=False) == pytest.approx(0.5, abs=0.08)


def test_compute_auc_counts_ties_as_half():
    assert compute_auc(np.array([1, 2, 2, 3]), np.array([False, False, True, True])) == 3.5 / 4

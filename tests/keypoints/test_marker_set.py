import numpy as np
import pytest

from rewild.keypoints.marker_set import MarkerSet


@pytest.fixture
def legs():
    """Two adjacent legs that swing in opposite phase."""
    swing = np.sin(np.linspace(0, 6, 30))[:, None, None] * [0.5, 0, 0]
    down = np.array([0, 0, -1.0]) + np.concatenate([swing, -swing], axis=1)
    down /= np.linalg.norm(down, axis=2, keepdims=True)
    hips = np.tile([[0, 60, 0], [0, -60, 0]], (30, 1, 1))
    names = ["l_hip", "r_hip", "l_knee", "r_knee", "l_paw", "r_paw"]
    legs = MarkerSet(names)

    legs.add_sequence(names[::-1], np.hstack([hips, hips + 200 * down, hips + 400 * down])[:, ::-1])
    return legs


def test_infer_skeleton_connects_markers_of_same_leg(legs):
    assert legs.infer_skeleton(None) == [(0, 1), (0, 2), (1, 3), (2, 4), (3, 5)]


def test_infer_skeleton_skips_configured_edges_with_unknown_names(legs):
    assert legs.infer_skeleton([("L_hip", "l_paw"), ("l_hip", "tail")]) == [(0, 4)]


def test_infer_flip_pairs_respects_empty_configuration(legs):
    assert legs.infer_flip_pairs([]) == []

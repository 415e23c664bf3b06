import numpy as np
import pytest

from rewild.simulator.anatomy import build_anatomy
from rewild.simulator.gait import compute_joint_positions, sample_gait


@pytest.mark.parametrize("seed", range(4))
def test_compute_joint_positions_keeps_paw_stationary_in_stance(seed):
    rng = np.random.default_rng(seed)
    anatomy, gait = build_anatomy(rng, upright_ears=False), sample_gait(rng)

    poses = [compute_joint_positions(anatomy, gait, time_s) for time_s in np.arange(0, 2, 0.01)]

    paw_positions = np.array([joints["l_fore_paw"] for joints in poses])
    is_stance = np.isclose(paw_positions[:, 2], paw_positions[:, 2].min())
    assert 0.35 < is_stance.mean() < 0.75
    assert np.abs(np.diff(paw_positions, axis=0)[is_stance[:-1] & is_stance[1:]]).max() < 1e-9

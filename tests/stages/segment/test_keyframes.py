from itertools import pairwise

import numpy as np

from rewild.stages.segment.keyframes import select_keyframes


def select_gait_keyframes(leg_speed_px, frames=None):
    frames = np.arange(30) if frames is None else np.array(frames)
    keypoints_px = np.tile(
        [[0.0, 0], [300, 0], [150, 0], [0, 100], [300, 100], [100, 200], [110, 200]],
        (len(frames), 1, 1),
    )
    keypoints_px[..., 0] += 25 * frames[:, None]
    keypoints_px[:, -2:, 0] += leg_speed_px * np.abs(frames[:, None] % 8 - 4)
    return select_keyframes(keypoints_px, frames, frames / 30, max_pose_change=0.1)


def test_select_keyframes_density_follows_limb_speed():
    assert select_gait_keyframes(0) == [0, 8, 16, 24, 29]
    assert max(b - a for a, b in pairwise(select_gait_keyframes(10))) == 3
    assert select_gait_keyframes(45) == list(range(30))


def test_select_keyframes_brackets_excluded_frames():
    assert select_gait_keyframes(0, [0, 1, 2, 4, 5, 6]) == [0, 2, 3, 5]
    assert select_gait_keyframes(0, [7]) == [0]

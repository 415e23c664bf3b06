"""A dog's joint positions over time, in a walk or a trot."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rewild.simulator.anatomy import SIDES, Anatomy, is_head_joint
from rewild.utils.arrays import FloatArray

_FORELIMB_JOINTS = ("shoulder", "elbow", "carpus", "fore_paw", "fore_toe")
_HINDLIMB_JOINTS = ("hip", "stifle", "hock", "hind_paw", "hind_toe")


@dataclass(frozen=True)
class Gait:
    strides_per_s: float
    stride: float  # length in withers heights
    stance: float  # duty factor: the fraction of a stride with the paw on the floor
    fore_lag: float  # delay from the hind to the ipsilateral fore footfall, in strides
    phase: float
    wags_per_s: float


def sample_gait(rng: Generator) -> Gait:
    is_trot = rng.random() < 0.4
    return Gait(
        strides_per_s=(1.9 if is_trot else 1.35) * rng.uniform(0.9, 1.1),
        stride=(1.25 if is_trot else 0.95) * rng.uniform(0.92, 1.08),
        stance=0.44 if is_trot else 0.62,
        fore_lag=0.5 if is_trot else 0.2,
        phase=rng.random(),
        wags_per_s=rng.uniform(0.8, 1.6),
    )


def compute_joint_positions(anatomy: Anatomy, gait: Gait, time_s: float) -> dict[str, FloatArray]:
    """Return each joint's (3,) position in withers heights. At time 0 the dog is at the origin."""
    cycle = gait.phase + gait.strides_per_s * time_s
    bounce_rad = 4 * np.pi * cycle
    body_offset = np.array([0, 0.008 * np.sin(bounce_rad / 2), -0.03 + 0.009 * np.sin(bounce_rad)])
    joints = {name: rest + body_offset for name, rest in anatomy.joints.items()}
    for name in filter(is_head_joint, joints):
        joints[name] += [0, 0.02 * np.sin(1.7 * time_s), 0.016 * np.sin(bounce_rad - 1.2)]
    for index in range(1, 5):
        wag_rad = 2 * np.pi * gait.wags_per_s * time_s - 0.6 * index
        joints[f"tail{index}"] += (
            np.array([0, 0.035 * np.sin(wag_rad), 0.008 * np.sin(bounce_rad - index)]) * index
        )
    for side, lag in zip(SIDES, (0, 0.5), strict=True):
        for leg, delay in ((_HINDLIMB_JOINTS, lag), (_FORELIMB_JOINTS, lag + gait.fore_lag)):
            names = [side + name for name in leg]
            rest = [anatomy.joints[name] for name in names]
            positions = _solve_leg_pose(
                rest, body_offset, gait, (cycle - delay) % 1, is_forelimb=leg is _FORELIMB_JOINTS
            )
            joints.update(zip(names, positions, strict=True))
    travel = np.array([gait.stride * gait.strides_per_s * time_s, 0, 0])
    return {name: joint + travel for name, joint in joints.items()}


def _solve_leg_pose(
    rest: list[FloatArray], body_offset: FloatArray, gait: Gait, phase: float, is_forelimb: bool
) -> list[FloatArray]:
    """Return the leg's joints at the stride's `phase`, by two-link inverse kinematics."""
    top, knee, ankle, paw, toe = rest
    swing_phase = max(phase - gait.stance, 0) / (1 - gait.stance)
    # In stance the paw moves back exactly as fast as the trunk moves forward, so it never slides.
    forward_offset = gait.stride * (
        gait.stance / 2 - phase + swing_phase * swing_phase * (3 - 2 * swing_phase)
    )
    lift = np.sin(np.pi * swing_phase) ** 1.5
    posed_paw = paw + np.array([forward_offset + (0.03 if is_forelimb else 0.06), 0, 0.085 * lift])
    flexion_rad = (1.15 if is_forelimb else 0.35) * lift * (1.3 - swing_phase)
    posed_ankle = posed_paw + _rotate_about_y(ankle - paw, flexion_rad - 1.3 * forward_offset)
    posed_top = top + body_offset + [(0.2 if is_forelimb else 0.08) * forward_offset, 0, 0]
    upper_length, lower_length = np.linalg.norm(knee - top), np.linalg.norm(ankle - knee)
    top_to_ankle = posed_ankle - posed_top
    span = np.linalg.norm(top_to_ankle)
    bend_rad = np.arccos(
        np.clip(
            (upper_length**2 + span**2 - lower_length**2) / (2 * upper_length * span), -1, 0.998
        )
    )
    posed_knee = posed_top + _rotate_about_y(
        top_to_ankle / span * upper_length, bend_rad if is_forelimb else -bend_rad
    )
    return [
        posed_top,
        posed_knee,
        posed_ankle,
        posed_paw,
        posed_paw + _rotate_about_y(toe - paw, 1.2 * flexion_rad),
    ]


def _rotate_about_y(vector: FloatArray, angle_rad: float) -> FloatArray:
    """A positive `angle_rad` tilts +z toward +x."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ vector

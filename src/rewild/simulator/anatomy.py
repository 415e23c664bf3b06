"""A dog's rest pose, in units of its withers height: x forward, y to its left, z up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rewild.utils.arrays import FloatArray

SIDES = {"l_": 1, "r_": -1}


class Bone(NamedTuple):
    """A tapered capsule between two joints."""

    start: str
    end: str
    start_radius: float
    end_radius: float
    part: str
    width: float = 1.0  # lateral scale, as a fraction of the radius


class MarkerSite(NamedTuple):
    """The point where a ray from `joint` along `direction` intersects the skin."""

    joint: str
    direction: tuple[float, float, float]


_SPINE_JOINTS = {
    "pelvis": (-0.42, 0, 0.79),
    "loin": (-0.17, 0, 0.785),
    "ribs": (0.12, 0, 0.725),
    "chest": (0.33, 0, 0.73),
    "nape": (0.36, 0, 0.81),
    "skull": (0.66, 0, 1.06),
    "stop": (0.75, 0, 1.035),
    "nose": (0.905, 0, 1.005),
    "jowl": (0.70, 0, 0.99),
    "chin": (0.875, 0, 0.95),
}
_LEFT_JOINTS = {
    "scapula": (0.29, 0.07, 0.86),
    "shoulder": (0.385, 0.105, 0.69),
    "elbow": (0.29, 0.125, 0.49),
    "carpus": (0.32, 0.11, 0.17),
    "fore_paw": (0.335, 0.11, 0.045),
    "fore_toe": (0.39, 0.11, 0.036),
    "hip": (-0.45, 0.075, 0.75),
    "stifle": (-0.35, 0.125, 0.48),
    "hock": (-0.56, 0.115, 0.25),
    "hind_paw": (-0.54, 0.115, 0.045),
    "hind_toe": (-0.485, 0.115, 0.036),
    "ear": (0.635, 0.085, 1.125),
}
_SPINE_BONES = [
    Bone("pelvis", "loin", 0.135, 0.145, "trunk", 0.92),
    Bone("loin", "ribs", 0.145, 0.215, "trunk", 0.8),
    Bone("ribs", "chest", 0.215, 0.19, "trunk", 0.76),
    Bone("nape", "skull", 0.145, 0.095, "neck", 0.9),
    Bone("skull", "stop", 0.115, 0.078, "head"),
    Bone("stop", "nose", 0.062, 0.042, "muzzle"),
    Bone("jowl", "chin", 0.055, 0.022, "muzzle"),
    *(
        Bone(
            f"tail{index}", f"tail{index + 1}", 0.04 - 0.007 * index, 0.033 - 0.007 * index, "tail"
        )
        for index in range(4)
    ),
]
_LIMB_BONES = [
    Bone("scapula", "shoulder", 0.085, 0.095, "thigh", 0.7),
    Bone("shoulder", "elbow", 0.095, 0.06, "thigh", 0.72),
    Bone("elbow", "carpus", 0.056, 0.034, "leg", 0.9),
    Bone("carpus", "fore_paw", 0.035, 0.033, "foot"),
    Bone("fore_paw", "fore_toe", 0.04, 0.034, "foot", 1.15),
    Bone("hip", "stifle", 0.145, 0.072, "thigh", 0.62),
    Bone("stifle", "hock", 0.07, 0.034, "leg", 0.8),
    Bone("hock", "hind_paw", 0.036, 0.031, "foot"),
    Bone("hind_paw", "hind_toe", 0.039, 0.034, "foot", 1.15),
]
_SPINE_SITES = {
    "poll": MarkerSite("skull", (-0.3, 0, 1)),
    "withers": MarkerSite("chest", (-0.3, 0, 1)),
    "sacrum": MarkerSite("pelvis", (0, 0, 1)),
}
_LEFT_SITES = {
    "prox_scap": MarkerSite("scapula", (0, 1, 0.7)),
    "caud_scap": MarkerSite("scapula", (-1.2, 1, -0.3)),
    "acro": MarkerSite("shoulder", (-0.5, 1, 1.1)),
    "shdr": MarkerSite("shoulder", (0.4, 1, -0.1)),
    "elb": MarkerSite("elbow", (0, 1, 0)),
    "dist_rad": MarkerSite("carpus", (0, 1, 0.4)),
    "meta_carp": MarkerSite("fore_paw", (0, 1, 0.3)),
    "iliac": MarkerSite("pelvis", (0.7, 0.8, 0.8)),
    "grt_trc": MarkerSite("hip", (0, 1, 0)),
    "isch_tub": MarkerSite("hip", (-1.5, 0.5, 0.4)),
    "stifle": MarkerSite("stifle", (0.1, 1, 0)),
    "hock": MarkerSite("hock", (0, 1, 0)),
    "meta_tars": MarkerSite("hind_paw", (0, 1, 0.3)),
}
MARKER_SITES = _SPINE_SITES | {
    side + name: MarkerSite(side + joint if joint in _LEFT_JOINTS else joint, (x, y * sign, z))
    for side, sign in SIDES.items()
    for name, (joint, (x, y, z)) in _LEFT_SITES.items()
}


@dataclass(frozen=True)
class Anatomy:
    joints: dict[str, FloatArray]
    bones: list[Bone]
    height_mm: float


def build_anatomy(rng: Generator, upright_ears: bool) -> Anatomy:
    """Sample a dog's height, body length, girth, head height and tail shape."""
    length_scale, radius_scale = rng.uniform(0.92, 1.1), rng.uniform(0.9, 1.1)
    head_offset = rng.uniform(-0.1, 0.06)
    left_joints = _LEFT_JOINTS | {
        "ear_tip": (0.62, 0.12, 1.28) if upright_ears else (0.645, 0.15, 1.0)
    }
    joints = {name: np.array(position, float) for name, position in _SPINE_JOINTS.items()} | {
        side + name: np.multiply(position, [1, sign, 1.0])
        for side, sign in SIDES.items()
        for name, position in left_joints.items()
    }
    tail_angle, tail_curl = rng.uniform(-0.7, 0.4), rng.uniform(0.1, 0.4)
    joints["tail0"] = np.array([-0.52, 0, 0.86])
    for index in range(4):
        angle = tail_angle + index * tail_curl
        direction = np.array([-np.cos(angle), 0, np.sin(angle)])
        joints[f"tail{index + 1}"] = joints[f"tail{index}"] + 0.115 * direction
    for name, joint in joints.items():
        joint[2] += head_offset * is_head_joint(name)
        joint[0] += (length_scale - 1) * np.clip(joint[0], -0.35, 0.25)
    ear = Bone("ear", "ear_tip", *((0.052, 0.008) if upright_ears else (0.04, 0.052)), "ear", 0.4)
    bones = _SPINE_BONES + [
        bone._replace(start=side + bone.start, end=side + bone.end)
        for side in SIDES
        for bone in [*_LIMB_BONES, ear]
    ]
    bones = [
        bone._replace(
            start_radius=bone.start_radius * radius_scale, end_radius=bone.end_radius * radius_scale
        )
        for bone in bones
    ]
    return Anatomy(joints, bones, height_mm=rng.uniform(470, 660))


def is_head_joint(joint: str) -> bool:
    return joint in ("skull", "stop", "nose", "jowl", "chin") or "ear" in joint

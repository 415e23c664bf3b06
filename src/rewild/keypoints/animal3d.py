"""Animal3D's 26 keypoints, and the 3DDogs marker that lies nearest to some of them."""

from itertools import pairwise


def _name_both_sides(part: str) -> tuple[str, str]:
    return f"left_{part}", f"right_{part}"


KEYPOINT_NAMES = (
    *_name_both_sides("eye"),
    "chin",
    *_name_both_sides("front_paw"),
    *_name_both_sides("hind_paw"),
    "tail_base",
    *_name_both_sides("upper_foreleg"),
    *_name_both_sides("thigh"),
    *_name_both_sides("shoulder"),
    *_name_both_sides("front_knee"),
    *_name_both_sides("hind_knee"),
    "neck",
    "tail_tip",
    *_name_both_sides("ear"),
    *_name_both_sides("mouth_corner"),
    "nose",
    "mid_tail",
)
_KINEMATIC_CHAINS = (
    (2, 24, 18, 7, 25, 19),
    *((18, 12 + side, 8 + side, 14 + side, 3 + side) for side in (0, 1)),
    *((7, 10 + side, 16 + side, 5 + side) for side in (0, 1)),
    *((22 + side, 24, side, 20 + side) for side in (0, 1)),
)
SKELETON = [edge for chain in _KINEMATIC_CHAINS for edge in pairwise(chain)]
_LIMB_MARKERS = {
    "shoulder": "shdr",
    "upper_foreleg": "elb",
    "front_knee": "dist_rad",
    "front_paw": "meta_carp",
    "thigh": "stifle",
    "hind_knee": "hock",
    "hind_paw": "meta_tars",
}
KEYPOINT_TO_DOG_MARKER = {"neck": "withers", "tail_base": "sacrum"} | {
    f"{side}_{part}": f"{side[0]}_{marker}"
    for part, marker in _LIMB_MARKERS.items()
    for side in ("left", "right")
}

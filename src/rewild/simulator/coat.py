"""The color, length and direction of each hair."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rewild.imaging.color import blend_colors, make_bgr
from rewild.simulator.anatomy import SIDES, Anatomy, Bone
from rewild.simulator.skin import Skin, normalize_vectors
from rewild.utils.arrays import FloatArray


class BreedAppearance(NamedTuple):
    """BGR colors of the coat's regions. Sizes are in withers heights."""

    body: FloatArray
    back: FloatArray
    underside: FloatArray
    patches: FloatArray | None
    patch_size: float
    hair_length: float
    upright_ears: bool


_WHITE, _BLACK = make_bgr(236, 232, 224), make_bgr(40, 36, 36)
BREED_APPEARANCES = {
    "golden": BreedAppearance(
        make_bgr(214, 160, 92),
        make_bgr(186, 124, 62),
        make_bgr(236, 204, 150),
        None,
        0,
        0.06,
        False,
    ),
    "tricolour": BreedAppearance(make_bgr(184, 116, 56), _BLACK, _WHITE, _WHITE, 0.7, 0.028, False),
    "spotted": BreedAppearance(_WHITE, _WHITE, _WHITE, _BLACK, 0.09, 0.02, False),
    "shepherd": BreedAppearance(
        make_bgr(172, 116, 60), _BLACK, make_bgr(204, 164, 110), None, 0, 0.05, True
    ),
    "chocolate": BreedAppearance(
        make_bgr(112, 70, 48), make_bgr(90, 55, 40), make_bgr(128, 84, 58), None, 0, 0.026, False
    ),
    "husky": BreedAppearance(
        make_bgr(150, 148, 146), make_bgr(72, 72, 78), _WHITE, None, 0, 0.052, True
    ),
}
_HAIR_LENGTH_SCALES = {
    "muzzle": 0.15,
    "head": 0.35,
    "ear": 0.5,
    "foot": 0.2,
    "leg": 0.45,
    "tail": 1.7,
}


@dataclass(frozen=True)
class Coat:
    colors: FloatArray  # (skin points, 3), BGR
    hairs: FloatArray  # (skin points, 3), vectors from root to tip


def generate_coat(anatomy: Anatomy, skin: Skin, breed: BreedAppearance, rng: Generator) -> Coat:
    points, normals = skin.points, skin.normals

    def sum_part_weights(*parts: str) -> FloatArray:
        return skin.weights @ np.array([bone.part in parts for bone in anatomy.bones], np.float32)

    def sample_noise(wavelength: float, stretch: float = 1) -> FloatArray:
        wave_vectors = rng.normal(0, 4 / wavelength, (3, 24)) * [[1 / stretch], [1], [1]]
        phases = (points @ wave_vectors + rng.uniform(0, 7, 24)).astype(np.float32)
        return np.sin(phases).sum(axis=1) / np.sqrt(12)

    edge_noise = 0.25 * sample_noise(0.3) + rng.normal(0, 0.18, len(points))
    back_weight = sum_part_weights("trunk", "thigh", "tail") * (
        5 * (points[:, 2] - 0.66) + 0.5 * normals[:, 2]
    )
    colors = blend_colors(
        breed.body, breed.back, back_weight + 0.7 * sum_part_weights("ear") + edge_noise - 0.1
    )
    underside_weight = (
        1.2 * sum_part_weights("foot", "muzzle")
        + 0.4 * sum_part_weights("leg")
        - 1.1 * normals[:, 2]
    )
    colors = blend_colors(colors, breed.underside, underside_weight + edge_noise - 0.2)
    if breed.patches is not None:
        colors = blend_colors(
            colors, breed.patches, 5 * (sample_noise(breed.patch_size) + 0.4 * edge_noise - 0.75)
        )
    tuft_noise = sample_noise(0.035, stretch=3)
    colors *= (
        1 + 0.045 * tuft_noise + 0.03 * sample_noise(0.2) + rng.normal(0, 0.06, len(points))
    )[:, None]
    colors *= rng.uniform(0.92, 1.06, 3) ** 0.5 * rng.uniform(0.9, 1.05)

    face_mask = _compute_face_mask(anatomy, points)
    lengths = skin.weights @ [_HAIR_LENGTH_SCALES.get(bone.part, 1) for bone in anatomy.bones]
    lengths *= breed.hair_length * rng.uniform(0.5, 1.3, len(points)) * (1 + 0.15 * tuft_noise)
    directions = skin.weights @ np.array(
        [_compute_hair_direction(anatomy, bone) for bone in anatomy.bones]
    )
    directions += 0.16 * np.column_stack(
        [sample_noise(0.08), sample_noise(0.08), sample_noise(0.08)]
    )
    directions -= normals * np.einsum("ij,ij->i", directions, normals)[:, None]
    hairs = normalize_vectors(
        normalize_vectors(directions) + 0.38 * normals + rng.normal(0, 0.1, points.shape)
    )
    return Coat(
        colors=blend_colors(colors, make_bgr(22, 18, 18), face_mask).astype(np.float32),
        hairs=(hairs * (lengths * (face_mask < 0.1))[:, None]).astype(np.float32),
    )


def _compute_hair_direction(anatomy: Anatomy, bone: Bone) -> FloatArray:
    """Hair runs back and down on the body, and distally on limbs and tail."""
    if bone.part in ("trunk", "neck", "head", "muzzle"):
        return np.array([-1, 0, -0.5])
    bone_direction = normalize_vectors(anatomy.joints[bone.end] - anatomy.joints[bone.start])
    return bone_direction + np.array([-0.4, 0, -0.5])


def _compute_face_mask(anatomy: Anatomy, points: FloatArray) -> FloatArray:
    """Return a weight per point: 1 on the nose and the eyes, 0 elsewhere."""
    spheres = [(anatomy.joints["nose"] + [0.035, 0, 0.018], 0.036)]
    for sign in SIDES.values():
        near_eye = anatomy.joints["stop"] + [0.02, 0.075 * sign, 0.06]
        spheres.append((points[np.linalg.norm(points - near_eye, axis=1).argmin()], 0.019))
    depths = [
        (radius - np.linalg.norm(points - center, axis=1)) / 0.005 for center, radius in spheres
    ]
    return np.clip(np.max(depths, axis=0), 0, 1)

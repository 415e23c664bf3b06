"""Samples of a dog's skin with their skinning weights, from a signed distance field."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rewild.simulator.anatomy import MARKER_SITES, Anatomy, Bone
from rewild.utils.arrays import FloatArray

_GOLDEN_ANGLE_RAD = 2.39996
_SMOOTH_UNION_WIDTH = 0.014  # of the blend between capsules, in withers heights


@dataclass(frozen=True)
class Skin:
    points: FloatArray
    normals: FloatArray
    weights: FloatArray  # points x bones, summing to one


def normalize_vectors(vectors: FloatArray) -> FloatArray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-9)


def sample_skin(anatomy: Anatomy, rng: Generator, spacing: float) -> Skin:
    """Sample the whole surface in the rest pose, at about `spacing` withers heights."""
    points = np.concatenate(
        [_sample_bone_surface(anatomy, bone, rng, spacing) for bone in anatomy.bones]
    )
    points = points[_compute_bone_distances(anatomy, points)[0].min(axis=0) > -0.006]
    for _ in range(2):
        signed_distances, normals, weights = _evaluate_distance_field(anatomy, points)
        points = points - signed_distances[:, None] * normals
    return Skin(points, normals, weights)


def locate_marker_sites(anatomy: Anatomy) -> Skin:
    points = np.array([anatomy.joints[site.joint] for site in MARKER_SITES.values()])
    directions = normalize_vectors(
        np.array([site.direction for site in MARKER_SITES.values()], float)
    )
    for _ in range(30):
        signed_distances, normals, weights = _evaluate_distance_field(anatomy, points)
        points = points - 0.7 * signed_distances[:, None] * directions
    return Skin(points, normals, weights)


def compute_bone_transforms(anatomy: Anatomy, joints: dict[str, FloatArray]) -> FloatArray:
    """Return the (bones, 3, 4) affine transforms from the rest pose to `joints`."""
    ends = [(bone.start, bone.end) for bone in anatomy.bones]
    rest, posed = (
        np.array([[positions[start], positions[end]] for start, end in ends])
        for positions in (anatomy.joints, joints)
    )
    rest_axes, posed_axes = (_build_bone_axes(pair[:, 1] - pair[:, 0]) for pair in (rest, posed))
    linear = posed_axes @ np.linalg.inv(rest_axes)
    return np.concatenate([linear, posed[:, 0, :, None] - linear @ rest[:, 0, :, None]], axis=2)


def _build_bone_axes(axis: FloatArray) -> FloatArray:
    perpendicular = normalize_vectors(np.cross(axis, [0, 1, 0]))
    return np.stack([axis, perpendicular, normalize_vectors(np.cross(axis, perpendicular))], axis=2)


def _sample_bone_surface(
    anatomy: Anatomy, bone: Bone, rng: Generator, spacing: float
) -> FloatArray:
    start, end = anatomy.joints[bone.start], anatomy.joints[bone.end]
    length, max_radius = np.linalg.norm(end - start), max(bone.start_radius, bone.end_radius)
    # On a capsule, equal axial intervals have equal areas, in the caps too.
    point_count = int(2 * np.pi * max_radius * (length + 2 * max_radius) / spacing**2)
    axial_positions = np.linspace(-max_radius, length + max_radius, point_count)
    axial_fraction = np.clip(axial_positions / length, 0, 1)
    cap_offset = (axial_positions - axial_fraction * length) / max_radius
    azimuth_rad = _GOLDEN_ANGLE_RAD * np.arange(point_count) + rng.uniform(0, 0.05, point_count)
    ring_radius = np.sqrt(np.maximum(1 - cap_offset**2, 0))
    unit_offsets = np.column_stack(
        [cap_offset, ring_radius * np.cos(azimuth_rad), ring_radius * np.sin(azimuth_rad)]
    )
    radius = bone.start_radius + axial_fraction * (bone.end_radius - bone.start_radius)
    axes = _build_bone_axes(normalize_vectors(end - start)[None])[0]
    offset = unit_offsets @ axes.T * radius[:, None] * [1, bone.width, 1]
    points = start + axial_fraction[:, None] * (end - start) + offset
    return points[rng.random(point_count) < radius / max_radius].astype(np.float32)


def _compute_bone_distances(anatomy: Anatomy, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the signed distance to each bone's capsule, (bones, points), and its gradient."""
    signed_distances, gradients = [], []
    for bone in anatomy.bones:
        start = anatomy.joints[bone.start].astype(np.float32)
        axis = anatomy.joints[bone.end].astype(np.float32) - start
        inverse_scale = np.array([1, 1 / bone.width, 1], np.float32)
        axial_fraction = np.clip((points - start) @ axis / (axis @ axis), 0, 1)
        offset = (points - start - axial_fraction[:, None] * axis) * inverse_scale
        distance = np.sqrt(np.einsum("ij,ij->i", offset, offset)) + 1e-9
        signed_distances.append(
            distance - bone.start_radius - axial_fraction * (bone.end_radius - bone.start_radius)
        )
        gradients.append(offset * inverse_scale / distance[:, None])
    return np.array(signed_distances), np.array(gradients)


def _evaluate_distance_field(
    anatomy: Anatomy, points: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the signed distance to the capsules' smooth union, its normal and bone weights."""
    signed_distances, gradients = _compute_bone_distances(anatomy, points)
    min_distances = signed_distances.min(axis=0)
    exponentials = np.exp(np.maximum((min_distances - signed_distances) / _SMOOTH_UNION_WIDTH, -20))
    weights = exponentials / exponentials.sum(axis=0)
    gradient = np.einsum("bn,bni->ni", weights, gradients)
    gradient_norm = np.maximum(np.linalg.norm(gradient, axis=1), 0.7)
    return (
        (min_distances - _SMOOTH_UNION_WIDTH * np.log(exponentials.sum(axis=0))) / gradient_norm,
        normalize_vectors(gradient),
        weights.T.copy(),
    )

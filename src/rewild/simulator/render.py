"""Rasterizes a posed dog's hairs, with and without its markers."""

from dataclasses import dataclass

import cv2
import numpy as np

from rewild.geometry.boxes import Box
from rewild.geometry.camera import Camera
from rewild.imaging.color import blend_colors, make_bgr
from rewild.markers.footprints import compute_marker_radius_px
from rewild.simulator.skin import normalize_vectors
from rewild.utils.arrays import BoolArray, FloatArray

MARKER_DIAMETER_MM = 14
ROOT_SPACING_PX = 1.7
_OVERSAMPLING = 2
_LIGHT_DIRECTION = normalize_vectors(np.array([0.3, -0.55, 0.8], np.float32))
_UNDERCOAT_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


@dataclass(frozen=True)
class Surface:
    """Points of the posed dog, in world mm."""

    points: FloatArray
    normals: FloatArray


@dataclass(frozen=True)
class DogRendering:
    """The dog inside `box`, as BGR premultiplied by alpha."""

    box: Box
    alpha: FloatArray
    unmarked: FloatArray
    marked_alpha: FloatArray
    marked: FloatArray
    is_visible: BoolArray  # per marker


def render_dog(
    camera: Camera, skin: Surface, hairs: FloatArray, colors: FloatArray, markers: Surface
) -> DogRendering | None:
    """Return None if the dog is out of view. `hairs` (world mm) and `colors` are per skin point."""
    camera_points = camera.to_camera_space(skin.points)
    is_front_facing = (
        np.einsum("ij,ij->i", skin.normals @ camera.rotation.T, normalize_vectors(camera_points))
        < 0.2
    )
    camera_points, hairs, normals = (
        camera_points[is_front_facing],
        hairs[is_front_facing] @ camera.rotation.T,
        skin.normals[is_front_facing],
    )
    roots = camera.project(skin.points[is_front_facing])
    if not camera.is_in_image(roots).any():
        return None
    tips = camera_points + hairs
    strands = camera.focal_px * (
        tips[:, :2] / tips[:, 2:] - camera_points[:, :2] / camera_points[:, 2:]
    )
    box = Box.from_points(roots).pad_by(np.abs(strands).max() + 12).clip_to_image(camera.size)
    canvas_size = (box.size[0] * _OVERSAMPLING, box.size[1] * _OVERSAMPLING)
    shaded_colors = colors[is_front_facing] * _compute_shading(normals)[:, None]
    image, depth = _draw_fur(
        canvas_size,
        box.to_crop_coordinates(roots, canvas_size),
        strands * _OVERSAMPLING,
        camera_points[:, 2],
        shaded_colors,
    )
    unmarked = cv2.resize(image, box.size, interpolation=cv2.INTER_AREA)
    is_visible = _draw_markers(image, depth, camera, box, markers)
    marked = cv2.resize(image, box.size, interpolation=cv2.INTER_AREA)
    return DogRendering(
        box, unmarked[..., 3], unmarked[..., :3], marked[..., 3], marked[..., :3], is_visible
    )


def render_floor_shadow(camera: Camera, points: FloatArray) -> FloatArray:
    """Return the fraction of light that `points` (world mm) block, (height, width)."""
    width, height = camera.size
    cell_px = max(width // 320, 1)
    points = points[:: max(len(points) // 6000, 1)]
    pixels = camera.project(points - points[:, 2:] * np.array([0.15, -0.3, 1]))
    x, y = (pixels[camera.is_in_image(pixels)] / cell_px).astype(int).T
    shadow = np.zeros((height // cell_px + 1, width // cell_px + 1), np.float32)
    shadow[y, x] = 0.42
    return cv2.resize(cv2.GaussianBlur(shadow, (0, 0), 2.5, sigmaY=1.3), camera.size)


def _compute_shading(normals: FloatArray) -> FloatArray:
    diffuse = np.maximum(normals @ _LIGHT_DIRECTION + 0.25, 0) / 1.25
    return (0.46 + 0.12 * normals[:, 2] + 0.55 * diffuse).astype(np.float32)


def _draw_fur(
    canvas_size: tuple[int, int],
    roots: FloatArray,
    strands: FloatArray,
    depth_mm: FloatArray,
    colors: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the BGRA image and the depth map in mm, from a z-buffer of depth ranks."""
    hair_count = len(roots)
    depths = np.concatenate([depth_mm + 12, depth_mm])  # the undercoat lies behind its hairs
    far_to_near = np.argsort(-depths)
    ranks = np.empty(2 * hair_count, np.float32)
    ranks[far_to_near] = np.arange(1, 2 * hair_count + 1)
    rank_buffer = np.zeros(canvas_size[::-1], np.float32)
    _splat_maximum(rank_buffer, roots, ranks[:hair_count])
    rank_buffer = cv2.morphologyEx(
        cv2.dilate(rank_buffer, _UNDERCOAT_KERNEL), cv2.MORPH_CLOSE, _UNDERCOAT_KERNEL
    )
    lengths = np.hypot(*strands.T) + 1e-6
    for distance_px in np.arange(0, lengths.max(), 1.2):
        hair_indices = np.flatnonzero(lengths > distance_px)
        pixels = roots[hair_indices] + strands[hair_indices] * (
            distance_px / lengths[hair_indices, None]
        )
        _splat_maximum(rank_buffer, pixels, ranks[hair_count + hair_indices])
    palette = np.zeros((2 * hair_count + 1, 4), np.float32)
    palette[1:, :3], palette[1:, 3] = np.concatenate([0.86 * colors, colors])[far_to_near], 1
    nearest_ranks = rank_buffer.astype(np.int32)
    return palette.take(nearest_ranks, axis=0), np.append(np.inf, depths[far_to_near]).take(
        nearest_ranks
    )


def _splat_maximum(rank_buffer: FloatArray, pixels: FloatArray, values: FloatArray) -> None:
    x, y = np.round(np.nan_to_num(pixels, nan=-1)).astype(np.int32).T
    is_inside = (x >= 0) & (x < rank_buffer.shape[1]) & (y >= 0) & (y < rank_buffer.shape[0])
    np.maximum.at(
        rank_buffer.reshape(-1), (y * rank_buffer.shape[1] + x)[is_inside], values[is_inside]
    )


def _draw_markers(
    image: FloatArray, depth: FloatArray, camera: Camera, box: Box, markers: Surface
) -> BoolArray:
    """Draw each marker and its dark base in place, with a depth test. Return their visibility."""
    canvas_size = (image.shape[1], image.shape[0])
    depths = camera.to_camera_space(markers.points)[:, 2]
    radii_px = _OVERSAMPLING * compute_marker_radius_px(
        depths, diameter_mm=MARKER_DIAMETER_MM, focal_px=camera.focal_px
    )
    centers_px = box.to_crop_coordinates(camera.project(markers.points), canvas_size)
    base_points = markers.points - markers.normals * MARKER_DIAMETER_MM / 2
    bases_px = box.to_crop_coordinates(camera.project(base_points), canvas_size)
    normals = markers.normals @ camera.rotation.T
    is_visible = np.zeros(len(centers_px), bool)
    for index in np.argsort(-depths):
        patch = (
            Box.from_points(centers_px[index : index + 1])
            .pad_by(3 * radii_px[index])
            .clip_to_image(canvas_size)
        )
        y, x = np.mgrid[patch.slices]
        is_unoccluded = depth[patch.slices] > depths[index] - 6
        grid = np.stack([x, y], axis=2)
        offset = (grid - bases_px[index]) / (1.55 * radii_px[index])
        tilt = offset @ normals[index, :2] / max(abs(normals[index, 2]), 0.25)
        is_base = is_unoccluded & ((offset**2).sum(axis=2) + tilt**2 < 1)
        image[patch.slices][is_base] = (34, 32, 32, 1)
        offset = (grid - centers_px[index]) / radii_px[index]
        is_marker = (offset**2).sum(axis=2) < 1
        highlight = 1 - 0.62 * np.linalg.norm(
            offset[is_marker & is_unoccluded] - [0.2, -0.35], axis=1
        )
        gray = blend_colors(make_bgr(120, 122, 126), make_bgr(252, 252, 255), highlight)
        image[patch.slices][is_marker & is_unoccluded] = np.column_stack([gray, np.ones(len(gray))])
        is_visible[index] = (is_marker & is_unoccluded).sum() > np.pi * radii_px[index] ** 2 / 2
    return is_visible

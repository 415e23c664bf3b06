"""The lab, in mm with z up, and the camera that faces its walkway."""

import cv2
import numpy as np
from numpy.random import Generator

from rewild.geometry.camera import Camera
from rewild.imaging.color import blend_colors, make_bgr
from rewild.imaging.textures import generate_fractal_noise, sample_texture
from rewild.simulator.skin import normalize_vectors
from rewild.utils.arrays import FloatArray, Size

_WALL_Y_MM = 1700
_MM_PER_TEXEL = 6
_TEXTURE_SIZE = (1400, 700)
_ACCENT_COLORS = (
    make_bgr(40, 92, 168),
    make_bgr(46, 140, 96),
    make_bgr(176, 58, 60),
    make_bgr(60, 132, 150),
)
_CHROMA_KEY_COLORS = (make_bgr(0, 177, 64), make_bgr(0, 71, 187), make_bgr(200, 24, 48))


def sample_camera(rng: Generator, size: Size) -> Camera:
    camera_center = np.array(
        [rng.uniform(-250, 250), -rng.uniform(2400, 2700), rng.uniform(750, 950)]
    )
    forward = normalize_vectors(np.array([0, 0, 400]) - camera_center)
    right = normalize_vectors(np.cross(forward, [0, 0, 1]))
    rotation = np.array([right, np.cross(forward, right), forward])
    width, height = size
    focal_px = 0.9 * width
    return Camera(
        name="side",
        size=size,
        matrix=np.array(
            [[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]]
        ),
        distortions=np.array([-0.11, 0.04, 0.0004, -0.0003]),
        rotation=rotation,
        translation_mm=-rotation @ camera_center,
    )


def render_lab(rng: Generator, camera: Camera, saturated: bool) -> FloatArray:
    """Return the empty lab, (height, width, 3) BGR. If `saturated`, in one chroma-key color."""
    rays = _compute_pixel_rays(camera)
    camera_center = -camera.rotation.T @ camera.translation_mm
    wall_distances = (_WALL_Y_MM - camera_center[1]) / rays[..., 1]
    wall = camera_center + wall_distances[..., None] * rays
    floor = camera_center + (camera_center[2] / np.maximum(-rays[..., 2], 1e-2))[..., None] * rays
    accent_color = _ACCENT_COLORS[rng.integers(len(_ACCENT_COLORS))]
    center_texel = _TEXTURE_SIZE[0] / 2
    wall_colors = sample_texture(
        _generate_wall_texture(rng, accent_color),
        wall[..., 0] / _MM_PER_TEXEL + center_texel,
        wall[..., 2] / _MM_PER_TEXEL,
    )
    floor_colors = sample_texture(
        _generate_floor_texture(rng, accent_color),
        floor[..., 0] / _MM_PER_TEXEL + center_texel,
        (_WALL_Y_MM - floor[..., 1]) / _MM_PER_TEXEL,
    )
    image = blend_colors(floor_colors, wall_colors, wall[..., 2] / 4 + 0.5)
    if saturated:
        key_color = _CHROMA_KEY_COLORS[rng.integers(len(_CHROMA_KEY_COLORS))]
        image = key_color * (0.8 + image.mean(axis=2, keepdims=True) / 800)
    return (image * (1.05 - 0.7 * rays[..., :1] ** 2)).astype(np.float32)


def _compute_pixel_rays(camera: Camera) -> FloatArray:
    """Return each pixel's unit ray in world space. Undistortion runs on a coarse grid."""
    width, height = camera.size
    columns, rows = width // 8, height // 8
    x, y = np.meshgrid(
        (np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows
    )
    pixels = np.stack([x, y], axis=2).reshape(-1, 1, 2) - 0.5
    normalized = cv2.undistortPoints(pixels, camera.matrix, camera.distortions).reshape(
        rows, columns, 2
    )
    camera_rays = np.dstack([cv2.resize(normalized, camera.size), np.ones((height, width))])
    return normalize_vectors(camera_rays @ camera.rotation)


def _generate_wall_texture(rng: Generator, accent_color: FloatArray) -> FloatArray:
    """Rows run upward from the floor."""
    wall = np.full((*_TEXTURE_SIZE[::-1], 3), make_bgr(212, 210, 200), np.float32)
    wall[:130] = accent_color
    wall[130:134] = make_bgr(150, 150, 146)
    wall[:, ::200] *= 0.8
    wall[:16] = make_bgr(58, 58, 62)
    door_x = int(rng.integers(260, 420))
    wall[:340, door_x : door_x + 150] = make_bgr(96, 98, 102)
    wall[:334, door_x + 6 : door_x + 144] = make_bgr(168, 132, 90)
    wall[165:170, door_x + 118 : door_x + 138] = make_bgr(200, 200, 204)
    checkerboard_x = int(rng.integers(820, 960))
    squares = (np.add.outer(np.arange(72) // 12, np.arange(96) // 12) % 2).astype(np.float32)
    wall[146:226, checkerboard_x - 4 : checkerboard_x + 100] = 240
    wall[150:222, checkerboard_x : checkerboard_x + 96] = 30 + 210 * squares[..., None]
    for tripod_x in (int(rng.integers(600, 740)), int(rng.integers(1090, 1150))):
        for leg_offset in (-38, 0, 38):
            cv2.line(wall, (tripod_x + leg_offset, 0), (tripod_x, 90), (34, 32, 32), 3)
        cv2.line(wall, (tripod_x, 90), (tripod_x, 190), (34, 32, 32), 3)
        cv2.rectangle(wall, (tripod_x - 12, 186), (tripod_x + 12, 210), (30, 28, 28), -1)
        cv2.circle(wall, (tripod_x, 198), 8, (60, 50, 220), 2)
    shading = 1 + 0.015 * generate_fractal_noise(rng, _TEXTURE_SIZE, 128)
    return cv2.GaussianBlur(wall, (0, 0), 0.7) * shading[..., None]


def _generate_floor_texture(rng: Generator, accent_color: FloatArray) -> FloatArray:
    """Rows run from the wall towards the camera."""
    floor = np.full((*_TEXTURE_SIZE[::-1], 3), make_bgr(158, 156, 150), np.float32)
    floor[::100] *= 0.75
    floor[:, ::100] *= 0.75
    walkway_y = _WALL_Y_MM // _MM_PER_TEXEL
    floor[walkway_y - 85 : walkway_y + 85] = make_bgr(226, 196, 60)
    floor[walkway_y - 79 : walkway_y + 79] = 0.55 * accent_color + 0.45 * make_bgr(84, 88, 92)
    for force_plate_x in (600, 705):
        cv2.rectangle(
            floor,
            (force_plate_x, walkway_y - 34),
            (force_plate_x + 98, walkway_y + 34),
            (150, 146, 142),
            1,
        )
    floor[:40] *= np.linspace(0.7, 1, 40, dtype=np.float32)[:, None, None]
    return (
        floor * (1 + 0.035 * generate_fractal_noise(rng, _TEXTURE_SIZE, 64, roughness=1))[..., None]
    )

"""Renders a background: a floor in perspective, below a landscape or a wall."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from rewild.imaging.color import blend_colors, make_bgr, to_uint8
from rewild.imaging.textures import generate_fractal_noise, sample_texture
from rewild.stages.background.level_camera import LevelCamera
from rewild.utils.arrays import FloatArray, Image, Size

_TEXTURE_SIZE = (768, 768)
_MAX_RENDER_SIDE_PX = 1920  # larger backgrounds are upscaled from this


class _FloorMaterial(NamedTuple):
    dark_color: FloatArray
    light_color: FloatArray
    noise_std: float  # relative to the color
    tile_size: Size | None = None  # in texels


_OUTDOOR_MATERIALS = {
    "grass": _FloorMaterial(make_bgr(70, 104, 42), make_bgr(136, 146, 72), 0.22),
    "sand": _FloorMaterial(make_bgr(190, 164, 122), make_bgr(218, 196, 158), 0.07),
    "earth": _FloorMaterial(make_bgr(104, 82, 60), make_bgr(146, 130, 96), 0.17),
    "snow": _FloorMaterial(make_bgr(204, 214, 230), make_bgr(240, 242, 246), 0.025),
    "gravel": _FloorMaterial(make_bgr(112, 106, 98), make_bgr(170, 160, 144), 0.3),
    "leaves": _FloorMaterial(make_bgr(92, 62, 34), make_bgr(176, 124, 58), 0.28),
    "asphalt": _FloorMaterial(make_bgr(66, 68, 72), make_bgr(96, 96, 98), 0.12),
    "pavement": _FloorMaterial(make_bgr(122, 120, 118), make_bgr(162, 156, 146), 0.08, (128, 64)),
}
_INDOOR_MATERIALS = {
    "boards": _FloorMaterial(make_bgr(132, 90, 54), make_bgr(184, 140, 94), 0.05, (384, 32)),
    "carpet": _FloorMaterial(make_bgr(96, 84, 92), make_bgr(122, 108, 110), 0.1),
    "tiles": _FloorMaterial(make_bgr(168, 156, 140), make_bgr(204, 196, 184), 0.025, (96, 96)),
}


def render_procedural_background(rng: Generator, output_camera: LevelCamera) -> Image:
    """Return a random indoor or outdoor scene in the size and perspective of `output_camera`."""
    camera = output_camera.scale_by(min(_MAX_RENDER_SIDE_PX / max(output_camera.size), 1))
    width, height = camera.size
    materials = _OUTDOOR_MATERIALS | _INDOOR_MATERIALS
    material_name = list(materials)[rng.integers(len(materials))]
    is_indoor = material_name in _INDOOR_MATERIALS
    wall_distance_mm = camera.max_subject_distance_mm + camera.height_mm * rng.uniform(1.5, 4)
    edge_row = camera.project_floor_distance(wall_distance_mm) if is_indoor else camera.horizon_row
    floor_top = int(np.clip(edge_row, 0, height - 2))

    image = np.empty((height, width, 3), np.float32)
    texture = _generate_floor_texture(rng, materials[material_name])
    image[floor_top:] = _render_floor(rng, texture, camera, slice(floor_top, height))
    if floor_top:
        # The backdrop is cropped, not squeezed, when few of its rows are in view.
        backdrop_size = width, max(floor_top, height // 3)
        render_backdrop = _render_wall if is_indoor else _render_landscape
        image[:floor_top] = render_backdrop(rng, backdrop_size)[-floor_top:]
    if floor_top and not is_indoor:
        floor_rows = np.arange(height - floor_top, dtype=np.float32)
        haze_weight = 0.6 * np.exp(-floor_rows * 30 / height)[:, None]
        haze_color = image[:floor_top][-3:].mean(axis=(0, 1))
        image[floor_top:] = blend_colors(image[floor_top:], haze_color, haze_weight)

    noise = generate_fractal_noise(rng, (width // 8, height // 8), width / 16, roughness=0.35)
    illumination = cv2.resize(1 + 0.05 * noise, (width, height))
    channel_gains = rng.uniform(0.9, 1.05) + rng.uniform(-0.05, 0.05) * make_bgr(1, 0, -1)
    image *= illumination[..., None] * channel_gains
    return cv2.resize(to_uint8(image), output_camera.size, interpolation=cv2.INTER_CUBIC)


def _generate_floor_texture(rng: Generator, material: _FloorMaterial) -> FloatArray:
    lightness = 0.5 + 0.28 * generate_fractal_noise(rng, _TEXTURE_SIZE, 128, roughness=0.75)
    shading = 1 + material.noise_std * generate_fractal_noise(rng, _TEXTURE_SIZE, 8, roughness=1.1)
    if material.tile_size:
        tile_width, tile_height = material.tile_size
        y, x = np.mgrid[: _TEXTURE_SIZE[1], : _TEXTURE_SIZE[0]]
        if tile_width != tile_height:  # boards and slabs lie in staggered rows
            x = x + rng.integers(tile_width, size=_TEXTURE_SIZE[1])[y // tile_height]
        tile_offsets = rng.normal(0, 0.2, (32, 32)).astype(np.float32)
        lightness = 0.25 + lightness / 2 + tile_offsets[y // tile_height, x // tile_width]
        shading[(x % tile_width < 2) | (y % tile_height < 2)] *= 0.62
    return blend_colors(material.dark_color, material.light_color, lightness) * shading[..., None]


def _render_floor(
    rng: Generator, texture: FloatArray, camera: LevelCamera, rows: slice
) -> FloatArray:
    # A texel is about one pixel wide at the subject's distance.
    subject_distance_mm = np.hypot(camera.max_subject_distance_mm, camera.height_mm)
    mm_per_texel = float(rng.uniform(1.1, 1.9) * subject_distance_mm) / 1100
    lateral, forward = (floor_mm / mm_per_texel for floor_mm in camera.unproject_to_floor(rows))
    rotation_rad = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(rotation_rad)), float(np.sin(rotation_rad))
    x, y = cos * lateral + sin * forward, cos * forward - sin * lateral
    # Low-frequency stains with another period hide the repetition of the texture.
    stain_texture = 1 + 0.06 * generate_fractal_noise(rng, (256, 256), 32, roughness=0.7)
    stains = cv2.remap(
        stain_texture, x / 17 + 90, y / 17 + 40, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    return sample_texture(texture, x, y) * stains[..., None]


def _render_landscape(rng: Generator, size: Size) -> FloatArray:
    width, height = size
    y = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    haze_color = make_bgr(208, 218, 228)
    image = blend_colors(make_bgr(96, 146, 212), haze_color, y**1.5 + float(rng.uniform(0, 0.4)))
    cloud_noise = cv2.resize(generate_fractal_noise(rng, (width // 3, height), 64), size)
    cloud_alpha = 0.55 * cloud_noise + float(rng.uniform(-0.4, 0.3))
    image = blend_colors(image, make_bgr(244, 244, 246), cloud_alpha)
    leaf_noise = generate_fractal_noise(rng, size, 32, roughness=0.9)
    foliage = blend_colors(make_bgr(30, 48, 28), make_bgr(96, 118, 58), 0.45 + 0.27 * leaf_noise)
    ridges = (0.45, 0.7, 0.002), (0.25, 0.4, 0.01), (0.14, 0.08, 0.03)  # far to near
    for elevation, distance, edge_noise_std in ridges:
        coarsest_px = width * distance / 3 + 64
        profile = generate_fractal_noise(rng, (width, 2), coarsest_px, roughness=0.5)[:1]
        below_ridge = y - 1 + elevation * (1 + 0.45 * profile) + edge_noise_std * leaf_noise
        ridge_colors = foliage + distance * (0.85 * haze_color - foliage)
        image = blend_colors(image, ridge_colors, below_ridge * height / 1.5)
    return image


def _render_wall(rng: Generator, size: Size) -> FloatArray:
    width, height = size
    color = (rng.uniform(150, 215) * rng.uniform(0.92, 1.06, 3)).astype(np.float32)
    wall = color * (1 + 0.015 * generate_fractal_noise(rng, size, 64, roughness=0.9))[..., None]
    border_px = height // 40 + 1
    for left in np.arange(rng.uniform(0, 0.15), 0.85, rng.uniform(0.25, 0.45)):
        window = wall[height // 8 : height * 5 // 8, int(left * width) : int((left + 0.15) * width)]
        window[:] = rng.uniform(50, 235)
        pane = window[border_px:-border_px, border_px:-border_px]
        if min(pane.shape[:2]) > 8:
            pane[:] = _render_landscape(rng, pane.shape[1::-1])
    wall[-height // 14 :] = rng.uniform(90, 230)  # the baseboard
    wall[-2:] *= 0.55
    return wall

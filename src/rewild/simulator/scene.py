"""A simulated trial, which can be rendered at any time."""

from dataclasses import dataclass

import cv2
import numpy as np

from rewild.imaging.color import to_uint8
from rewild.simulator.anatomy import MARKER_SITES, build_anatomy
from rewild.simulator.coat import BREED_APPEARANCES, generate_coat
from rewild.simulator.gait import compute_joint_positions, sample_gait
from rewild.simulator.handler import Handler
from rewild.simulator.lab import render_lab, sample_camera
from rewild.simulator.render import (
    MARKER_DIAMETER_MM,
    ROOT_SPACING_PX,
    Surface,
    render_dog,
    render_floor_shadow,
)
from rewild.simulator.sheet import get_breed
from rewild.simulator.skin import (
    Skin,
    compute_bone_transforms,
    locate_marker_sites,
    normalize_vectors,
    sample_skin,
)
from rewild.utils.arrays import BoolArray, FloatArray, Image, Size

_NOISE_STD = 1.5


@dataclass(frozen=True)
class RenderedFrame:
    marked: Image
    unmarked: Image
    matte: Image  # the unmarked dog's alpha, 0 to 255
    foreground: Image  # the unmarked dog over black
    is_visible: BoolArray  # per marker
    distractor_mask: BoolArray  # the visible pixels of the handler and the leash


class Scene:
    """The dog is in the center of the image at time zero. Odd seeds walk to the left."""

    marker_names = tuple(MARKER_SITES)

    def __init__(
        self, seed: int, size: Size, handler: bool = False, saturated: bool = False
    ) -> None:
        rng = np.random.default_rng(seed)
        breed = BREED_APPEARANCES[get_breed(seed)]
        self._anatomy = build_anatomy(rng, breed.upright_ears)
        self._gait = sample_gait(rng)
        heading_rad = np.pi * (seed % 2) + rng.uniform(-0.15, 0.15)
        self._to_world = self._anatomy.height_mm * cv2.Rodrigues(np.array([0, 0, heading_rad]))[0]
        self.camera = sample_camera(rng, size)
        self._background = render_lab(rng, self.camera, saturated)
        mm_per_px = np.linalg.norm(self.camera.translation_mm) / self.camera.focal_px
        spacing = float(ROOT_SPACING_PX * mm_per_px / self._anatomy.height_mm)
        self._skin = sample_skin(self._anatomy, rng, spacing)
        self._coat = generate_coat(self._anatomy, self._skin, breed, rng)
        self._sites = locate_marker_sites(self._anatomy)
        # A marker sits on top of the coat, which its base presses flat.
        self._marker_offset_mm = (
            MARKER_DIAMETER_MM / 2 + 0.15 * breed.hair_length * self._anatomy.height_mm
        )
        self._noise = _NOISE_STD * rng.standard_normal((2 * size[1], size[0], 1), np.float32)
        forward = np.array([np.cos(heading_rad), np.sin(heading_rad), 0])
        self._handler = Handler(rng, forward) if handler else None

    def compute_marker_positions(self, time_s: float) -> FloatArray:
        """Return the markers' centers, (markers, 3) in world mm."""
        return self._pose_markers(self._compute_world_transforms(time_s)).points

    def render_frame(self, time_s: float) -> RenderedFrame:
        bone_transforms = self._compute_world_transforms(time_s)
        skin, linear = _pose_skin(self._skin, bone_transforms)
        hairs = np.einsum("nij,nj->ni", linear, self._coat.hairs)
        dog_rendering = render_dog(
            self.camera, skin, hairs, self._coat.colors, self._pose_markers(bone_transforms)
        )
        height = self.camera.size[1]
        noise = self._noise[round(time_s * 7919) % height :][:height]
        background = (
            self._background * (1 - render_floor_shadow(self.camera, skin.points))[..., None]
        )
        distractor_mask = np.zeros(background.shape[:2], bool)
        if self._handler is not None:
            poll, withers = self._pose_markers(bone_transforms).points[:2]
            distractor_mask = self._handler.draw_onto(
                background, self.camera, (poll + withers) / 2 - [0, 0, 60]
            )
        background += noise
        marked = to_uint8(background)
        frame = RenderedFrame(
            marked=marked,
            unmarked=marked.copy(),
            matte=np.zeros(marked.shape[:2], np.uint8),
            foreground=np.zeros_like(marked),
            is_visible=np.zeros(len(MARKER_SITES), bool),
            distractor_mask=distractor_mask,
        )
        if dog_rendering is not None:
            region = dog_rendering.box.slices
            for image, colors, alpha in (
                (frame.marked, dog_rendering.marked, dog_rendering.marked_alpha[..., None]),
                (frame.unmarked, dog_rendering.unmarked, dog_rendering.alpha[..., None]),
            ):
                image[region] = to_uint8(
                    colors + alpha * noise[region] + (1 - alpha) * background[region]
                )
            frame.matte[region] = to_uint8(255 * dog_rendering.alpha)
            frame.foreground[region] = to_uint8(dog_rendering.unmarked)
            frame.distractor_mask[frame.matte > 0] = False
            frame.is_visible[:] = dog_rendering.is_visible
        return frame

    def _compute_world_transforms(self, time_s: float) -> FloatArray:
        joints = compute_joint_positions(self._anatomy, self._gait, time_s)
        return (self._to_world @ compute_bone_transforms(self._anatomy, joints)).astype(np.float32)

    def _pose_markers(self, bone_transforms: FloatArray) -> Surface:
        sites = _pose_skin(self._sites, bone_transforms)[0]
        return Surface(sites.points + self._marker_offset_mm * sites.normals, sites.normals)


def _pose_skin(skin: Skin, bone_transforms: FloatArray) -> tuple[Surface, FloatArray]:
    """Apply linear blend skinning. Also return each point's (3, 3) transform for directions."""
    blended = (skin.weights @ bone_transforms.reshape(-1, 12)).reshape(-1, 3, 4)
    linear = blended[..., :3]
    points = np.einsum("nij,nj->ni", linear, skin.points) + blended[..., 3]
    return Surface(points, normalize_vectors(np.einsum("nij,nj->ni", linear, skin.normals))), linear

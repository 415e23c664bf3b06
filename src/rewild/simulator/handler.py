"""The distractor: a person who walks on the dog's far side and holds its leash."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from rewild.geometry.camera import Camera
from rewild.imaging.color import make_bgr
from rewild.utils.arrays import BoolArray, FloatArray

_TROUSER_COLORS = (make_bgr(44, 54, 84), make_bgr(36, 36, 40), make_bgr(150, 128, 96))
_SHIRT_COLORS = (make_bgr(196, 200, 208), make_bgr(140, 40, 52), make_bgr(52, 96, 72))
_SKIN_COLOR, _SHOE_COLOR, _LEASH_COLOR = (
    make_bgr(206, 160, 132),
    make_bgr(60, 50, 44),
    make_bgr(30, 40, 110),
)
_LATERAL_OFFSET_MM, _STRIDE_MM = 480, 1150
_UP = np.array([0, 0, 1.0])


class Handler:
    def __init__(self, rng: Generator, forward: FloatArray) -> None:
        self._forward, self._forward_offset_mm = forward, rng.uniform(-250, 150)
        self._trouser_color, self._shirt_color = (
            _TROUSER_COLORS[rng.integers(3)],
            _SHIRT_COLORS[rng.integers(3)],
        )

    def draw_onto(self, image: FloatArray, camera: Camera, neck_mm: FloatArray) -> BoolArray:
        """Draw person and leash in place, and return their mask. `neck_mm` is in world space."""
        origin = (
            neck_mm * [1, 1, 0]
            + [0, _LATERAL_OFFSET_MM, 0]
            + self._forward_offset_mm * self._forward
        )
        mask = np.zeros(image.shape[:2], np.uint8)

        def to_world(forward_mm: float, lateral_mm: float, height_mm: float) -> FloatArray:
            return origin + forward_mm * self._forward + [0, lateral_mm, height_mm]

        def draw_segment(
            start: FloatArray, end: FloatArray, width_mm: float, color: FloatArray
        ) -> None:
            endpoints_px = camera.project([start, end])
            if np.isfinite(endpoints_px).all() and np.abs(endpoints_px).max() < 3 * max(
                camera.size
            ):
                width_px = width_mm * camera.focal_px / camera.to_camera_space(start)[2]
                start_px, end_px = np.round(16 * endpoints_px).astype(int).tolist()
                for brightness, width_fraction in (0.72, 1), (0.88, 0.75), (1, 0.4):
                    thickness = max(round(width_fraction * width_px), 1)
                    cv2.line(
                        image, start_px, end_px, (brightness * color).tolist(), thickness, shift=4
                    )
                cv2.line(mask, start_px, end_px, 1, max(round(width_px), 1), shift=4)

        for lateral_mm, phase_offset in (90, 0), (-90, np.pi):
            phase = phase_offset + 2 * np.pi * float(origin @ self._forward) / _STRIDE_MM
            step_mm, lift_mm = 260 * np.sin(phase), 60 * max(np.cos(phase), 0)
            knee, ankle = (
                to_world(0.55 * step_mm + lift_mm, lateral_mm, 490 + lift_mm / 2),
                to_world(step_mm, lateral_mm, 90 + lift_mm),
            )
            draw_segment(ankle - 50 * _UP, ankle - 55 * _UP + 160 * self._forward, 70, _SHOE_COLOR)
            draw_segment(knee, ankle, 110, self._trouser_color)
            draw_segment(to_world(0, lateral_mm, 900), knee, 155, self._trouser_color)
        draw_segment(to_world(0, 0, 980), to_world(20, 0, 1360), 270, self._shirt_color)
        draw_segment(to_world(35, 0, 1590), to_world(35, 0, 1630), 190, _SKIN_COLOR)
        elbow, hand = to_world(40, -220, 1120), to_world(230, -300, 930)
        draw_segment(to_world(20, -180, 1400), elbow, 95, self._shirt_color)
        draw_segment(elbow, hand, 70, _SKIN_COLOR)
        t = np.linspace(0, 1, 9)[:, None]
        leash_points = hand + t * (neck_mm - hand) - 260 * t * (1 - t) * _UP
        for start, end in pairwise(leash_points):
            draw_segment(start, end, 12, _LEASH_COLOR)
        return mask.view(bool)

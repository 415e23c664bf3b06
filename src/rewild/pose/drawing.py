"""Draws 2D and 3D poses."""

from collections.abc import Sequence

import cv2
import numpy as np

from rewild.imaging.drawing import draw_dots, draw_line, draw_text
from rewild.keypoints.palette import Color
from rewild.keypoints.schema import KeypointSchema
from rewild.pose.data.crop_transform import compute_rms_radius
from rewild.utils.arrays import FloatArray, Image

PANEL_SIZE = (300, 300)
_GROUND_TRUTH_COLOR = (185, 185, 185)
_VIEW_ROTATIONS = {
    "camera": (0, 0, 0),
    "oblique": (0.3, 0.9, 0),
    "end on": (0, 1.571, 0),
    "above": (1.571, 0, 0),
}


def draw_pose(
    image: Image, keypoints_px: FloatArray, schema: KeypointSchema, colors: Sequence[Color]
) -> None:
    """Draw in place. A bone has the color of its left or right end, if it has one."""
    width = max(round(max(image.shape) / 500), 2)
    for a, b in schema.skeleton:
        draw_line(
            image, keypoints_px[[a, b]], colors[a if schema.flip_indices[a] != a else b], width
        )
    for point, color in zip(keypoints_px, colors, strict=True):
        draw_dots(image, point[None], width + 0.5, color)


def render_3d_views(
    predicted: FloatArray, ground_truth: FloatArray, schema: KeypointSchema, colors: Sequence[Color]
) -> list[Image]:
    """Render the prediction over the gray ground truth, both (keypoints, 3), from four views."""
    center = np.nanmean(ground_truth, axis=0)
    scale = PANEL_SIZE[0] / (4.2 * compute_rms_radius(ground_truth) + 1e-9)
    panels = []
    for title, rotation_vector in _VIEW_ROTATIONS.items():
        panel = np.full((*PANEL_SIZE, 3), 255, np.uint8)
        projection = scale * cv2.Rodrigues(np.array(rotation_vector, float))[0][:2]
        for points, point_colors in (
            (ground_truth, [_GROUND_TRUTH_COLOR] * len(colors)),
            (predicted, colors),
        ):
            draw_pose(
                panel, (points - center) @ projection.T + PANEL_SIZE[0] / 2, schema, point_colors
            )
        draw_text(panel, title, (8, 20))
        panels.append(panel)
    return panels

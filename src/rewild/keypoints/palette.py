"""The papers' keypoint colors, in BGR order."""

from typing import NamedTuple

from rewild.keypoints.schema import KeypointSchema

Color = tuple[int, int, int]
_COCO_KEYPOINTS = {"nose"} | {
    f"{side}_{part}"
    for side in ("left", "right")
    for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
}


class Palette(NamedTuple):
    left: Color
    right: Color
    center: Color
    coco: Color | None = None


DOGS_PALETTE = Palette(left=(255, 80, 0), right=(30, 30, 235), center=(60, 200, 240))
SYNTHPOSE_PALETTE = Palette(
    left=(255, 255, 0), right=(180, 105, 255), center=(255, 0, 0), coco=(0, 0, 255)
)


def select_palette(in_3d: bool) -> Palette:
    """Return the palette of the paper that the 3D or 2D models come from."""
    return DOGS_PALETTE if in_3d else SYNTHPOSE_PALETTE


def get_keypoint_colors(schema: KeypointSchema, palette: Palette) -> list[Color]:
    colors = [palette.center] * len(schema.names)
    for left, right in schema.flip_pairs:
        colors[left], colors[right] = palette.left, palette.right
    return [
        palette.coco if palette.coco and name.casefold() in _COCO_KEYPOINTS else color
        for name, color in zip(schema.names, colors, strict=True)
    ]

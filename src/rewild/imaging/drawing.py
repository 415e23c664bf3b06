"""In-place drawing of dots, lines and text, with subpixel accuracy. NaN points are skipped."""

from collections.abc import Sequence

import cv2
import numpy as np

from rewild.utils.arrays import FloatArray, Image

_FRACTIONAL_BITS = 4


def draw_dots(
    image: Image, points: FloatArray, radius_px: float, color: Sequence[int], thickness: int = -1
) -> None:
    for point in _to_fixed_point(points):
        radius = round(radius_px * 2**_FRACTIONAL_BITS)
        cv2.circle(image, point, radius, color, thickness, cv2.LINE_AA, _FRACTIONAL_BITS)


def draw_line(image: Image, endpoints: FloatArray, color: Sequence[int], thickness: int) -> None:
    if len(finite_points := _to_fixed_point(endpoints)) == 2:
        cv2.line(
            image,
            finite_points[0],
            finite_points[1],
            color,
            thickness,
            cv2.LINE_AA,
            _FRACTIONAL_BITS,
        )


def draw_text(image: Image, text: str, corner: Sequence[int]) -> None:
    """Draw black text on a white rectangle, with its bottom left at `corner`."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    x, y = corner
    cv2.rectangle(image, (x - 1, y - height), (x + width, y + 2), (255, 255, 255), -1)
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


def _to_fixed_point(points: FloatArray) -> list[list[int]]:
    finite_points = points[np.isfinite(points).all(axis=1)].clip(-1e5, 1e5)
    return np.round(finite_points * 2**_FRACTIONAL_BITS).astype(int).tolist()

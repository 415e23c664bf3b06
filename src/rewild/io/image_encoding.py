"""How a dataset's images are encoded. The workflow imports this, so it must not load OpenCV."""

from dataclasses import dataclass
from typing import Literal

ImageFormat = Literal["jpg", "png"]


@dataclass(frozen=True)
class ImageEncoding:
    image_format: ImageFormat = "jpg"
    jpeg_quality: int = 95

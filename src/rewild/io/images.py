"""Reads and writes image files."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from rewild.errors import InputError
from rewild.io.atomic import write_atomically
from rewild.utils.arrays import Image
from rewild.utils.parallel import map_in_threads
from rewild.utils.progress import log_progress


def read_image(path: Path) -> Image:
    """Return a (height, width, 3) BGR image."""
    try:
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its path.") from error
    image = cv2.imdecode(content, cv2.IMREAD_COLOR) if len(content) else None
    if image is None:
        raise InputError(f"{path} cannot be read as an image. Replace or remove it.")
    return image


def write_image(path: Path, image: Image, jpeg_quality: int = 95) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(_encode_image(image, path.suffix, jpeg_quality))


def write_frames(
    directory: Path, names: list[str], images: Iterable[Image], jpeg_quality: int
) -> None:
    with write_atomically(directory) as temporary_path:
        temporary_path.mkdir()
        encoded = map_in_threads(
            lambda image: _encode_image(image, Path(names[0]).suffix, jpeg_quality), images
        )
        for name, content in zip(log_progress(names, len(names)), encoded, strict=True):
            (temporary_path / name).write_bytes(content)


def _encode_image(image: Image, suffix: str, jpeg_quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, image, options)[1].tobytes()

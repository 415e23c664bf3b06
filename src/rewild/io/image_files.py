"""Recognizes image files by name, without importing OpenCV."""

from pathlib import Path

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}


def is_image_file(name: str) -> bool:
    """Hidden files, such as macOS's `._`, are excluded."""
    return Path(name).suffix.lower() in _IMAGE_SUFFIXES and not name.startswith(".")

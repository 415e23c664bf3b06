"""Image directories that stand in for a video."""

import re
from pathlib import Path

import numpy as np

from rewild.errors import InputError
from rewild.io.image_files import is_image_file
from rewild.utils.arrays import FloatArray


def list_frame_files(directory: Path) -> list[Path]:
    """Return the image files in natural order: 2.png comes before 10.png."""
    try:
        paths = [path for path in directory.iterdir() if is_image_file(path.name)]
    except OSError as error:
        raise InputError(
            f"{directory} cannot be read: {error.strerror}. Check its path."
        ) from error
    if not paths:
        raise InputError(
            f"{directory} contains no images. Specify a video, or a directory of its frames."
        )
    return sorted(paths, key=lambda path: (_split_numeric_tokens(path), path.name))


def infer_frame_numbers(paths: list[Path]) -> FloatArray:
    """Return each image's time in frames. A gap in evenly numbered names is a dropped frame."""
    tokens = [_split_numeric_tokens(path) for path in paths]
    has_common_prefix = len(paths) > 2 and all(other[:-2] == tokens[0][:-2] for other in tokens)
    if has_common_prefix and len(tokens[0]) > 1:
        numbers = np.array(
            [float(int(name_tokens[-2]) - int(tokens[0][-2])) for name_tokens in tokens]
        )
        steps = np.diff(numbers)
        median_step = np.percentile(steps, 50, method="lower")
        if steps.min() > 0 and np.mean(np.abs(steps - median_step) <= 0.1 * median_step) >= 0.75:
            return np.append(0, np.maximum(np.round(steps / median_step), 1).cumsum())
    return np.arange(len(paths), dtype=float)


def _split_numeric_tokens(path: Path) -> list[str | int]:
    """Return alternating text and integer tokens."""
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]

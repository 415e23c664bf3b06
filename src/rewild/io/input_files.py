"""Resolves a path of the sample sheet, which may be a directory or one of a file pair."""

import re
from pathlib import Path

from rewild.io.image_files import is_image_file


def list_input_files(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.iterdir() if is_image_file(file.name))
    return [file for file in dict.fromkeys(get_easymocap_paths(path)) if file.exists()]


def get_easymocap_paths(path: Path) -> list[Path]:
    """Return the sibling paths `intri.yml` and `extri.yml`. `path` may be either."""
    pattern = r"(intri|extri)(?=.*\.ya?ml$)"
    return [path.with_name(re.sub(pattern, stem, path.name)) for stem in ("intri", "extri")]

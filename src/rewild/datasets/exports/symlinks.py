"""Exports link to a dataset's images instead of copying them."""

import os
from pathlib import Path


def create_relative_symlink(path: Path, target: Path) -> None:
    """The link is relative so that the results directory can be moved."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target.resolve(), path.parent.resolve()))

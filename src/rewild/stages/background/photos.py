"""The user's directory of background photos."""

from pathlib import Path

from rewild.errors import InputError
from rewild.io.image_files import is_image_file


def list_photos(directory: Path) -> list[str]:
    """Return the sorted relative paths of all images under `directory`, except hidden ones."""
    relative_paths = (
        path.relative_to(directory) for path in directory.rglob("*") if path.is_file()
    )
    names = sorted(
        path.as_posix()
        for path in relative_paths
        if is_image_file(path.name) and not any(part.startswith(".") for part in path.parts)
    )
    if not names:
        cause = (
            "holds no JPEG, PNG, WebP, BMP or TIFF file"
            if directory.is_dir()
            else "is not a directory"
        )
        raise InputError(
            f"background.photos: {directory} {cause}. Set it to a directory of photos, "
            "or remove the setting for procedural backgrounds."
        )
    return names

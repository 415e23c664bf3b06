"""Writes and removes the checksums that `models.manifest` verifies."""

from pathlib import Path

from rewild.io.atomic import write_json
from rewild.models.manifest import FileChecksum, get_checksums_path, list_files
from rewild.utils.hashing import compute_sha256


def write_checksums(model: Path, weights_directory: Path) -> None:
    """Record the size, mtime and SHA-256 of each file of a download or a conversion."""
    checksums = {
        str(file.relative_to(model)): FileChecksum(
            file.stat().st_size, file.stat().st_mtime_ns, compute_sha256(file)
        )
        for file in list_files(model)
    }
    write_json(get_checksums_path(model, weights_directory), checksums)


def remove_checksums(model: Path, weights_directory: Path) -> None:
    get_checksums_path(model, weights_directory).unlink(missing_ok=True)

"""Content hashes of files."""

import hashlib
from pathlib import Path


def compute_sha256(*paths: Path) -> str:
    """Return the SHA-256 of one file or, for several, of their concatenated digests."""
    hashes = []
    for path in paths:
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()

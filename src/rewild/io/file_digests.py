"""Content digests of user files, which identify a file after a copy, a link or a move."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from rewild.io.input_files import list_input_files

_BLOCK_SIZE = 16_384


def hash_samples(path: Path) -> str:
    """Hash the size and the first, middle and last block. An empty file gives ""."""
    with path.open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        offsets = (0, size // 2, max(size - _BLOCK_SIZE, 0))
        blocks = b"".join(os.pread(file.fileno(), _BLOCK_SIZE, offset) for offset in offsets)
    return hashlib.sha256(b"%d:%b" % (size, blocks)).hexdigest()[:24] if size else ""


class DigestCache:
    """Computes each digest once per version of a file. With `path`, it persists as JSON lines."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path

    def get_digest(self, compute: Callable[[Path], Any], path: Path) -> Any:
        """Return `compute(path)`, or None if `path` is unreadable, which its job reports."""
        try:
            status = path.stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return self.get_or_compute(f"{compute.__name__}{version}", lambda: compute(path))
        except OSError:
            return None

    def get_sampled_digest(self, path: Path) -> str:
        """Identify a video, an image directory or another large file. "" if it is unreadable."""
        try:
            files = list_input_files(path) if path.is_dir() else [path]
        except OSError:
            return ""
        samples = dict.fromkeys([*files[:1], *files[len(files) // 2 :][:1], *files[-1:]])
        return "".join(self.get_digest(hash_samples, file) or "" for file in samples)

    def get_or_compute(self, key: str, compute: Callable[[], Any]) -> Any:
        if key not in self._entries:
            self._entries[key] = compute()
            if self._path:
                with suppress(OSError):  # an entry that is not stored is computed again
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    with self._path.open("a") as file:
                        file.write("\n" + json.dumps({key: self._entries[key]}))
        return self._entries[key]

    @cached_property
    def _entries(self) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        if self._path and self._path.is_file():
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # an interrupted append
                    entries.update(json.loads(line))
        return entries

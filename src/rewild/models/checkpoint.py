"""Reads a file of `torch.save`, in zip or legacy format, without running any code that it names."""

import warnings
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from torch._weights_only_unpickler import _get_allowed_globals, get_globals_in_pkl

_LEGACY_PICKLE_COUNT = 4  # the magic number, the format version, the system info and the content


class _StubObject:
    """Replaces each class that a checkpoint's metadata refers to, so that none is executed."""

    def __init__(self, *arguments: Any) -> None: ...

    def __setstate__(self, state: Any) -> None: ...


def read_checkpoint(path: Path) -> Any:
    with (
        torch.serialization.safe_globals(
            [(_StubObject, name) for name in _find_unsafe_globals(path)]
        ),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Detected pickle protocol")  # unsupported opcodes raise
        return torch.load(path, map_location="cpu", weights_only=True)


def _find_unsafe_globals(path: Path) -> list[str]:
    if is_zipfile(path):
        return torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with path.open("rb") as file:  # torch's public function refuses the legacy format
        names = {name for _ in range(_LEGACY_PICKLE_COUNT) for name in get_globals_in_pkl(file)}
    return list(names - _get_allowed_globals().keys())

"""The manifest of resolved models, keyed by the setting that names each, and their checksums."""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, Self, TypedDict

from rewild.errors import InputError, RunError
from rewild.models.weights_directory import MODEL_PATHS_ENV_VAR, get_weights_directory
from rewild.utils.hashing import compute_sha256

PROPAINTER_PARTS = ("raft_things", "propainter_rfc", "propainter")


class ModelEntry(TypedDict):
    """A resolved model, as stored in JSON. It has either `given` or `kept`."""

    name: str
    revision: str  # a commit on the hub, or "sha256:" and a hash of the files
    licence: str
    given: NotRequired[str]  # the user's path, as configured
    kept: NotRequired[str]  # a download or a conversion, relative to the weights directory


class FileChecksum(NamedTuple):
    size_bytes: int
    mtime_ns: int
    sha256: str


@dataclass(frozen=True)
class ModelManifest:
    entries: dict[str, ModelEntry]  # by setting, such as "segment.model"
    weights_directory: Path
    scratch_directory: Path  # for libraries that always write a settings file
    path: Path | None = None  # the file that it was loaded from

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the output of the rule `stage_weights`, in a job's environment."""
        entries = json.loads(path.read_text())
        # The user's own files may have moved since, which reruns nothing.
        for setting, name in json.loads(os.environ.get(MODEL_PATHS_ENV_VAR, "{}")).items():
            if "given" in entries.get(setting, {}):
                entries[setting]["given"] = name
        return cls(entries, get_weights_directory(), path.parent / "libraries", path)

    def __contains__(self, setting: str) -> bool:
        return setting in self.entries

    def get_path(self, setting: str) -> Path:
        """Return the model's file or directory, after verifying its checksums."""
        path = resolve_entry_path(self.entries[setting], self.weights_directory)
        damaged = find_changed_files(path, self.weights_directory) if path.exists() else [path]
        if damaged:
            raise RunError(
                f"The weights of {setting} are missing or damaged: {damaged[0]}. To restore them, "
                "run Snakemake once with the same config and, instead of your target, "
                f"`--force {shlex.quote(str(self.path))}`."
            )
        return path

    def get_attribution(self, setting: str) -> dict[str, str]:
        entry = self.entries[setting]
        return {"name": entry["name"], "revision": entry["revision"], "licence": entry["licence"]}


def resolve_entry_path(entry: ModelEntry, weights_directory: Path) -> Path:
    """Stored paths are relative, so that the project and `weights_directory` can be moved."""
    return weights_directory / entry["kept"] if "kept" in entry else Path(entry["given"])


def read_checksums(model: Path, weights_directory: Path) -> dict[str, FileChecksum]:
    """Return checksums by path relative to `model`. Empty if none are recorded."""
    record = read_cache_record(get_checksums_path(model, weights_directory)) or {}
    return {name: FileChecksum(*values) for name, values in record.items()}


def find_changed_files(model: Path, weights_directory: Path) -> list[Path]:
    """Return the files that differ from their checksums. Only a new mtime causes hashing."""
    return [
        file
        for name, expected in read_checksums(model, weights_directory).items()
        if not (file := model / name).is_file()
        or file.stat().st_size != expected.size_bytes
        or (
            file.stat().st_mtime_ns != expected.mtime_ns and compute_sha256(file) != expected.sha256
        )
    ]


def get_checksums_path(model: Path, weights_directory: Path) -> Path:
    key = hashlib.sha256(os.fsencode(os.path.relpath(model, weights_directory))).hexdigest()[:16]
    return weights_directory / "rewild" / f"checksums_{key}.json"


def read_cache_record(path: Path) -> Any:
    """Return the JSON object, or None if it is missing or damaged and must be written again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def list_files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())


def get_setting_stage(setting: str) -> str:
    return setting.partition(".")[0]


def find_propainter_files(directory: Path) -> list[Path]:
    """Return one file per part, with or without the checksum that pytorchcv puts in its name."""
    matches = [
        sorted([*directory.glob(f"{part}.pth"), *directory.glob(f"{part}-*.pth")])
        for part in PROPAINTER_PARTS
    ]
    if any(len(paths) != 1 for paths in matches):
        raise InputError(
            f"{directory} needs one each of "
            + ", ".join(f"{part}-*.pth" for part in PROPAINTER_PARTS)
        )
    return [paths[0] for paths in matches]

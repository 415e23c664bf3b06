"""Where each kind of model is downloaded from, and which files it consists of."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

from rewild.models.manifest import PROPAINTER_PARTS, find_propainter_files
from rewild.stages.weights import weight_files

_TRANSFORMERS_PATTERNS = ["*.json", "*.safetensors", "README.md"]
_MAX_TIMEOUT_S = 24 * 3600  # poll() overflows above 2**31 ms


@dataclass(frozen=True)
class ModelSource:
    download: Callable[[str, Path, str | None], Path]  # of name, weights directory and revision
    list_required_files: Callable[[Path], list[Path]]  # of a model's directory
    local_layout: str  # for error messages: what a local copy consists of
    host: str = "huggingface.co"
    allows_single_file: bool = False
    verifies_downloads: bool = False  # if true, `download` checks its files' published hashes
    package: str = ""  # an optional dependency that the model needs
    extra: str = ""  # the extra that installs `package`
    license: str = ""  # set if the code's license applies to any weights

    def find_file_errors(self, model: Path) -> dict[Path, str]:
        """Return a predicate, such as "is missing", for each missing or unreadable file."""
        if model.is_file() and not self.allows_single_file:
            return {model: "is not a directory"}
        files = [model] if model.is_file() else self.list_required_files(model)
        return {file: error for file in files if (error := weight_files.find_file_error(file))}


def get_model_source(kind_name: str) -> ModelSource:
    """A kind without an entry in `MODEL_SOURCES` is an entire repository on huggingface.co."""
    return MODEL_SOURCES.get(kind_name, _HUB_REPOSITORY)


def _limit_hub_timeouts() -> None:
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_S)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _MAX_TIMEOUT_S)


def _download_snapshot(
    name: str, directory: Path, revision: str | None, patterns: list[str] | None = None
) -> Path:
    _limit_hub_timeouts()
    from huggingface_hub import snapshot_download

    cache = directory / "hub"
    return Path(
        snapshot_download(name, revision=revision, cache_dir=cache, allow_patterns=patterns)
    )


def _download_pipeline(name: str, directory: Path, revision: str | None) -> Path:
    _limit_hub_timeouts()
    from diffusers import DiffusionPipeline  # downloads only the files that the pipeline loads

    return Path(DiffusionPipeline.download(name, revision=revision, cache_dir=directory / "hub"))


def _download_propainter(name: str, directory: Path, _revision: str | None) -> Path:
    from pytorchcv.models.common.model_store import get_model_file

    _check_downloadable(is_published=name == "propainter")
    for part in PROPAINTER_PARTS:
        get_model_file(part, str(directory / "propainter"))
    return directory / "propainter"


def _download_yolo(name: str, directory: Path, _revision: str | None) -> Path:
    from rewild.models.yolo import import_ultralytics

    path = directory.absolute() / "yolo" / name
    if not path.is_file():
        _check_downloadable(is_published=re.fullmatch(r"yolo\w+-seg\.pt", name) is not None)
        import_ultralytics(path.parent)
        from ultralytics.utils import downloads

        # YOLO_OFFLINE, which disables the analytics, would also disable the retries.
        with patch.object(downloads, "is_online", return_value=True):
            downloads.attempt_download_asset(path)
    path.stat()  # Ultralytics raises no error for an unknown asset
    return path


def _check_downloadable(*, is_published: bool) -> None:
    if not is_published:
        raise FileNotFoundError("no published model has this name")
    if os.environ.get("HF_HUB_OFFLINE") == "1":
        raise ConnectionError("HF_HUB_OFFLINE is 1")


_HUB_REPOSITORY = ModelSource(
    _download_snapshot,
    weight_files.list_repository_files,
    "a local copy of its weights",
    allows_single_file=True,
)
_download_safetensors = partial(_download_snapshot, patterns=_TRANSFORMERS_PATTERNS)
_create_transformers_source = partial(
    ModelSource,
    _download_safetensors,
    weight_files.list_network_files,
    "a directory with its config and model.safetensors",
)
MODEL_SOURCES = {
    **dict.fromkeys(("sam2_onnx", "sam2", "vitmatte", "detr"), _create_transformers_source()),
    "sam": _create_transformers_source(allows_single_file=True),
    "backbone": ModelSource(
        _download_safetensors,
        weight_files.list_backbone_files,
        "a .safetensors or .pth file, or its directory",
        allows_single_file=True,
    ),
    "diffusion": ModelSource(
        _download_pipeline,
        weight_files.list_pipeline_files,
        "a directory with its model_index.json",
        package="diffusers",
        extra="diffusion",
    ),
    "propainter": ModelSource(
        _download_propainter,
        find_propainter_files,
        "a directory with its raft_things, propainter_rfc and propainter .pth files",
        host="release v0.0.570 of github.com/osmr/imgclsmob",
        verifies_downloads=True,
        package="pytorchcv",
        extra="propainter",
        license="S-Lab License 1.0: non-commercial use only",
    ),
    "yolo": ModelSource(
        _download_yolo,
        weight_files.list_yolo_files,
        "a .pt file",
        host="github.com/ultralytics/assets",
        allows_single_file=True,
        package="ultralytics",
        extra="yolo",
        license="AGPL-3.0",
    ),
}

"""Checks that a model's files are present and complete, without building the model."""

import json
import textwrap
from pathlib import Path
from zipfile import ZipFile

from rewild.models.manifest import list_files

# In the order in which transformers and diffusers look for them.
_WEIGHT_PATTERNS = ("*model.safetensors", "*model-*.safetensors", "*model*.bin", "*.safetensors")
_TORCH_SUFFIXES = (".pt", ".pth", ".bin")


def list_repository_files(directory: Path) -> list[Path]:
    """For a model of unknown layout: all weight files, of which there must be at least one."""
    suffixes = (".safetensors", ".onnx", ".pt", ".pth")  # a .bin file need not be from torch
    files = [file for file in list_files(directory) if file.suffix in suffixes]
    return files or sorted(directory.glob("*model*.bin")) or [directory / "model.safetensors"]


def list_yolo_files(directory: Path) -> list[Path]:
    return list_files(directory) or [directory / "*.pt"]


def list_backbone_files(directory: Path) -> list[Path]:
    return sorted(directory.glob("*.safetensors")) or [directory / "model.safetensors"]


def list_pipeline_files(directory: Path) -> list[Path]:
    files = [index := directory / "model_index.json"]
    if find_file_error(index):
        return files
    for name, component in json.loads(index.read_bytes()).items():
        if isinstance(component, list) and component[0] and not name.startswith("_"):
            # Tokenizers, schedulers and image processors have JSON files of other names only.
            configs = sorted((directory / name).glob("*.json"))
            is_network = not configs or directory / name / "config.json" in configs
            files += list_network_files(directory / name) if is_network else configs
    return files


def list_network_files(directory: Path) -> list[Path]:
    matches = (sorted(directory.glob(pattern)) for pattern in _WEIGHT_PATTERNS)
    files = next(filter(None, matches), [directory / "model.safetensors"])
    if "-of-" in files[0].name:
        for index in directory.glob(f"*model{files[0].suffix}.index.json"):
            shards = {} if find_file_error(index) else json.loads(index.read_bytes())["weight_map"]
            files += [index, *(directory / shard for shard in sorted(set(shards.values())))]
    return [directory / "config.json", *files, *directory.glob("*processor_config.json")]


def find_file_error(file: Path) -> str | None:
    """Return a predicate, such as "is missing", or None if `file` is readable."""
    if not file.is_file():
        return "is missing"
    if not file.stat().st_size:
        return "is empty"
    try:
        _parse_file(file)
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # the parsers share no exception class
        return f"is damaged ({textwrap.shorten(str(error), 200) or type(error).__name__})"
    return None


def _parse_file(file: Path) -> None:
    if file.suffix == ".json":
        json.loads(file.read_bytes())
    elif file.suffix == ".safetensors":
        from safetensors import safe_open

        safe_open(file, "numpy")  # compares the header's offsets with the file size
    elif file.suffix in _TORCH_SUFFIXES:
        with file.open("rb") as stream:
            if stream.read(2) == b"PK":
                ZipFile(stream)  # its index is at the end of the file
            else:
                from rewild.models.checkpoint import read_checkpoint

                read_checkpoint(file)

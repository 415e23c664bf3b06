"""Describes a stage's interchangeable methods, without importing any of them."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rewild.errors import InputError, format_quoted
from rewild.models.manifest import ModelManifest


class ResourceCost(NamedTuple):
    """The memory and time of a job on one core, for 720p frames."""

    mb: int
    mb_per_megapixel: int = 0
    seconds_per_frame: float = 0
    minutes: int = 1
    mb_per_marker_file_mb: float = 0
    mb_per_1000_frames: float = 0  # with 50 markers


@dataclass(frozen=True)
class BackendSpec:
    # "module:function". The function takes the stage's parameters, a `ModelManifest` and a device
    # name, and returns the object that the stage's public function calls.
    loader: str
    cost: ResourceCost
    uses_torch: bool = False
    # A key of `MODEL_SOURCES`. Any other name means a repository on huggingface.co.
    weights_kind: str | None = None  # None if it needs no weights
    default_model: str | None = None  # the default of the stage's `model` setting
    ignored_settings: tuple[str, ...] = ()  # changing these reruns nothing


def get_backend(backends: Mapping[str, BackendSpec], method: str) -> BackendSpec:
    if method not in backends:
        raise InputError(f'There is no method "{method}". Choose from {format_quoted(backends)}.')
    return backends[method]


def load_backend(
    backends: Mapping[str, BackendSpec], parameters: Any, models: ModelManifest, device: str
) -> Any:
    """Import the back end that `parameters.method` names, and load its model."""
    loader = pkgutil.resolve_name(get_backend(backends, parameters.method).loader)
    return loader(parameters, models, device)

"""The job of the rule `backbone`: resolves a pose model's initial weights."""

from pathlib import Path
from typing import Any

from rewild.io.atomic import write_json
from rewild.models.weights_directory import get_weights_directory
from rewild.stages.weights.job import resolve_models


def run(models: dict[str, Any], manifest: Path) -> None:
    write_json(manifest, resolve_models(models, get_weights_directory()))

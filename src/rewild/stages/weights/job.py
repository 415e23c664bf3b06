"""Resolves every model before the heavy jobs, which then need no network."""

from pathlib import Path
from typing import Any

from rewild.errors import InputError
from rewild.io.atomic import write_json
from rewild.models.manifest import ModelEntry, get_setting_stage
from rewild.models.weights_directory import get_weights_directory
from rewild.runner.process import logger
from rewild.stages.weights.model_store import resolve_model

_ALTERNATIVES = {
    "inpaint.model": "set inpaint.method to patch_net",
    "segment.model": "set segment.model to another model",
    "segment.yolo": "set segment.yolo to none",
    "matte.model": "set matte.method to band",
    "background.model": "set background.method to photos",
    "background.yolo": "set background.yolo to none",
}


def run(stage: str | None, models: dict[str, Any], manifest: Path | None = None) -> None:
    """Resolve all models, so that a missing one fails early. Write those of `stage`."""
    entries = resolve_models(models, get_weights_directory())
    if manifest:
        write_json(
            manifest,
            {key: entry for key, entry in entries.items() if get_setting_stage(key) == stage},
        )


def resolve_models(models: dict[str, Any], weights_directory: Path) -> dict[str, ModelEntry]:
    """Call `resolve_model` with each setting's arguments, and report all failures together."""
    entries, errors = {}, []
    for setting, arguments in models.items():
        try:
            entries[setting] = resolve_model(**arguments, directory=weights_directory)
        except InputError as error:
            logger.info("%s failed on %r", setting, error.__cause__)
            alternative = _ALTERNATIVES.get(setting, "choose another model")
            errors.append(f"- {setting}: {error} To do without it, {alternative}.")
    if errors:
        raise InputError("\n".join(["Some models are not ready.", *errors]))
    return entries

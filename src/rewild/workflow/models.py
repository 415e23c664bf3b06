"""The models that the settings require."""

from pathlib import Path
from typing import Any

from rewild.config import NO_MODEL, STAGE_BACKENDS, Settings
from rewild.io.file_digests import hash_samples
from rewild.models.backends import BackendSpec
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.workflow.fingerprints import compute_code_hash, compute_digest, get_size_and_mtime


def get_stage_backend(settings: Settings, stage: str) -> BackendSpec:
    return STAGE_BACKENDS[stage][getattr(settings, stage).method]


def get_required_models(settings: Settings) -> dict[str, dict[str, Any]]:
    """Return the arguments of `resolve_model`, by the setting that names each model."""
    models = {}
    for stage in STAGE_BACKENDS:
        section = getattr(settings, stage)
        kinds = {"model": get_stage_backend(settings, stage).weights_kind}
        kinds["yolo"] = "yolo" if _uses_yolo(settings, stage) else None
        for key, kind in kinds.items():
            if kind:
                name = Path(getattr(section, key)).expanduser()
                models[f"{stage}.{key}"] = _build_model_request(
                    kind, name, settings.segment.crop_px
                )
    return models


def uses_torch(settings: Settings, stage: str) -> bool:
    return get_stage_backend(settings, stage).uses_torch or _uses_yolo(settings, stage)


def _uses_yolo(settings: Settings, stage: str) -> bool:
    is_ignored = "yolo" in get_stage_backend(settings, stage).ignored_settings
    return not is_ignored and getattr(getattr(settings, stage), "yolo", NO_MODEL) != NO_MODEL


def get_required_backbone(settings: Settings, architecture: Any) -> dict[str, dict[str, Any]]:
    """As `get_required_models`, for a pose model. Empty if it has no pretrained weights."""
    name = settings.weights.pose.get(architecture, ARCHITECTURES[architecture].weights)
    setting = f"weights.pose.{architecture}"
    return {setting: _build_model_request("backbone", Path(name).expanduser(), 0)} if name else {}


def _build_model_request(kind: str, name: Path, crop_px: int) -> dict[str, Any]:
    paths = (path for path in [name, *name.rglob("*")] if path.is_file())
    files = {
        str(path.relative_to(name.parent)): [get_size_and_mtime(path), hash_samples(path)]
        for path in paths
    }
    conversion = kind == "sam2_onnx" and [
        crop_px,
        compute_code_hash("rewild.stages.segment.sam2_export"),
    ]
    return {
        "kind_name": kind,
        "name": name,
        "crop_px": crop_px if conversion else 0,
        "version": compute_digest([kind, files or str(name), conversion]),
    }

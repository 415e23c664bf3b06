"""Loads a stage's model for use outside the workflow."""

from pathlib import Path
from typing import TypedDict, Unpack, overload

from rewild.config import STAGE_BACKENDS, load_settings
from rewild.models.backends import load_backend
from rewild.models.manifest import ModelManifest, get_setting_stage
from rewild.models.weights_directory import get_weights_directory
from rewild.stages.background.backgrounds import BackgroundSource
from rewild.stages.background.settings import BackgroundParameters
from rewild.stages.inpaint.inpainting import Inpainter
from rewild.stages.inpaint.settings import InpaintParameters
from rewild.stages.matte.matter import Matter
from rewild.stages.matte.settings import MatteParameters
from rewild.stages.segment.segmenter import SubjectSegmenter, load_segmenter
from rewild.stages.segment.settings import SegmentParameters
from rewild.stages.weights.job import resolve_models
from rewild.workflow.models import get_required_models

_STAGE_NAMES = {
    InpaintParameters: "inpaint",
    SegmentParameters: "segment",
    MatteParameters: "matte",
    BackgroundParameters: "background",
}


class ModelOptions(TypedDict, total=False):
    """The keyword arguments of `load_model`."""

    model: str | Path | None
    yolo: str | Path | None
    device: str
    weights_directory: str | Path | None


@overload
def load_model(parameters: InpaintParameters, **options: Unpack[ModelOptions]) -> Inpainter: ...
@overload
def load_model(
    parameters: SegmentParameters, **options: Unpack[ModelOptions]
) -> SubjectSegmenter: ...
@overload
def load_model(parameters: MatteParameters, **options: Unpack[ModelOptions]) -> Matter: ...
@overload
def load_model(
    parameters: BackgroundParameters, **options: Unpack[ModelOptions]
) -> BackgroundSource: ...
def load_model(
    parameters: InpaintParameters | SegmentParameters | MatteParameters | BackgroundParameters,
    *,
    model: str | Path | None = None,
    yolo: str | Path | None = None,
    device: str = "auto",
    weights_directory: str | Path | None = None,
) -> Inpainter | SubjectSegmenter | Matter | BackgroundSource:
    """Return the model for the stage and the method of `parameters`.

    Weights are downloaded and converted once, as by the target `weights`. `model`, `yolo` and
    `weights_directory` are the settings `<stage>.model`, `<stage>.yolo` and `weights.folder`.
    Raises `InputError` if the method is unknown or the weights are unavailable.
    """
    if (stage := _STAGE_NAMES.get(type(parameters))) is None:
        expected_types = ", ".join(parameter_type.__name__ for parameter_type in _STAGE_NAMES)
        raise TypeError(f"parameters must be one of {expected_types}, not {parameters!r}.")
    overrides = {"method": parameters.method, "model": model, "yolo": yolo}
    section = {key: str(value) for key, value in overrides.items() if value is not None}
    if isinstance(parameters, SegmentParameters):
        section["crop_px"] = str(parameters.crop_px)  # the ONNX conversion has a fixed input size
    required_models = get_required_models(load_settings({stage: section, "device": device}))
    directory = get_weights_directory(weights_directory)
    requests = {
        setting: request | {"name": str(request["name"])}  # as a job gets it from its JSON file
        for setting, request in required_models.items()
        if get_setting_stage(setting) == stage
    }
    entries = resolve_models(requests, directory)
    manifest = ModelManifest(entries, directory, directory / "rewild/libraries")
    if isinstance(parameters, SegmentParameters):
        return load_segmenter(parameters, manifest, device)
    return load_backend(STAGE_BACKENDS[stage], parameters, manifest, device)

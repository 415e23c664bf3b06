"""The parameters and back ends of the `background` stage."""

from dataclasses import dataclass, field
from pathlib import Path

from rewild.models.backends import BackendSpec, ResourceCost

BACKGROUND_BACKENDS = {
    "photos": BackendSpec(
        "rewild.stages.background.photo_source:load_photo_source",
        ResourceCost(120, 15),
        ignored_settings=("prompts", "steps", "yolo"),
    ),
    "diffusion": BackendSpec(
        "rewild.stages.background.diffusion:load_diffusion_source",
        ResourceCost(8000, minutes=30),
        uses_torch=True,
        weights_kind="diffusion",
        ignored_settings=("photos",),
    ),
}


@dataclass(frozen=True)
class BackgroundParameters:
    method: str = "photos"  # a key of BACKGROUND_BACKENDS
    prompts: list[str] = field(default_factory=list)  # empty for the published ones
    steps: int = 50  # denoising steps
    count: int = 1
    seed: int = 0
    sequence: str = ""  # combined with `seed`
    match: bool = True  # align each image's horizon with the camera's
    photo_directory: Path | None = None  # None for procedural scenes
    photo_names: list[str] = field(default_factory=list)  # one per background, in that directory

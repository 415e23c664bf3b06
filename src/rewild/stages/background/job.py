"""The job of the rule `background`."""

from pathlib import Path

from rewild.artifacts.labels import AlignedTrial
from rewild.io.atomic import write_atomically, write_json
from rewild.io.images import write_image
from rewild.models.backends import load_backend
from rewild.models.manifest import ModelManifest
from rewild.stages.background.backgrounds import create_backgrounds
from rewild.stages.background.settings import BACKGROUND_BACKENDS, BackgroundParameters


def run(
    parameters: BackgroundParameters,
    device: str,
    aligned: Path,
    manifest: Path,
    backgrounds: Path,
    origin: Path,
) -> None:
    source = load_backend(BACKGROUND_BACKENDS, parameters, ModelManifest.load(manifest), device)
    trial, provenances = AlignedTrial.load(aligned), []
    with write_atomically(backgrounds) as directory:
        for index, background in enumerate(create_backgrounds(trial, source, parameters)):
            write_image(directory / f"{index}.jpg", background.image, jpeg_quality=98)
            provenances.append(background.provenance)
    write_json(origin, provenances)

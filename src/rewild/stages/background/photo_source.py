"""The back end `photos`: the user's photos or, without any, procedural scenes."""

from numpy.random import Generator

from rewild.io.images import read_image
from rewild.models.manifest import ModelManifest
from rewild.stages.background.backgrounds import BackgroundSource, Provenance
from rewild.stages.background.photos import list_photos
from rewild.stages.background.settings import BackgroundParameters
from rewild.utils.arrays import Image, Size
from rewild.utils.hashing import compute_sha256


def _request_procedural_scene(index: int, rng: Generator, size: Size) -> tuple[None, Provenance]:
    return None, {"procedural": True}


def load_photo_source(
    parameters: BackgroundParameters, models: ModelManifest, device: str
) -> BackgroundSource:
    if (directory := parameters.photo_directory) is None:
        return _request_procedural_scene
    names = parameters.photo_names or list_photos(directory)

    def read_photo(index: int, rng: Generator, size: Size) -> tuple[Image, Provenance]:
        path = directory / (name := names[index % len(names)])
        return read_image(path), {"photo": name, "sha256": compute_sha256(path)}

    return read_photo

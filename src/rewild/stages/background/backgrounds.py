"""Creates a sequence's still backgrounds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from rewild.artifacts.labels import AlignedTrial
from rewild.stages.background.level_camera import LevelCamera, render_with_camera_roll
from rewild.stages.background.photo_crop import crop_photo
from rewild.stages.background.procedural import render_procedural_background
from rewild.stages.background.settings import BackgroundParameters
from rewild.utils.arrays import Image, Size
from rewild.utils.seeds import derive_seed

Provenance = dict[str, str | int | bool]  # for the dataset's card
# A back end. From the background's index, a generator and the video's size, it returns an image of
# any size, or None for a procedural scene.
BackgroundSource = Callable[[int, Generator, Size], tuple[Image | None, Provenance]]


@dataclass(frozen=True)
class Background:
    image: Image  # of the camera's size
    provenance: Provenance


def create_backgrounds(
    trial: AlignedTrial, source: BackgroundSource, parameters: BackgroundParameters
) -> Iterator[Background]:
    """Yield `parameters.count` backgrounds, in the perspective of the trial's camera."""
    camera = trial.camera
    points_mm = camera.to_camera_space(trial.positions_mm)
    if (is_in_image := camera.is_in_image(camera.project_camera_points(points_mm))).any():
        points_mm = points_mm[is_in_image]
    for index in range(parameters.count):
        seed = derive_seed(parameters.sequence, parameters.seed, index)
        rng = np.random.default_rng(seed)
        image, provenance = source(index, rng, camera.size)
        if image is None:
            render = partial(render_procedural_background, rng)
            image = render_with_camera_roll(render, camera, trial.floor_plane, points_mm)
        elif parameters.match:
            render = partial(_crop_to_horizon, image, rng)
            image = render_with_camera_roll(render, camera, trial.floor_plane, points_mm)
        elif image.shape[1::-1] != camera.size:
            image = crop_photo(image, rng, camera.size)
        yield Background(image, provenance | {"seed": str(seed)})


def _crop_to_horizon(photo: Image, rng: Generator, camera: LevelCamera) -> Image:
    return crop_photo(photo, rng, camera.size, camera)

"""Prompts for a text-to-image model, and rejection sampling of scenes without a subject."""

from collections.abc import Callable

from numpy.random import Generator

from rewild.errors import InputError
from rewild.stages.background.backgrounds import Provenance
from rewild.utils.arrays import Image

# The prompts of 3DDogs-Wild (Shooter, Malleson and Hilton).
_PROMPT_TEMPLATE = "A clean and empty realistic colored photograph of {} environment with floor"
_FLOOR_MATERIALS = ("sand", "grass", "rocks", "pavement", "tiles", "snow")
_MAX_ATTEMPTS = 8
_BLANK_STD_THRESHOLD = 3  # gray levels


def generate_empty_scene(
    rng: Generator,
    prompts: list[str],
    generate_image: Callable[[str, int], Image],
    contains_subject: Callable[[Image], bool] | None,
) -> tuple[Image, Provenance]:
    """Return an image without an animal or a person, and its prompt and seed."""
    for _ in range(_MAX_ATTEMPTS):
        prompt = prompts[rng.integers(len(prompts))] if prompts else _sample_published_prompt(rng)
        seed = int(rng.integers(2**31))
        image = generate_image(prompt, seed)
        # A safety checker returns a black image when it rejects one.
        is_blank = image.std(axis=(0, 1)).max() < _BLANK_STD_THRESHOLD
        if not is_blank and not (contains_subject and contains_subject(image)):
            return image, {"prompt": prompt, "diffusion_seed": seed}
    raise InputError(
        f"{_MAX_ATTEMPTS} backgrounds in a row were blank or held an animal or a person, the "
        f'last for "{prompt}". Change background.prompts, background.model or background.seed.'
    )


def _sample_published_prompt(rng: Generator) -> str:
    if rng.random() < 0.5:
        return _PROMPT_TEMPLATE.format("indoor") + "."
    material = _FLOOR_MATERIALS[rng.integers(len(_FLOOR_MATERIALS))]
    return f"{_PROMPT_TEMPLATE.format('outdoor')} made of {material}."

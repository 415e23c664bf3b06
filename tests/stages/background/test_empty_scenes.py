import numpy as np
import pytest

from rewild.errors import InputError
from rewild.stages.background.scene_prompts import generate_empty_scene

NOISE = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)


def test_generate_empty_scene_defaults_to_the_published_prompts():
    records = [
        generate_empty_scene(np.random.default_rng(seed), [], lambda *_: NOISE, None)[1]
        for seed in range(80)
    ]

    prefix = "A clean and empty realistic colored photograph of "
    floors = ("sand", "grass", "rocks", "pavement", "tiles", "snow")
    assert {record["prompt"].removeprefix(prefix) for record in records} == {
        "indoor environment with floor.",
        *(f"outdoor environment with floor made of {floor}." for floor in floors),
    }


def test_generate_empty_scene_retries_blank_images_and_images_with_animals():
    with_animal, requests = NOISE.copy(), []
    outputs = [np.full_like(NOISE, (0, 0, 200)), with_animal, NOISE]

    def generate_image(prompt, seed):
        requests.append({"prompt": prompt, "diffusion_seed": seed})
        return outputs[len(requests) - 1]

    image, record = generate_empty_scene(
        np.random.default_rng(0), ["a barn"], generate_image, lambda image: image is with_animal
    )

    assert image is NOISE
    assert record == requests[2] != requests[1]
    assert record["prompt"] == "a barn"


def test_generate_empty_scene_fails_if_every_image_is_blank():
    with pytest.raises(InputError, match="blank or held an animal"):
        generate_empty_scene(np.random.default_rng(0), [], lambda *_: 0 * NOISE, None)

"""The parameters of the rule `dataset`."""

from dataclasses import dataclass
from typing import Any

from rewild.io.image_encoding import ImageFormat


@dataclass(frozen=True)
class DatasetParameters:
    name: str  # wild, clean or lab
    image_format: ImageFormat
    images_per_frame: int
    skeleton: list[tuple[str, str]] | None  # None to infer it
    flip_pairs: list[tuple[str, str]] | None
    card_settings: dict[str, dict[str, Any]]  # the config sections that affect this dataset
    model_settings: list[str]  # such as "segment.model"

"""Records that tell a job which labeled images to read. The workflow imports them."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from rewild.artifacts.paths import get_annotation_path


class StudySource(Struct, frozen=True, tag="study"):
    """A split of one of the study's datasets."""

    dataset: str
    split: str


class CocoSource(Struct, frozen=True, tag="coco"):
    """An external COCO keypoints file."""

    annotations: Path
    image_directory: Path


class Animal3dSource(Struct, frozen=True, tag="animal3d"):
    directory: Path
    split: str
    keypoint_map: dict[str, str]  # Animal3D's keypoint name to the study's marker name


DatasetSource = StudySource | CocoSource | Animal3dSource


def list_study_annotation_paths(
    results: Path, sources: Iterable[DatasetSource | None]
) -> list[Path]:
    """Return the annotation file of each `StudySource` in `sources`."""
    return [
        get_annotation_path(results / source.dataset, source.split)
        for source in sources
        if isinstance(source, StudySource)
    ]

"""Reads the labeled images that a `DatasetSource` specifies."""

from pathlib import Path

from rewild.datasets.animal3d import read_animal3d
from rewild.datasets.coco_reader import read_coco, read_split
from rewild.datasets.pose_dataset import PoseDataset
from rewild.datasets.source_specs import Animal3dSource, CocoSource, DatasetSource, StudySource
from rewild.errors import InputError
from rewild.keypoints.schema import KeypointSchema


def read_dataset_source(source: DatasetSource, results: Path) -> PoseDataset:
    """Raise `InputError` if `source` has no labeled image."""
    match source:
        case StudySource(dataset_name, split):
            dataset = read_split(results / dataset_name, split)
            empty_message = (
                f"The {split} split has no labeled image. Training needs a subject in each of "
                "train, val and test: add subjects, or set the sheet's split column."
            )
        case Animal3dSource(directory, split, keypoint_map):
            dataset = read_animal3d(directory, split, keypoint_map)
            empty_message = f"{directory} is too small for a {split} split. Use the full dataset."
        case CocoSource(annotations, image_directory):
            dataset = read_coco(annotations, image_directory)
            empty_message = f"{annotations} has no labeled keypoint. Use another annotation file."
    if not len(dataset):
        raise InputError(empty_message)
    return dataset


def read_test_set(
    results: Path, source: DatasetSource, schema: KeypointSchema, title: str
) -> PoseDataset:
    """Return the images that have a label for a keypoint of `schema`, the model's."""
    dataset = read_dataset_source(source, results)
    if isinstance(source, Animal3dSource):  # every model is scored on the mapped keypoints only
        dataset = dataset.with_schema(KeypointSchema(list(source.keypoint_map.values()), [], []))
    dataset = dataset.with_schema(schema).drop_unlabeled()
    if not len(dataset):
        raise InputError(
            f"The test set {title} has none of the model's keypoints. Give equivalent keypoints "
            "the same name, for example with keypoints.rename."
        )
    return dataset

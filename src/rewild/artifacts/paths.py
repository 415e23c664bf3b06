"""The paths of the files in the results directory."""

from pathlib import Path

DATASETS = ("wild", "clean", "lab")
EXPORT_FORMATS = ("yolo", "deeplabcut", "sleap", "mmpose")
SPLITS = ("train", "val", "test")
EXPORT_SOURCE_NAME = "source.json"  # names the dataset that an export links to
_SUFFIXES = {
    "align": ".npz",
    "weights": ".json",  # one per stage instead of one per view
    "inputs": ".json",
    "check": ".json",
    "project": ".npz",
    "inpaint": ".gz",
    "segment": ".jsonl",
    "plate": ".gz",
    "matte": ".gz",
    "background": "",  # a directory
    "audit": ".npz",
    # Directories of images, which a dataset or the review publishes as hard links.
    **dict.fromkeys((*DATASETS, "review"), ""),
    "origin": ".json",
    "summary": ".json",  # one per dataset
    "backbone": ".json",  # one per architecture
}


def get_work_path(results: Path, stage: str, view: str = "{view}") -> Path:
    return results / "work" / stage / (view + _SUFFIXES[stage])


def get_split_assignments_path(results: Path) -> Path:
    return results / "splits.json"


def get_overlay_path(results: Path, view: str = "{view}") -> Path:
    return results / "check" / f"{view}.jpg"


def get_image_directory(dataset: Path, view: str = "{view}") -> Path:
    return dataset / "images" / view


def format_image_name(frame: int, image_format: str, background: int = 0) -> str:
    return f"{frame:06d}{f'_{background}' if background else ''}.{image_format}"


def get_annotation_path(dataset: Path, split: str) -> Path:
    return dataset / "annotations" / f"{split}.json"


def get_model_path(results: Path, task: str = "{task}", run: str = "{run}") -> Path:
    return results / task / "models" / run / "model.safetensors"


def get_scores_path(results: Path, task: str = "{task}", run: str = "{run}") -> Path:
    return results / "work/evaluate" / task / f"{run}.npz"

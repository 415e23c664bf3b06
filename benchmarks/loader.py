"""The training loader on 720p frames, beside one that decodes and crops each frame as it goes."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from rewild.datasets.coco_reader import read_split
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.data.crop_dataset import CropDataset
from rewild.pose.data.crop_transform import CropTransform

IMAGE_COUNT, PASS_COUNT = 300, 3


def measure_rate(load: Callable[[int], object]) -> float:
    start = time.perf_counter()
    for index in range(PASS_COUNT * IMAGE_COUNT):
        load(index)
    return PASS_COUNT * IMAGE_COUNT / (time.perf_counter() - start)


def compare_loaders(dataset: Path, side: int, cache_path: Path) -> None:
    poses = read_split(dataset, "train")
    poses, size = (
        poses.select_samples(np.arange(IMAGE_COUNT) * len(poses) // IMAGE_COUNT),
        (side, side),
    )
    start = time.perf_counter()
    crops = CropDataset(
        [poses], size, Augmentation(color_probability=0.3, box_jitter=0.1), cache_path
    )
    caching_rate = IMAGE_COUNT / (time.perf_counter() - start)

    def load_baseline(index: int) -> np.ndarray:
        sample = poses.samples[index % IMAGE_COUNT]
        affine = CropTransform.from_box(sample.box, size).affine[:2]
        return cv2.warpAffine(cv2.imread(str(sample.path)), affine, size)

    cached_rate, baseline_rate = (
        measure_rate(lambda n: crops[0, n % IMAGE_COUNT, (n,)]),
        measure_rate(load_baseline),
    )
    print(
        f"{side} px: {cached_rate:.0f} augmented crops a second, "
        f"{cached_rate / baseline_rate:.1f} times the {baseline_rate:.0f} "
        f"plain ones. Its first pass, once per training, makes {caching_rate:.0f} a second."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="such as results/demo/wild")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for side in (128, 256, 448):
            compare_loaders(parser.parse_args().dataset, side, Path(scratch, "crops"))

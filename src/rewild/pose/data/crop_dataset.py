"""The training data: augmented crops with their targets, and the order in which they are drawn."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from rewild.datasets.pose_dataset import PoseDataset, PoseSample
from rewild.io.images import read_image
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.data.crop_transform import CROP_MARGIN, CropTransform, compute_relative_depths_px
from rewild.utils.arrays import FloatArray, Image, IntArray, Size
from rewild.utils.parallel import map_in_threads
from rewild.utils.progress import log_progress

# From this height on, chroma subsampling loses nothing that the 4:2:0 video frame had.
_MIN_SUBSAMPLED_HEIGHT_PX = 384


class SampleKey(NamedTuple):
    dataset_index: int
    sample_index: int
    seed: tuple[int, ...]  # of the augmentation


class _ByteRange(NamedTuple):
    offset: int
    length: int


class CropDataset(Dataset[tuple[Image, FloatArray]]):
    """Decodes each image once, and caches the region that its crops can cover as a small JPEG."""

    def __init__(
        self,
        datasets: Sequence[PoseDataset],
        size: Size,
        augmentation: Augmentation,
        cache_path: Path,
    ) -> None:
        self._datasets, self._size, self._augmentation = datasets, size, augmentation
        self._cache_path = cache_path
        self._byte_ranges: list[list[_ByteRange]] = [[] for _ in datasets]
        with cache_path.open("wb") as file:
            for dataset, byte_ranges in zip(datasets, self._byte_ranges, strict=True):
                jpegs = map_in_threads(self._encode_context, dataset.samples)
                for jpeg in log_progress(jpegs, len(dataset), "images"):
                    byte_ranges.append(_ByteRange(file.tell(), file.write(jpeg)))

    def __getitem__(self, key: SampleKey) -> tuple[Image, FloatArray]:
        """Return a crop and its normalized keypoints (keypoints, 3), NaN if unlabeled."""
        dataset_index, sample_index, seed = key
        dataset, rng = self._datasets[dataset_index], np.random.default_rng(seed)
        sample = dataset.samples[sample_index]
        context = self._decode_context(self._byte_ranges[dataset_index][sample_index])
        transform = self._augmentation.randomize_crop(
            CropTransform.from_box(sample.box, self._size), rng
        )
        context_to_image = np.linalg.inv(self._get_context_transform(sample).affine)
        crop = transform.crop_image(context, context_to_image)

        depths_px = compute_relative_depths_px(dataset.points_mm[sample_index], sample.camera)
        targets = transform.normalize_keypoints(dataset.keypoints_px[sample_index], depths_px)
        is_outside_crop = (np.abs(targets[:, :2]) > 1).any(axis=1)
        targets[is_outside_crop] = np.nan
        if transform.is_flipped:
            targets = targets[dataset.schema.flip_indices]
        crop = self._augmentation.randomize_colors(crop, rng)
        return crop, targets.clip(-1, 1).astype(np.float32)

    def _get_context_transform(self, sample: PoseSample) -> CropTransform:
        """The cached region has the crop's resolution, or the image's where that is lower."""
        context_scale = self._augmentation.context_scale
        crop_width_px = 2 * CropTransform.from_box(sample.box, self._size).half_width_px
        scale = min(crop_width_px / self._size[0], 1) * context_scale
        width, height = (max(round(side * scale), 8) for side in self._size)
        return CropTransform.from_box(sample.box, (width, height), CROP_MARGIN * context_scale)

    def _encode_context(self, sample: PoseSample) -> bytes:
        context = self._get_context_transform(sample).crop_image(read_image(sample.path))
        options = [cv2.IMWRITE_JPEG_QUALITY, 95]
        if len(context) < _MIN_SUBSAMPLED_HEIGHT_PX:
            options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        return cv2.imencode(".jpg", context, options)[1].tobytes()

    def _decode_context(self, byte_range: _ByteRange) -> Image:
        jpeg = np.fromfile(self._cache_path, np.uint8, byte_range.length, offset=byte_range.offset)
        context = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        assert context is not None
        return context


class BalancedBatchSampler:
    """Draws equally from each dataset, and reshuffles a dataset whenever it is exhausted.

    A batch depends only on the seed and its index, so a resumed training gets the same batches.
    """

    def __init__(
        self, dataset_sizes: Sequence[int], batch_size: int, samples_per_epoch: int, seed: int
    ) -> None:
        """An epoch draws `samples_per_epoch` samples from each dataset."""
        self._dataset_sizes, self._batch_size, self._seed = dataset_sizes, batch_size, seed
        self._step_count = -(-samples_per_epoch * len(dataset_sizes) // batch_size)
        self.epoch = 0

    def __len__(self) -> int:
        return self._step_count

    def __iter__(self) -> Iterator[list[SampleKey]]:
        keys = self._generate_keys(self.epoch * self._step_count * self._batch_size)
        return ([next(keys) for _ in range(self._batch_size)] for _ in range(self._step_count))

    def _generate_keys(self, first_draw_index: int) -> Iterator[SampleKey]:
        permutations: dict[int, IntArray] = {}
        for draw_index in count(first_draw_index):
            round_index, dataset_index = divmod(draw_index, len(self._dataset_sizes))
            dataset_size = self._dataset_sizes[dataset_index]
            cycle, position = divmod(round_index, dataset_size)
            if position == 0 or dataset_index not in permutations:
                rng = np.random.default_rng([self._seed, dataset_index, cycle])
                permutations[dataset_index] = rng.permutation(dataset_size)
            sample_index = int(permutations[dataset_index][position])
            yield SampleKey(dataset_index, sample_index, (self._seed, draw_index))

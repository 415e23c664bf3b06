"""Training crops, their augmentation and batching."""

from collections import Counter

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rewild.datasets.pose_dataset import PoseDataset, PoseSample
from rewild.io.images import write_image
from rewild.keypoints.schema import KeypointSchema
from rewild.pose.data.augmentation import Augmentation
from rewild.pose.data.crop_dataset import BalancedBatchSampler, CropDataset


@pytest.mark.parametrize("scale", [1, 8])
def test_crop_dataset_targets_follow_augmentation(tmp_path, camera, scale):
    """The left dot is blue and the right sample red, so a flip must swap their labels."""
    image, dots = (
        np.zeros((120 * scale, 160 * scale, 3), np.uint8),
        np.array([[30, 50], [70, 65]]),
    )
    for dot, color in zip(dots * scale, [(255, 0, 0), (0, 0, 255)], strict=True):
        cv2.circle(image, dot.tolist(), 4 * scale, color, -1)
    write_image(tmp_path / "a.png", image)
    sample = PoseSample(tmp_path / "a.png", "", (0,), np.array([5, 25, 90, 70]) * scale, camera)
    labels = scale * dots[None] * 1.0, np.full((1, 2), 2), np.full((1, 2, 3), 1e3)
    poses = PoseDataset(KeypointSchema(["l_a", "r_a"], [], [(0, 1)]), [sample], *labels)
    crops = CropDataset([poses], (96, 128), Augmentation(0, 0.25, 40, True), tmp_path / "store")

    swapped = []
    for seed in range(20):
        crop, keypoints = crops[0, 0, (seed,)]
        centroids = []
        for channel in (0, 2):
            moments = cv2.moments(np.where(crop[..., channel] > 40, crop[..., channel], 0))
            centroids.append(np.array([moments["m10"], moments["m01"]]) / moments["m00"])
        swapped.append(centroids[0][0] > centroids[1][0])
        in_crop = ((keypoints[:, :2] + 1) * [96, 128] - 1) / 2
        assert_allclose(in_crop, centroids[:: -1 if swapped[-1] else 1], atol=0.3)
    assert 4 < sum(swapped) < 16


def test_randomize_colors_applies_each_change_with_its_probability():
    crop = np.tile(np.array([[[40, 90, 160]], [[160, 90, 40]]], np.uint8), (4, 8, 1))
    rng = np.random.default_rng(0)

    changed = [Augmentation(color_probability=0.3).randomize_colors(crop, rng) for _ in range(1500)]

    assert np.mean([not np.ptp(sample, axis=2).any() for sample in changed]) == pytest.approx(
        0.3, abs=0.05
    )
    assert np.mean([sample is crop for sample in changed]) == pytest.approx(0.7**3, abs=0.05)


def test_batch_sampler_balances_datasets_and_covers_the_largest():
    batches = BalancedBatchSampler([12, 3], batch_size=4, samples_per_epoch=12, seed=0)

    first = list(batches)
    batches.epoch = 1

    assert all(
        Counter(dataset_index for dataset_index, *_ in batch) == {0: 2, 1: 2} for batch in first
    )
    draw_counts = Counter(
        (dataset_index, index) for batch in first for dataset_index, index, _ in batch
    )
    assert draw_counts == {(0, n): 1 for n in range(12)} | {(1, n): 4 for n in range(3)}
    assert [draw[:2] for draw in next(iter(batches))] != [draw[:2] for draw in first[0]]

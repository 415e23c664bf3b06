"""Heatmap encoding, decoding and loss."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rewild.geometry.camera import Camera
from rewild.pose.data.crop_transform import (
    CropTransform,
    compute_mean_depth_mm,
    compute_relative_depths_px,
    unproject_keypoints,
)
from rewild.pose.networks.heatmaps import GaussianHeatmapCodec, MarginalHeatmapCodec


@given(st.integers(0, 10**6), st.booleans())
def test_marginal_codec_round_trip_error_is_below_1_mm(seed, fisheye):
    rng = np.random.default_rng(seed)
    matrix = np.array([[900.0, 0, 640], [0, 910, 360], [0, 0, 1]])
    distortions = np.array([-0.2, 0.05, 0.001, -0.001])
    camera = Camera("", (1280, 720), matrix, distortions, np.eye(3), np.zeros(3), fisheye)
    body = rng.uniform(-1, 1, (29, 3)) * [500, 350, 120]
    points = body @ cv2.Rodrigues(np.array([0, rng.uniform(0, 6.3), 0]))[0]
    points += [rng.uniform(-700, 700), 100, rng.uniform(2500, 6000)]
    pixels = camera.project(points)
    transform = CropTransform.from_box(np.append(pixels.min(0), np.ptp(pixels, axis=0)), (256, 256))

    keypoints = torch.tensor(
        transform.normalize_keypoints(pixels, compute_relative_depths_px(points, camera))
    ).float()
    decoded, confidence = MarginalHeatmapCodec().decode(
        MarginalHeatmapCodec().encode(keypoints[None], (64, 64))
    )

    recovered_mm = unproject_keypoints(
        *transform.denormalize_keypoints(decoded[0].double().numpy()),
        camera,
        compute_mean_depth_mm(points),
    )
    assert np.linalg.norm(recovered_mm - points, axis=1).max() < 1
    assert confidence.min() > 0.8


def test_gaussian_codec_decodes_subpixel_peaks():
    keypoints = torch.rand(3, 5, 3, generator=torch.manual_seed(0)) * 1.9 - 0.95

    decoded, _ = GaussianHeatmapCodec().decode(GaussianHeatmapCodec().encode(keypoints, (64, 48)))

    assert_allclose(decoded[..., :2], keypoints[..., :2], atol=1e-4)


@pytest.mark.parametrize(
    ("codec", "shape"),
    [(MarginalHeatmapCodec(), (3, 4, 64, 64)), (GaussianHeatmapCodec(), (4, 8, 6))],
)
def test_compute_loss_ignores_unlabeled_keypoints(codec, shape):
    maps = torch.randn(1, *shape, generator=torch.manual_seed(0), requires_grad=True)
    keypoints = torch.linspace(-0.5, 0.5, 12).reshape(1, 4, 3)
    keypoints[0, 3] = torch.nan

    (loss := codec.compute_loss(maps, keypoints)).backward()

    assert loss.item() == pytest.approx(
        codec.compute_loss(maps[..., :3, :, :], keypoints[:, :3]).item()
    )
    assert not maps.grad[..., 3, :, :].any() and maps.grad[..., 0, :, :].any()
    assert codec.compute_loss(codec.encode(keypoints[:, :3], shape[-2:]), keypoints[:, :3]) < 1e-5

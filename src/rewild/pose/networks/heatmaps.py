"""Heatmap encoding, decoding and losses. Keypoints are normalized, (batch, keypoints, 3)."""

from typing import Protocol

import torch
from torch import Tensor

HEATMAP_SIZE = 64


class HeatmapCodec(Protocol):
    def encode(self, keypoints: Tensor, shape: tuple[int, int]) -> Tensor:
        """Return the target heatmaps, whose height and width are `shape`."""

    def decode(self, heatmaps: Tensor) -> tuple[Tensor, Tensor]:
        """Return the normalized keypoints, and a confidence from 0 to 1 for each."""

    def compute_loss(self, heatmaps: Tensor, keypoints: Tensor) -> Tensor:
        """NaN keypoints do not contribute to the loss."""


class MarginalHeatmapCodec:
    """Logits, batch x 3 x keypoints x 64 x 64, decoded by soft-argmax."""

    _SIGMA_CELLS = 1.0
    _CONFIDENCE_SIGMA_CELLS = 2.5

    def encode(self, keypoints: Tensor, shape: tuple[int, int]) -> Tensor:
        x_profile, y_profile = self._compute_target_log_probabilities(
            _project_to_planes(keypoints)
        ).unbind(-2)
        return y_profile[..., :, None] + x_profile[..., None, :]

    def decode(self, heatmaps: Tensor) -> tuple[Tensor, Tensor]:
        marginals = _compute_marginals(heatmaps)
        coordinates = marginals @ compute_cell_centers(HEATMAP_SIZE, heatmaps)
        xy, zy, xz = coordinates.unbind(1)
        confidences = (
            marginals[:, 0]
            * _compute_log_gaussian(xy, HEATMAP_SIZE, self._CONFIDENCE_SIGMA_CELLS).exp()
        ).sum(-1)
        return torch.cat([xy, (zy[..., :1] + xz[..., 1:]) / 2], dim=-1), confidences.prod(-1)

    def compute_loss(self, heatmaps: Tensor, keypoints: Tensor) -> Tensor:
        """Squared distance, plus each marginal's Jensen-Shannon divergence from a Gaussian.

        Over the whole plane, that divergence would cost a CPU more than a small network does.
        """
        targets = _project_to_planes(keypoints)
        finite_targets = targets.nan_to_num()
        marginals, target_marginals = (
            values + 1e-12
            for values in (
                _compute_marginals(heatmaps),
                self._compute_target_log_probabilities(finite_targets).exp(),
            )
        )
        mixture = (marginals + target_marginals) / 2
        divergence = (
            marginals * (marginals / mixture).log()
            + target_marginals * (target_marginals / mixture).log()
        ).sum(-1) / 2
        distance = (
            marginals @ compute_cell_centers(HEATMAP_SIZE, heatmaps) - finite_targets
        ).square()
        return _average_labeled(distance.sum(-1) + divergence.mean(-1), targets)

    def _compute_target_log_probabilities(self, coordinates: Tensor) -> Tensor:
        return _compute_log_gaussian(coordinates, HEATMAP_SIZE, self._SIGMA_CELLS).log_softmax(-1)


class GaussianHeatmapCodec:
    """Gaussians of height 1, batch x keypoints x height x width, decoded at their peaks."""

    _SIGMA_CELLS = 2.0

    def encode(self, keypoints: Tensor, shape: tuple[int, int]) -> Tensor:
        y_profile, x_profile = (
            _compute_log_gaussian(keypoints[..., 1 - axis], shape[axis], self._SIGMA_CELLS).exp()
            for axis in (0, 1)
        )
        return y_profile[..., :, None] * x_profile[..., None, :]

    def decode(self, heatmaps: Tensor) -> tuple[Tensor, Tensor]:
        height, width = heatmaps.shape[-2:]
        peak_value, flat_index = heatmaps.flatten(-2).max(-1)
        rows = heatmaps.take_along_dim((flat_index // width)[..., None, None], -2)[..., 0, :]
        columns = heatmaps.take_along_dim((flat_index % width)[..., None, None], -1)[..., 0]
        x, y = (
            _refine_peak(rows, flat_index % width) / width,
            _refine_peak(columns, flat_index // width) / height,
        )
        return torch.stack([2 * x - 1, 2 * y - 1, x * torch.nan], dim=-1), peak_value.clamp(0, 1)

    def compute_loss(self, heatmaps: Tensor, keypoints: Tensor) -> Tensor:
        targets = self.encode(keypoints, (heatmaps.shape[-2], heatmaps.shape[-1])).nan_to_num()
        return _average_labeled((heatmaps - targets).square().mean((-2, -1)), keypoints[..., :2])


def compute_cell_centers(cell_count: int, like: Tensor) -> Tensor:
    return (2 * torch.arange(cell_count, device=like.device) + 1) / cell_count - 1


def compute_unnormalized_softmax(logits: Tensor) -> Tensor:
    """Return probabilities relative to the maximum. The clamp avoids slow subnormal numbers."""
    return (logits - logits.detach().amax((-2, -1), keepdim=True)).clamp_(min=-30).exp()


def _compute_log_gaussian(coordinates: Tensor, cell_count: int, sigma_cells: float) -> Tensor:
    """Return the logarithm of a 1D Gaussian of height 1, at the cell centers."""
    offsets_cells = (
        (compute_cell_centers(cell_count, coordinates) - coordinates[..., None]) * cell_count / 2
    )
    return -(offsets_cells / sigma_cells).square() / 2


def _project_to_planes(keypoints: Tensor) -> Tensor:
    """XY, ZY and XZ, each horizontal axis first. Indexing by a list would synchronize CUDA."""
    return torch.stack(
        [keypoints[..., :2], keypoints[..., 1:].flip(-1), keypoints[..., ::2]], dim=1
    )


def _compute_marginals(heatmaps: Tensor) -> Tensor:
    """Return the probability of each column and of each row, (..., 2, cells)."""
    weights = compute_unnormalized_softmax(heatmaps)
    marginals = torch.stack([weights.sum(-2), weights.sum(-1)], dim=-2)
    return marginals / marginals.sum(-1, keepdim=True)


def _refine_peak(profile: Tensor, argmax: Tensor) -> Tensor:
    """Fit a Gaussian to the three cells around `argmax`; return its mean in cells from the edge."""
    middle = argmax.clamp(1, profile.shape[-1] - 2)
    neighbors = middle[..., None] + torch.arange(-1, 2, device=profile.device)
    before, center, after = profile.take_along_dim(neighbors, -1).clamp(min=1e-6).log().unbind(-1)
    peak = middle + (after - before) / (2 * (2 * center - before - after).clamp(min=1e-6))
    return peak.clamp(argmax - 0.5, argmax + 0.5) + 0.5


def _average_labeled(losses: Tensor, targets: Tensor) -> Tensor:
    is_labeled = targets.isfinite().all(-1)
    return (losses * is_labeled).sum() / is_labeled.sum().clamp(min=1)

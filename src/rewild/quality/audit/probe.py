"""The probe: a small binary classifier of patches, with two-fold cross-validation."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rewild.utils.arrays import BoolArray, FloatArray, Image, IntArray

_MAX_STEPS, _MAX_EPOCHS, _BATCH_SIZE = 400, 15, 64


def compute_held_out_scores(patches: Image, is_positive: BoolArray, folds: IntArray) -> FloatArray:
    """Return each patch's logit from a classifier trained on the other fold.

    `patches` is (patches, height, width, 3), and `folds` is 0 or 1. Logits are standardized per
    fold, and are 0 if a fold is empty.
    """
    if len(patches) == 0:
        return np.zeros(0)
    inputs = torch.from_numpy(patches).permute(0, 3, 1, 2).float()
    inputs -= inputs.mean(dim=(2, 3), keepdim=True)
    inputs /= inputs.std(dim=(1, 2, 3), keepdim=True) + 3
    targets, scores = torch.from_numpy(is_positive).float(), np.zeros(len(patches))
    for fold in 0, 1:
        torch.manual_seed(fold)
        train_indices = torch.from_numpy(np.flatnonzero(folds != fold))
        if 0 < len(train_indices) < len(patches):
            network = _train_classifier(inputs[train_indices], targets[train_indices])
            with torch.no_grad():
                batches = inputs[folds == fold].split(512)
                logits = torch.cat([network(batch)[:, 0] for batch in batches])
            scores[folds == fold] = (logits - logits.mean()) / (logits.std(correction=0) + 1e-6)
    return scores


def compute_auc(scores: FloatArray, is_positive: BoolArray) -> float:
    """Return the area under the ROC curve: 0.5 is chance. NaN if a class is empty."""
    negative_scores = np.sort(scores[~is_positive])
    if len(negative_scores) == 0 or not is_positive.any():
        return np.nan
    ranks = [
        np.searchsorted(negative_scores, scores[is_positive], side) for side in ("left", "right")
    ]
    return float(np.mean(ranks) / len(negative_scores))


def _train_classifier(inputs: torch.Tensor, targets: torch.Tensor) -> nn.Module:
    def build_block(in_channels: int, out_channels: int, stride: int) -> nn.Module:
        convolution = nn.Conv2d(in_channels, out_channels, 3, stride, 1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.LeakyReLU())

    layers = build_block(3, 12, 1), build_block(12, 24, 2), build_block(24, 24, 2)
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(24 * 16, 1))
    optimizer = torch.optim.AdamW(network.parameters(), 3e-3)
    for step in range(min(_MAX_STEPS, 30 + _MAX_EPOCHS * len(inputs) // _BATCH_SIZE)):
        batch_indices = torch.randint(len(inputs), (_BATCH_SIZE,))
        rotated_inputs = inputs[batch_indices].rot90(step % 4, (2, 3))
        optimizer.zero_grad()
        logits = network(rotated_inputs)[:, 0]
        functional.binary_cross_entropy_with_logits(logits, targets[batch_indices]).backward()
        optimizer.step()
    return network.eval()

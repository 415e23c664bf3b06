"""Creates and initializes a model for training."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from rewild.datasets.pose_dataset import PoseDataset
from rewild.errors import InputError, find_closest_match
from rewild.models.torch_runtime import wrap_load_errors
from rewild.pose.data.crop_transform import compute_rms_radius
from rewild.pose.model import ModelMetadata, PoseModel
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.pose.networks.backbones import Backbone
from rewild.pose.networks.pretrained import load_backbone_weights

_PELVIS_PATTERN = re.compile(r"sacr|pelv", re.IGNORECASE)
_MAX_RADIUS_SAMPLE_COUNT = 1000


def create_model(
    architecture: str,
    input_px: int | None,
    train_sets: Sequence[PoseDataset],
    root: str | None,
    seed: int,
    weights: Path | None = None,
    weights_title: str = "scratch",
) -> PoseModel:
    """Create a model for the schema that `train_sets` share, with optional backbone `weights`."""
    torch.manual_seed(seed)
    spec, dataset = ARCHITECTURES[architecture], train_sets[0]
    sampled_points_mm = dataset.points_mm[:: len(dataset) // _MAX_RADIUS_SAMPLE_COUNT + 1]
    radii = [
        compute_rms_radius(points) for points in sampled_points_mm if np.isfinite(points).any()
    ]
    model = PoseModel(
        ModelMetadata(
            architecture,
            spec.get_input_size(input_px),
            dataset.schema,
            root=_select_root(dataset, root) if spec.is_3d else None,
            radius_mm=float(np.median(radii)) if spec.is_3d else None,
            weights=weights_title,
        )
    )
    if weights is None:
        model.requires_grad_(True)  # randomly initialized layers must not stay frozen
    else:
        backbone = model.network.backbone
        assert isinstance(backbone, Backbone)
        with wrap_load_errors(weights, f"weights.pose.{architecture}", f"weights of {spec.title}"):
            load_backbone_weights(backbone, weights)
    return model


def _select_root(dataset: PoseDataset, requested_root: str | None) -> str | None:
    """Default to a marker on the pelvis's midline, if there is one."""
    schema = dataset.schema
    if requested_root is None:
        unpaired = (
            name for index, name in enumerate(schema.names) if schema.flip_indices[index] == index
        )
        return next(filter(_PELVIS_PATTERN.search, unpaired), None)
    if (index := schema.find_indices([requested_root])[0]) < 0:
        suggestion = find_closest_match(requested_root, schema.names, cutoff=0)
        raise InputError(
            f'pose.root: no keypoint is called "{requested_root}". Did you mean "{suggestion}"?'
        )
    return schema.names[index]

"""Fixtures of the pose tests."""

from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from pose_data import write_set

from rewild.models.weights_directory import get_weights_directory


@pytest.fixture(scope="module")
def dinov2():
    patterns, cache = ["*.json", "*.safetensors"], get_weights_directory() / "hub"
    return Path(
        snapshot_download("facebook/dinov2-small", cache_dir=cache, allow_patterns=patterns)
    )


@pytest.fixture(scope="module")
def poses(tmp_path_factory):
    """One dog walks left and one right, so that no single pose fits both."""
    names = ["poll", "withers", "sacrum", "l_hock", "r_hock", "l_meta_carp"]
    return write_set(tmp_path_factory.mktemp("set") / "a/train.json", {0: names, 1: names}, 1)

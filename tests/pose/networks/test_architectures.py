"""The table of architectures."""

from typing import get_args

import pytest

from rewild.config import Model2d, Model3d
from rewild.pose.networks.architectures import ARCHITECTURES
from rewild.pose.networks.builders import NETWORK_BUILDERS

PUBLISHED_MILLIONS = {
    "hourglass": 25.9,
    "dlc2018": 26.7,
    "dpose_resnet50": 46.7,
    "dinov2_s": 22.9,
    "dinov2_b": 88.2,
}


def test_config_lists_every_architecture():
    assert (
        list(get_args(Model3d) + get_args(Model2d)) == list(ARCHITECTURES) == list(NETWORK_BUILDERS)
    )


@pytest.mark.parametrize(("name", "millions"), PUBLISHED_MILLIONS.items())
def test_parameter_counts_match_publications(name, millions):
    network = NETWORK_BUILDERS[name](29, ARCHITECTURES[name].size)

    count = sum(parameter.numel() for parameter in network.parameters())

    assert count / 1e6 == pytest.approx(millions, rel=0.05)

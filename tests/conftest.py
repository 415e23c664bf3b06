import os

import numpy as np
import pytest
from hypothesis import settings

from rewild.geometry.camera import Camera
from rewild.simulator.scene import Scene

# Two workers on two cores: more threads only spin. This is read when torch is first imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def camera():
    """At the origin, looking along z: a point 2 m away moves half a pixel per mm."""
    matrix = np.array([[1000.0, 0, 320], [0, 1000, 240], [0, 0, 1]])
    return Camera("cam", (640, 480), matrix, np.zeros(4), np.eye(3), np.zeros(3))


@pytest.fixture(scope="session")
def scene():
    """A long-haired golden dog in a teal room."""
    return Scene(0, (960, 540))

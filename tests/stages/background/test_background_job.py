import json

import cv2
import numpy as np
import pytest

from rewild.artifacts.labels import AlignedTrial
from rewild.errors import InputError
from rewild.io.images import read_image, write_image
from rewild.stages.background import job as background_job
from rewild.stages.background.settings import BackgroundParameters


@pytest.fixture
def run_job(camera, tmp_path):
    """A function from fields of BackgroundParameters to the first background."""
    positions_mm, floor_plane = np.array([[[0, 0, 3000.0]]]), np.array([0, -1, 0, 600.0])
    AlignedTrial(camera, ["a"], np.zeros(1), positions_mm, floor_plane).save(tmp_path / "trial.npz")
    (tmp_path / "manifest.json").write_text("{}")

    def run(**fields):
        background_job.run(
            BackgroundParameters(**fields),
            device="cpu",
            aligned=tmp_path / "trial.npz",
            manifest=tmp_path / "manifest.json",
            backgrounds=tmp_path / "backgrounds",
            origin=tmp_path / "origin.json",
        )
        return read_image(tmp_path / "backgrounds/0.jpg")

    return run


def test_run_renders_procedural_background_of_camera_size(run_job):
    assert run_job(sequence="walk").shape == (480, 640, 3)


def test_run_depends_only_on_sequence_and_seed(run_job):
    reference = run_job(sequence="walk")

    assert cv2.absdiff(run_job(sequence="trot"), reference).mean() > 5
    assert cv2.absdiff(run_job(sequence="walk", seed=1), reference).mean() > 5
    assert (run_job(sequence="walk") == reference).all()


def test_run_uses_and_records_selected_photos(run_job, tmp_path):
    for name, gray in (("a.png", 50), ("parks/b.png", 100)):
        write_image(tmp_path / "photos" / name, np.full((50, 50, 3), gray, np.uint8))

    image = run_job(
        photo_directory=tmp_path / "photos", photo_names=["parks/b.png", "a.png"], count=2
    )

    records = json.loads((tmp_path / "origin.json").read_text())
    assert image[0, 0, 0] == 100
    assert [record["photo"] for record in records] == ["parks/b.png", "a.png"]


def test_run_names_unreadable_photo(run_job, tmp_path):
    (tmp_path / "beach.jpg").touch()

    with pytest.raises(InputError, match=r"beach\.jpg cannot be read as an image"):
        run_job(photo_directory=tmp_path, photo_names=["beach.jpg"])

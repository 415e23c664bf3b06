"""What is validated before a training, and which files identify a job."""

import json
import os
from pathlib import Path

import pytest
from pose_data import NAMES, write_set
from running import run_snakemake

from rewild.artifacts.paths import get_annotation_path
from rewild.config import Training
from rewild.datasets.source_specs import StudySource
from rewild.errors import InputError
from rewild.io.tables import write_csv
from rewild.pose.train import job as train_job
from rewild.pose.train.settings import TrainParameters
from rewild.simulator.sheet import build_sheet_row
from rewild.workflow.machine import Machine
from rewild.workflow.study import Study


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Two subjects, in train and val."""
    monkeypatch.chdir(tmp_path)
    rows = [build_sheet_row(seed) | {"split": split} for seed, split in enumerate(("train", "val"))]
    write_csv(Path("captures.csv"), rows)
    for row in rows:
        for column in ("video", "markers", "calibration"):
            write_file(row[column], row[column])


def write_file(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)
    os.utime(name, (0, 0))


def get_identity(stage, wildcards, **config):
    fingerprint = (
        Study({"captures": "captures.csv"} | config, Machine())
        .build_job(stage)
        .compute_fingerprint(wildcards)
    )
    return json.dumps(fingerprint)


@pytest.mark.parametrize(
    ("stage", "setting", "template"),
    [
        ("triangulate", "pose_model", "{}/model.safetensors"),
        ("triangulate", "pose_model", "results/saved/{}/model.safetensors"),
        ("triangulate", "pose_model", "results/pose/models/{}/model.safetensors"),
        ("joint_angles", "opensim_model", "{}/dog.osim"),
    ],
)
def test_files_with_equal_name_size_and_mtime_have_distinct_identities(stage, setting, template):
    identities = set()
    for name in "ab":
        write_file(path := template.format(name), name)
        identities.add(get_identity(stage, {"sequence": "walk_0"}, kinematics={setting: path}))

    assert len(identities) == 2


def test_image_directories_with_equal_name_have_distinct_identities():
    write_file("coco.json", json.dumps({"images": [{"file_name": "0.jpg"}]}))
    identities = set()
    for name in "ab":
        write_file(f"{name}/images/0.jpg", name)
        tests = [{"annotations": "coco.json", "images": f"{name}/images"}]
        identities.add(get_identity("evaluate", {"task": "finetune"}, finetune={"tests": tests}))

    assert len(identities) == 2


def test_marker_files_with_equal_name_size_and_mtime_have_distinct_identities():
    before = get_identity("align", {"view": "walk_0"})

    write_csv(Path("captures.csv"), [build_sheet_row(0) | {"markers": "walk_1/markers.c3d"}])

    assert get_identity("align", {"view": "walk_0"}) != before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["finetune"], "The test split has no subject"),
        (["wild_dataset", "--config", "background={photos: photos}"], "has 1 distinct photo"),
    ],
)
def test_workflow_stops_before_any_job(tmp_path, arguments, message):
    write_file("config.yaml", "captures: captures.csv")
    write_file("photos/a.jpg", "photo")

    assert message in run_snakemake(tmp_path, *arguments, succeeds=False)
    assert not list(Path("results").glob("logs/**/*.log"))


@pytest.mark.parametrize(
    ("test_subjects", "message"),
    [({}, "test split has no labeled image"), ({1: NAMES[3:]}, "none of the model's keypoints")],
)
def test_unusable_test_set_is_an_error_before_training(tmp_path, test_subjects, message):
    marker_sets = {0: NAMES[:3], 1: NAMES[3:]}
    for split, subjects in (("train", {0: NAMES[:3]}), ("test", test_subjects)):
        write_set(get_annotation_path(tmp_path / "wild", split), subjects, 1, marker_sets)
    model = tmp_path / "pose/models/run/model.safetensors"
    parameters = TrainParameters(
        architecture="small",
        seed=0,
        train=(StudySource("wild", "train"),),
        **Training().model_dump(exclude={"seeds"}),
    )
    tests = {"wild": StudySource("wild", "test")}

    with pytest.raises(InputError, match=message):
        train_job.run(parameters, "cpu", tmp_path, model, tmp_path / "curves.csv", tests=tests)

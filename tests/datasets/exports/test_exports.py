"""Each export, read back by its own tool where that installs beside rewild."""

import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
import sleap_io
import yaml
from numpy.testing import assert_allclose
from pose_data import NAMES, SIZE, write_set
from pycocotools.coco import COCO

from rewild.artifacts.paths import get_annotation_path
from rewild.datasets.coco_reader import read_split
from rewild.datasets.exports import deeplabcut
from rewild.datasets.exports import job as export_job
from rewild.errors import InputError
from rewild.models.yolo import import_ultralytics


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two marker sets and an empty split. The directory is moved after the export."""
    original = tmp_path_factory.mktemp("made") / "results"
    names_by_subject = {0: NAMES, 1: NAMES[:2:-1], 2: NAMES}
    for split, seeds in {"train": [0, 1], "val": [2], "test": []}.items():
        write_set(
            get_annotation_path(original / "wild", split),
            {seed: names_by_subject[seed] for seed in seeds},
            2,
            names_by_subject,
        )
    for name in ("yolo", "deeplabcut", "sleap", "mmpose"):
        export_job.run(original, original / "exports" / name, name, "wild")
    return shutil.move(original, tmp_path_factory.mktemp("moved") / "results")


@pytest.fixture(scope="module")
def train(results):
    return read_split(results / "wild", "train")


def test_exports_link_images_without_copying(results):
    image_paths = list((results / "exports").rglob("*.jpg"))

    assert len(image_paths) == 12 and all(
        path.is_symlink() and path.is_file() for path in image_paths
    )


def test_yolo_export_keeps_coordinates_and_trains(results, train, tmp_path):
    import_ultralytics(tmp_path / "settings")
    from ultralytics.models.yolo.pose import PoseTrainer

    description = results / "exports/yolo/data.yaml"
    (tmp_path / "settings/Ultralytics").mkdir(exist_ok=True)
    (tmp_path / "settings/Ultralytics/Arial.ttf").touch()  # prevents a font download
    options = {"epochs": 1, "imgsz": 64, "batch": 4, "workers": 0, "plots": False, "amp": False}
    trainer = PoseTrainer(
        overrides=options
        | {"model": "yolov8n-pose.yaml", "data": str(description), "project": str(tmp_path)}
    )

    trainer.train()

    labels = trainer.train_loader.dataset.labels
    keypoints = np.concatenate([label["keypoints"] for label in labels])
    assert_allclose(keypoints[..., 2], train.visibility_flags)
    is_labeled = train.visibility_flags > 0
    assert_allclose(
        (keypoints[..., :2] * SIZE - 0.5)[is_labeled], train.keypoints_px[is_labeled], atol=0.001
    )
    box_center, box_size = labels[0]["bboxes"].reshape(2, 2) * SIZE
    assert_allclose([*(box_center - box_size / 2), *box_size], train.boxes[0], atol=0.001)
    assert NAMES[trainer.data["flip_idx"][NAMES.index("l_hock")]] == "r_hock"
    assert trainer.loss.isfinite() and trainer.loss > 0


def test_deeplabcut_export_keeps_coordinates_and_splits(results, train):
    export_directory = results / "exports/deeplabcut"
    project = yaml.safe_load((export_directory / "config.yaml").read_text())
    views = [name.removeprefix("videos/").removesuffix(".mp4") for name in project["video_sets"]]

    table = pd.concat(
        pd.read_hdf(
            export_directory / "labeled-data" / view / "CollectedData_rewild.h5", "df_with_missing"
        )
        for view in views
    ).sort_index()

    splits = json.loads((export_directory / "splits.json").read_text())
    train_rows = table.iloc[splits["train"]][project["scorer"]][project["bodyparts"]]
    assert_allclose(train_rows.to_numpy().reshape(4, -1, 2), train.keypoints_px)
    assert {row[1] for row in table.index[splits["val"]]} == {"walk.2"}
    assert all(export_directory.joinpath(*row).is_file() for row in table.index)


def test_sleap_export_keeps_coordinates_and_images(results, train, monkeypatch):
    monkeypatch.chdir(results / "exports/sleap")

    labels = sleap_io.load_slp("train.slp")

    points = np.array([frame.instances[0].points for frame in labels])
    assert_allclose(points["xy"], train.keypoints_px)
    assert (points["visible"] == (train.visibility_flags > 0)).all()
    assert labels[3].image.shape == (*SIZE[::-1], 3)
    assert {"l_hock", "r_hock"} in [set(pair) for pair in labels.skeleton.symmetry_names]
    assert len(sleap_io.load_slp("test.slp")) == 0


def test_mmpose_export_merges_categories(results, train):
    export_directory = results / "exports/mmpose"

    coco = COCO(get_annotation_path(export_directory, "train"))

    keypoints = np.reshape(
        [annotation["keypoints"] for annotation in coco.anns.values()], (4, -1, 3)
    )
    assert_allclose(
        keypoints, np.dstack([np.nan_to_num(train.keypoints_px), train.visibility_flags])
    )
    assert list(coco.cats) == [1] and (export_directory / coco.imgs[1]["file_name"]).is_file()


def test_mmpose_export_lists_swaps_on_both_sides(results):
    info = runpy.run_path(str(results / "exports/mmpose/metainfo.py"))["dataset_info"]
    swaps = {keypoint["name"]: keypoint["swap"] for keypoint in info["keypoint_info"].values()}
    assert (swaps["l_elb"], swaps["r_elb"], swaps["poll"]) == ("r_elb", "l_elb", "")
    assert list(swaps) == NAMES and len(info["sigmas"]) == len(info["joint_weights"]) == 29


def test_mmpose_export_keeps_3d_point_outside_image(tmp_path):
    for split in ("train", "val", "test"):
        write_set(get_annotation_path(tmp_path / "wild", split), {0: NAMES, 1: NAMES[:2:-1]}, 1)
    source = json.loads((path := get_annotation_path(tmp_path / "wild", "train")).read_text())
    last = source["annotations"][1]
    last["keypoints"][:3], last["keypoints_3d"][0] = [0, 0, 0], [9000.0, 5.0, 2000.0]
    path.write_text(json.dumps(source))

    export_job.run(tmp_path, tmp_path / "mmpose", "mmpose", "wild")

    annotation = COCO(get_annotation_path(tmp_path / "mmpose", "train")).anns[2]
    assert (annotation["keypoints"][-3:], annotation["keypoints_3d"][-1]) == (
        [0, 0, 0],
        [9000, 5, 2000],
    )


def test_deeplabcut_export_excludes_test_subjects(tmp_path):
    for seed, split in enumerate(("train", "val", "test")):
        write_set(get_annotation_path(tmp_path / "wild", split), {seed: NAMES}, 1)
    splits = {split: read_split(tmp_path / "wild", split) for split in ("train", "val", "test")}

    deeplabcut.write_export(tmp_path / "export", splits, tmp_path / "wild")

    for project, expected in (("export", ["walk.0", "walk.1"]), ("export/test", ["walk.2"])):
        config = yaml.safe_load((tmp_path / project / "config.yaml").read_text())
        assert list(config["video_sets"]) == [f"videos/{view}.mp4" for view in expected]
        tables = sorted((tmp_path / project).glob("labeled-data/*/*.h5"))
        assert [table.parent.name for table in tables] == expected


def test_export_job_rejects_unknown_format(tmp_path):
    with pytest.raises(InputError, match=r'Unknown export format "coco".*"mmpose"'):
        export_job.run(tmp_path, tmp_path / "coco", "coco", "wild")
    assert not (tmp_path / "coco").exists()

"""The full pipeline with the real SAM 2.1 tiny, on simulated captures with known answers."""

import csv
import json
import os
import shutil

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pycocotools import mask as rle
from pycocotools.coco import COCO
from running import compute_iou, list_jobs, read_dataset, run_snakemake

from rewild import read_markers
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.io.images import read_image, write_image
from rewild.io.tables import write_csv
from rewild.io.video import read_frames, read_timestamps
from rewild.simulator.sheet import build_sheet_row

FRAMES = 8
BLUE = (200, 90, 20)
DATASETS = ("wild_dataset", "clean_dataset", "lab_dataset")
CONFIG = {
    "simulator": {"dogs": 2, "frames": FRAMES, "width": 960},
    "output": {"image_format": "png"},
    "background": {"photos": "photos"},
    "splits": {"val": 0, "test": 0},  # one photo is enough for one split
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    (directory / "config.yaml").write_text(json.dumps(CONFIG))
    write_image(directory / "photos/blue.png", np.full((90, 160, 3), BLUE, np.uint8))
    run_snakemake(directory, *DATASETS, "preview")
    return directory


def iter_with_truth(study, dataset):
    entries = read_dataset(study / "results" / dataset)
    assert len(entries) == 2 * FRAMES
    for _, image, annotation, _ in entries:
        capture = study / "results/simulated" / image["sequence"]
        with np.load(capture / "truth/truth.npz") as stored:
            truth = {
                key: stored[key][image["frame"]]
                for key in ("xy", "xyz", "visible", "mattes", "others")
            }
        for name in ("video", "truth/unmarked"):
            truth[name] = next(read_frames(capture / f"{name}.mp4", [image["frame"]]))
        yield read_image(study / "results" / dataset / image["file_name"]), image, annotation, truth


def test_labels_are_the_true_ones_and_3d_projects_onto_2d(study):
    for _, image, annotation, truth in iter_with_truth(study, "wild"):
        keypoints, camera = np.reshape(annotation["keypoints"], (-1, 3)), image["camera"]
        lens = np.array(camera["matrix"]), np.array(camera["distortions"])
        reprojected = cv2.projectPoints(
            np.array(annotation["keypoints_3d"]), np.zeros(3), np.zeros(3), *lens
        )[0]

        assert (keypoints[:, 2] == 1 + truth["visible"]).mean() > 0.85
        assert_allclose(keypoints[:, :2], truth["xy"], atol=0.5)
        assert_allclose(annotation["keypoints_3d"], truth["xyz"], atol=1.5)
        assert_allclose(reprojected[:, 0], keypoints[:, :2], atol=0.01)


def test_masks_hold_the_whole_dog_from_nose_to_tail(study):
    for _, _, annotation, truth in iter_with_truth(study, "wild"):
        mask, dog = rle.decode(annotation["segmentation"]) > 0, truth["mattes"] > 127

        assert compute_iou(mask, dog) > 0.93
        assert truth["others"].sum() > dog.sum() / 4 and truth["others"][mask].mean() < 0.02
        assert annotation["area"] == mask.sum()
        without_stray_hairs = cv2.medianBlur(dog.view(np.uint8), 7)
        assert_allclose(annotation["bbox"], cv2.boundingRect(without_stray_hairs), atol=10)


def test_lab_is_untouched_and_clean_has_lost_only_its_markers(study):
    for pixels, _, _, truth in iter_with_truth(study, "lab"):
        assert (pixels == truth["video"]).all()
    for pixels, _, _, truth in iter_with_truth(study, "clean"):
        x, y = truth["xy"][truth["visible"]].round().astype(int).T
        remaining_error, original_error = (
            cv2.absdiff(p, truth["truth/unmarked"])[y, x] for p in (pixels, truth["video"])
        )
        changed = np.argwhere((pixels != truth["video"]).any(axis=2))[:, None, ::-1]

        assert remaining_error.mean() < 0.25 * original_error.mean()
        assert np.linalg.norm(changed - truth["xy"], axis=2).min(axis=1).max() < 25


def test_wild_is_the_unmarked_dog_on_the_photo(study):
    for pixels, _, _, truth in iter_with_truth(study, "wild"):
        inside = cv2.erode(truth["mattes"], np.ones((7, 7))) == 255
        outside = cv2.dilate(truth["mattes"], np.ones((15, 15))) == 0

        assert cv2.absdiff(pixels, truth["truth/unmarked"])[inside].mean() < 6
        light = pixels[outside] / BLUE
        assert (np.ptp(light, axis=1) > 0.5).mean() < 0.001
        assert np.median(light) == pytest.approx(1, abs=0.02) and light[:, 0].min() < 0.7


def test_the_three_datasets_are_coco_and_hold_the_same_labels(study):
    wild, clean, lab = (read_dataset(study / "results" / name) for name in ("wild", "clean", "lab"))
    train = COCO(study / "results/wild/annotations/train.json")

    assert wild == clean == lab
    assert len({(split, image["subject"]) for split, image, _, _ in wild}) == 2
    assert len({image["id"] for _, image, _, _ in wild}) == 2 * FRAMES
    assert train.dataset["info"]["format_version"] == 1
    (dogs,) = train.dataset["categories"]
    pairs = {(dogs["keypoints"][a - 1], dogs["keypoints"][b - 1]) for a, b in dogs["flip_pairs"]}
    assert len(pairs) == 13 and ("l_hock", "r_hock") in pairs and len(dogs["skeleton"]) == 28
    assert train.annToMask(train.loadAnns(train.getAnnIds())[0]).shape == (540, 960)


def test_preview_and_job_logs_are_written(study):
    assert read_image(study / "results/preview/before_after.jpg").shape == (720, 1920, 3)
    assert len(read_timestamps(study / "results/preview/before_after.mp4")) == 2 * FRAMES
    assert "SAM ran" in (study / "results/logs/segment/walk_1.log").read_text()


def test_the_audit_reports_each_sequence_and_changes_no_dataset(study):
    before = read_dataset(study / "results/wild")

    assert list_jobs(run_snakemake(study, "audit")) == ["audit", "audit_view", "audit_view"]

    with (study / "results/audit/report.csv").open(encoding="utf-8-sig") as report:
        rows = list(csv.DictReader(report))
    assert [(row["sequence"], row["frames"], row["left_out"]) for row in rows] == [
        (f"walk_{n}", "8", "0") for n in (0, 1)
    ]
    for row in rows:
        assert float(row["residual_px"]) < 0.7 and int(row["markers_left"]) < FRAMES
        assert 0.4 < float(row["flicker"]) < 1.6 and 0.3 < float(row["decoy_auc"]) < 0.8
    assert read_dataset(study / "results/wild") == before


def test_several_backgrounds_repeat_the_labels(study, tmp_path):
    shutil.copytree(study, tmp_path / "copy")

    run_snakemake(
        tmp_path / "copy", "wild_dataset", "--config", "background={count: 2, photos: null}"
    )

    entries = read_dataset(tmp_path / "copy/results/wild")
    assert len({image["file_name"] for _, image, _, _ in entries}) == 4 * FRAMES
    (_, first, annotation, _), (_, second, other_annotation, _) = entries[:2]
    assert (
        annotation["keypoints"] == other_annotation["keypoints"]
        and first["frame"] == second["frame"]
    )
    images = [read_image(tmp_path / "copy/results/wild" / i["file_name"]) for i in (first, second)]
    assert cv2.absdiff(*images).mean() > 5


def test_second_run_does_nothing(study):
    assert "Nothing to be done" in run_snakemake(study, *DATASETS, "preview")


@pytest.mark.parametrize(
    ("setting", "per_sequence", "per_study"),
    [
        ("background={seed: 1}", "background composite", ""),
        ("segment={clean_plate: false}", "segment matte composite", ""),
        (
            "markers={diameter_mm: 9}",
            "align project inpaint segment matte background composite",
            "",
        ),
        ("splits={val: 0.3}", "", "splits"),
        ("segment={crop_px: 384}", "segment matte composite", "stage_weights"),
        ("background={method: diffusion}", "background composite", "stage_weights"),
        ("simulator={dogs: 1}", "", "simulated_sheet splits"),
    ],
)
def test_changed_setting_reruns_downstream_stages(study, setting, per_sequence, per_study):
    planned = list_jobs(run_snakemake(study, "wild_dataset", "--dry-run", "--config", setting))

    assert planned == sorted(
        [*per_sequence.split() * 2, *per_study.split(), "dataset", "wild_dataset"]
    )


def test_sheet_edits_rerun_only_changed_rows(study, tmp_path):
    lab = tmp_path / "day {1} 'of' $HOME"
    shutil.copytree(study / "results/simulated", lab)
    markers = read_markers(lab / "walk_1/markers.c3d")
    write_c3d(lab / "reversed.c3d", markers.names[::-1], markers.rate, markers.positions[:, ::-1])
    write_c3d(lab / "fewer.c3d", markers.names[3:], markers.rate, markers.positions[:, 3:])
    odd_row = build_sheet_row(0) | {"sequence": "../{é} $(touch x)"}
    reversed_row = build_sheet_row(1) | {"markers": "reversed.c3d"}
    fewer_row = build_sheet_row(1) | {"sequence": "a", "subject": "a", "markers": "fewer.c3d"}

    def run(rows, *options):
        write_csv(lab / "captures.csv", rows)
        (tmp_path / "config.yaml").write_text(json.dumps({"captures": str(lab / "captures.csv")}))
        return list_jobs(run_snakemake(tmp_path, "wild_dataset", *options))

    def read_points_by_name(directory, sequence):
        return [
            dict(zip(names, annotation["keypoints_3d"], strict=True))
            for _, image, annotation, names in read_dataset(directory / "results/wild")
            if image["sequence"] == sequence
        ]

    run([odd_row, reversed_row])
    before = {
        image["subject"]: split for split, image, *_ in read_dataset(tmp_path / "results/wild")
    }
    assert read_points_by_name(tmp_path, odd_row["sequence"]) == read_points_by_name(
        study, "walk_0"
    )
    assert read_points_by_name(tmp_path, "walk_1") == read_points_by_name(study, "walk_1")
    assert {path.name for path in tmp_path.iterdir()} == {
        lab.name,
        ".snakemake",
        "config.yaml",
        "results",
    }

    assert run([reversed_row, odd_row]) == []
    (tmp_path / "results/wild/images/mine").mkdir()
    assert run([fewer_row, reversed_row]).count("segment") == 1
    after = read_dataset(tmp_path / "results/wild")
    assert {split for split, image, *_ in after if image["subject"] == "dog_1"} == {before["dog_1"]}
    assert {len(names) for *_, names in after} == {26, 29}
    assert {p.name for p in (tmp_path / "results/wild/images").iterdir()} == {"a", "walk_1", "mine"}

    os.utime(lab / "fewer.c3d", (0, 0))  # as if an older file were put in its place
    assert run([fewer_row, reversed_row], "--dry-run").count("align") == 1

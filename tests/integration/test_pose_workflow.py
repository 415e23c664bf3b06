"""Training as users call it, on three dogs of which two cameras filmed the first."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from pose_data import NAMES, rotate_camera, write_animal3d, write_leg_model, write_set
from running import list_jobs, run_snakemake
from typer.testing import CliRunner

from rewild import read_markers
from rewild.cli import app
from rewild.datasets.coco_reader import read_split
from rewild.geometry.trajectories import resample_trajectories
from rewild.io.images import read_image, write_image
from rewild.io.tables import write_csv
from rewild.io.video import read_timestamps
from rewild.simulator import scene
from rewild.simulator.capture import write_capture
from rewild.simulator.sheet import TIME_OFFSET_S, build_sheet_row

FRAMES = 3
MODEL = "results/pose/models/small_clean_0/model.safetensors"
SHORT_TRAINING = {"input_px": 64, "epochs": 2, "batch": 2, "rate": 1e-3}
CONFIG = {
    "captures": "captures.csv",
    "align": {"method": "given"},
    "pose": SHORT_TRAINING
    | {"models": ["small"], "datasets": ["clean"], "epochs": 45, "batch": 3, "patience": 0}
    | {"input_px": 96, "rate_drops": [38], "colour_chance": 0},
    "animal3d": {"folder": "animal3d"},
    "finetune": SHORT_TRAINING
    | {"models": ["small_2d"], "tests": ["clean"]}
    | {"datasets": ["clean", {"annotations": "other/a/coco.json", "images": "other"}]},
    "kinematics": {"pose_model": MODEL, "opensim_model": "leg.osim", "min_confidence": 0},
    "exports": {"dataset": "clean", "formats": ["mmpose"]},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One dog is in all three splits under three names, so a brief training can know it."""
    directory, sample_camera = tmp_path_factory.mktemp("study"), scene.sample_camera
    write_capture(directory / "walk_0", 0, FRAMES, (640, 360))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            scene,
            "sample_camera",
            lambda *a: replace(rotate_camera(sample_camera(*a), 0.6), name="b"),
        )
        write_capture(directory / "walk_1", 0, FRAMES, (640, 360))
    names = {"sequence": "pass", "subject": "<b>rex", "split": "train"}
    rows = [
        build_sheet_row(0) | names | {"camera": "side"},
        build_sheet_row(1) | names | {"camera": "b"},
    ]
    for split in ("val", "test"):
        # An MP4 "free" box changes no frame, but the file is no longer a copy, which is refused.
        padding = (8 + len(split)).to_bytes(4) + b"free" + split.encode()
        (directory / f"{split}.mp4").write_bytes(
            (directory / "walk_0/video.mp4").read_bytes() + padding
        )
        rows.append(build_sheet_row(0) | dict.fromkeys(names, split) | {"video": f"{split}.mp4"})
    write_csv(directory / "captures.csv", rows)
    write_animal3d(directory / "animal3d")
    write_set(directory / "other/a/coco.json", {1: ["poll", "l_elb", "r_elb"]}, 1)
    (directory / "config.yaml").write_text(json.dumps(CONFIG))
    run_snakemake(directory, "pose_benchmark", "exports")
    return directory


def read_table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_pose_benchmark_writes_tables_and_report(study):
    (line,) = read_table(study / "results/pose/scores.csv")

    assert (line["model"], line["trained_on"], line["tested_on"]) == ("Small", "clean", "clean")
    assert float(line["MPJPE"]) < 40 and float(line["2D PCK"]) == 100 and not line["MPJPE low"]
    assert line["weights"].startswith("timm/resnet18") and float(line["ms"]) > 0
    assert [row["keypoint"] for row in read_table(study / "results/pose/keypoints.csv")] == NAMES
    page = (study / "results/pose/report.html").read_text()
    assert f"{float(line['MPJPE']):.1f}" in page and page.count("data:image/jpeg") == 2
    assert not (study / "results/work/train/pose/small_clean_0").exists()
    assert (study / "results/exports/mmpose/images/test/000000.jpg").is_file()


def test_added_seed_trains_one_more_model(study):
    planned = list_jobs(
        run_snakemake(study, "pose_benchmark", "-n", "--config", "pose={seeds: [0, 1]}")
    )

    assert planned == ["evaluate", "pose_benchmark", "pose_report", "train"]


def test_animal3d_benchmark_uses_equal_sizes_and_mapped_keypoints(study):
    run_snakemake(study, "animal3d_benchmark", "--config", "pose={epochs: 2}")

    lines = read_table(study / "results/animal3d/scores.csv")
    assert [(row["trained_on"], row["tested_on"]) for row in lines] == [
        ("animal3d", "animal3d"),
        ("clean", "animal3d"),
    ]
    assert all(
        float(row["MPJPE low"]) <= float(row["MPJPE"]) <= float(row["MPJPE high"]) for row in lines
    )
    assert len(read_table(study / "results/animal3d/keypoints.csv")) == 2 * 16
    for log in (study / "results/logs/train/animal3d").iterdir():
        assert f"images: [{2 * FRAMES}]" in log.read_text()
    assert "<td>withers</td><td>neck</td>" in (study / "results/animal3d/report.html").read_text()


def test_finetune_reports_initial_weights_of_each_run(study):
    run_snakemake(study, "finetune")

    pretrained, scratch = read_table(study / "results/finetune/scores.csv")
    assert (pretrained["start"], scratch["weights"]) == ("pretrained", "scratch")
    assert "resnet18" in pretrained["weights"] and "PCK@0.05" in scratch and "MPJPE" not in scratch
    log = study / "results/logs/train/finetune/small_2d_scratch_0.log"
    assert f"images: [{2 * FRAMES}, 1]" in log.read_text()


def test_joint_angles_target_writes_trc_and_mot(study):
    write_leg_model(study / "leg.osim")
    run_snakemake(study, "joint_angles")

    triangulated, mocap = (
        read_markers(study / p) for p in ("results/kinematics/pass.trc", "walk_0/markers.c3d")
    )
    x, y, z = resample_trajectories(
        mocap.positions, 100, TIME_OFFSET_S + np.arange(FRAMES) / 30
    ).transpose(2, 0, 1)
    assert np.linalg.norm(triangulated.positions - np.dstack([x, z, -y]), axis=2).mean() < 45
    assert "knee_angle" in (study / "results/kinematics/pass.mot").read_text()


def run_predict(study, source, out, *options, succeeds=True):
    arguments = ["predict", str(study / MODEL), str(source), "--out", str(out), *options]
    run = CliRunner().invoke(app, arguments)
    assert (run.exit_code == 0) == succeeds and "Traceback" not in run.output, run.output
    assert run.exception is None or isinstance(run.exception, SystemExit)
    return read_table(out / "keypoints.csv") if succeeds else run.output


def get_columns(rows, *names):
    return np.array([[float(row[name]) for name in names] for row in rows]).reshape(
        -1, 29, len(names)
    )


def test_predict_detects_subject_in_video(study, tmp_path):
    truth = read_split(study / "results/clean", "test")

    rows = run_predict(study, study / "walk_0/truth/unmarked.mp4", tmp_path / "out")

    assert np.linalg.norm(get_columns(rows, "x", "y") - truth.keypoints_px, axis=2).mean() < 10
    rooted = truth.points_mm - truth.points_mm[:, NAMES.index("sacrum"), None]
    assert np.linalg.norm(get_columns(rows, "x_mm", "y_mm", "z_mm") - rooted, axis=2).mean() < 70
    assert len(read_timestamps(tmp_path / "out/overlay.mp4")) == FRAMES


def test_predict_accepts_box_and_image_directory(study, tmp_path):
    truth = read_split(study / "results/clean", "test")
    image, box = read_image(truth.samples[0].path), ",".join(map(str, truth.boxes[0]))
    write_image(tmp_path / "in/=a.png", image)
    write_image(tmp_path / "in/=a.jpg", image[:-9, :-9])

    rows = run_predict(study, tmp_path / "in", tmp_path / "out", "--box", box)

    assert np.linalg.norm(get_columns(rows, "x", "y") - truth.keypoints_px[0], axis=2).mean() < 7
    assert rows[0]["image"] == "'=a.jpg"
    assert (read_image(tmp_path / "out/overlays/=a.png.jpg") != image).any()
    for source, out, box, message in (
        ("in", "out", "1,2,3,4", "already exists"),
        ("in", "new", "1,2,3", "Give x,y,width,height"),
        ("in", "new", "900,2,3,4", "--box lies outside an image"),
        ("gone.mp4", "new", "1,2,3,4", "gone.mp4 cannot be read"),
    ):
        output = run_predict(study, tmp_path / source, tmp_path / out, "--box", box, succeeds=False)
        assert message in output and not (tmp_path / "new").exists()

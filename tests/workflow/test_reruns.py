"""Which stages each setting, cell and file reaches. Snakemake then adds the stages after them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rewild.config import Settings, flatten_settings
from rewild.io.tables import write_csv
from rewild.simulator.sheet import build_sheet_row
from rewild.workflow.jobs import describe_differences
from rewild.workflow.machine import Machine
from rewild.workflow.study import Study

PER_ROW = "align check_view project inpaint segment matte background composite frames audit_view"
JOBS = {stage: (stage, {"view": "walk_0"}) for stage in PER_ROW.split()} | {
    **{stage: (stage, {}) for stage in ("check", "audit", "review", "splits", "preview")},
    **{name: ("dataset", {"dataset": name}) for name in ("wild", "lab")},
    **{f"{s}_weights": ("weights", {"stage": s}) for s in ("inpaint", "segment", "matte")},
    "background_weights": ("weights", {"stage": "background"}),
    "other_row": ("align", {"view": "walk_1"}),
    "simulate": ("simulate", {"seed": "0"}),
    "simulated_sheet": ("simulated_sheet", {}),
    "export": ("export", {"format": "yolo"}),
    "backbone": ("backbone", {"model": "dinov2_s"}),
    "pose": ("train", {"task": "pose", "run": "dinov2_s_wild_0"}),
    "animal3d": ("train", {"task": "animal3d", "run": "dinov2_s_wild_0"}),
    "finetune": ("train", {"task": "finetune", "run": "vitpose_b_pretrained_0"}),
    **{f"{t}_test": ("evaluate", {"task": t}) for t in ("pose", "animal3d", "finetune")},
    **{f"{t}_report": ("pose_report", {"task": t}) for t in ("pose", "animal3d", "finetune")},
    "triangulate": ("triangulate", {"sequence": "walk_0"}),
    "joint_angles": ("joint_angles", {"sequence": "walk_0"}),
}
BASE = {
    "captures": "captures.csv",
    "animal3d.folder": "a",
    "kinematics.opensim_model": "a.osim",
    "kinematics.pose_model": "a.safetensors",
}
CARDS = " wild lab"  # a dataset's card lists the settings
ALIGN = "align check_view other_row" + CARDS
TRAINING = {
    "input_px": 96,
    "epochs": 2,
    "patience": 2,
    "batch": 2,
    "rate": 0.1,
    "rate_drops": [1],
    "drop_by": 2,
    "warm_up_steps": 2,
    "colour_chance": 1,
    "box_jitter": 0,
    "rotate_deg": 2,
}
# Per setting: another value, and the stages that it changes.
SETTING_EFFECTS = {
    "captures": ("same.csv", ""),
    "results": ("elsewhere", ""),
    "preset": (
        "full",
        "inpaint segment matte background inpaint_weights segment_weights matte_weights "
        "background_weights" + CARDS,
    ),
    "device": ("cpu", "pose animal3d finetune pose_test animal3d_test finetune_test triangulate"),
    "on_row_error": ("skip", ""),
    "markers.diameter_mm": (9, "project " + ALIGN),
    "markers.shutter": (1, "project check_view" + CARDS),
    "keypoints.rename": ({"a": "b"}, "project check_view check" + CARDS),
    "keypoints.exclude": (["a"], "project check_view check" + CARDS),
    "keypoints.flip_pairs": ([["a", "b"]], "check" + CARDS),
    "keypoints.skeleton": ([["a", "b"]], "check" + CARDS),
    "calibration.unit": ("m", ALIGN),
    "align.method": ("given", "project " + ALIGN),
    "align.up": ("y", ALIGN),
    "frames.min_in_view": (1, "project check_view" + CARDS),
    "inpaint.method": ("propainter_frames", "inpaint inpaint_weights" + CARDS),
    "inpaint.texture": (False, "inpaint" + CARDS),
    "segment.method": ("sam2", "segment segment_weights" + CARDS),
    "segment.model": ("other", "segment_weights"),
    "segment.yolo": ("a.pt", "segment segment_weights" + CARDS),
    "segment.key_frame_motion": (0, "segment" + CARDS),
    "segment.clean_plate": (False, "segment" + CARDS),
    "matte.method": ("vitmatte_tiles", "matte matte_weights wild"),
    "matte.erode_px": (9, "matte wild"),
    "matte.dilate_px": (9, "matte wild"),
    "background.method": ("diffusion", "background background_weights wild"),
    "background.count": (2, "background composite wild"),
    "background.seed": (1, "background wild"),
    "wild.decoys": (False, "matte wild"),
    "wild.shadow": (False, "composite wild"),
    "wild.match": (False, "background composite wild"),
    "output.image_format": ("png", "composite frames audit_view review preview" + CARDS),
    "splits.val": (0.3, "splits" + CARDS),
    "splits.test": (0.3, "splits" + CARDS),
    **{f"pose.{key}": (value, "pose animal3d") for key, value in TRAINING.items()},
    "pose.flip": (True, "pose animal3d"),
    "pose.root": ("poll", "pose"),
    "pose.models": (["dinov2_s"], "pose_report animal3d_report"),
    "pose.seeds": ([0, 1], "pose_report animal3d_report"),
    "pose.datasets": (["lab", "wild", "clean"], "pose_test pose_report animal3d_report"),
    "animal3d.folder": ("b", "animal3d animal3d_test animal3d_report"),
    "animal3d.markers": (
        {"nose": "a", "neck": "b", "chin": "c"},
        "animal3d animal3d_test animal3d_report",
    ),
    **{f"finetune.{key}": (value, "finetune") for key, value in TRAINING.items()},
    "finetune.flip": (False, "finetune"),
    "finetune.datasets": (["lab"], "finetune"),
    "finetune.tests": (["lab"], "finetune_test"),
    "finetune.models": (["vitpose_b"], "finetune_report"),
    "finetune.starts": (["pretrained"], "finetune_report"),
    "finetune.seeds": ([0, 1], "finetune_report"),
    "kinematics.pose_model": ("b.safetensors", "triangulate"),
    "kinematics.low_pass_hz": (6, "triangulate"),
    "kinematics.min_confidence": (0, "triangulate"),
    "kinematics.opensim_model": ("b.osim", "joint_angles"),
    "kinematics.scale": (False, "joint_angles"),
    "exports.dataset": ("lab", "export"),
    "exports.formats": (["yolo"], ""),
    "weights.folder": ("elsewhere", ""),
    "weights.pose": ({"dinov2_s": "other"}, "backbone"),
    "simulator.dogs": (9, "simulated_sheet"),
    "simulator.frames": (9, "simulate"),
    "simulator.width": (640, "simulate"),
    "simulator.handler": (False, "simulate"),
    "simulator.saturated": (True, "simulate"),
}
# These count under one method, and change nothing under another.
INPAINT_METHODS = "inpaint.method", "propainter_frames", "patch_net"
BACKGROUND_METHODS = "background.method", "diffusion", "photos"
METHOD_SETTING_EFFECTS = {
    "inpaint.model": ("other", "inpaint_weights", INPAINT_METHODS),
    "inpaint.window": (8, "inpaint" + CARDS, INPAINT_METHODS),
    "inpaint.long_side_px": (256, "inpaint" + CARDS, INPAINT_METHODS),
    "segment.crop_px": (256, "segment" + CARDS, ("segment.method", "sam2", "sam")),
    "matte.model": ("other", "matte_weights", ("matte.method", "vitmatte_tiles", "band")),
    "background.photos": ("photos", "background", ("background.method", "photos", "diffusion")),
    "background.model": ("other", "background_weights", BACKGROUND_METHODS),
    "background.prompts": (["a lawn"], "background wild", BACKGROUND_METHODS),
    "background.steps": (2, "background wild", BACKGROUND_METHODS),
    "background.yolo": ("a.pt", "background_weights wild", BACKGROUND_METHODS),
    "output.jpeg_quality": (9, "composite frames" + CARDS, ("output.image_format", "jpg", "png")),
}
ROWS = [build_sheet_row(seed) for seed in range(3)]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for sheet in ("captures.csv", "same.csv"):
        write_csv(Path(sheet), ROWS)
    for name in [
        *(f"photos/{letter}.jpg" for letter in "abc"),
        *(r[k] for r in ROWS for k in ("video", "markers", "calibration")),
    ]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name)


def compute_fingerprints(settings=None):
    config = {}
    for key, value in (BASE | (settings or {})).items():
        section, _, name = key.rpartition(".")
        (config.setdefault(section, {}) if section else config)[name] = value
    study = Study(config, Machine())
    return {
        name: study.build_job(stage).compute_fingerprint(wildcards)
        for name, (stage, wildcards) in JOBS.items()
    }


def find_changed_jobs(before, after):
    return {name for name in JOBS if before[name] != after[name]}


def test_no_setting_is_missing_from_the_tables():
    assert sorted([*SETTING_EFFECTS, *METHOD_SETTING_EFFECTS]) == sorted(
        key for key, _ in flatten_settings(Settings())
    )


@pytest.mark.parametrize("key", SETTING_EFFECTS)
def test_a_setting_changes_its_own_stages(key):
    value, stages = SETTING_EFFECTS[key]

    assert find_changed_jobs(compute_fingerprints(), compute_fingerprints({key: value})) == set(
        stages.split()
    )


@pytest.mark.parametrize("key", METHOD_SETTING_EFFECTS)
def test_a_method_s_setting_changes_its_stages_only_while_it_is_chosen(key):
    value, stages, (method, using, ignoring) = METHOD_SETTING_EFFECTS[key]

    for method_name, expected in ((using, stages), (ignoring, "")):
        before, after = (
            compute_fingerprints({method: method_name}),
            compute_fingerprints({method: method_name, key: value}),
        )
        assert find_changed_jobs(before, after) == set(expected.split())


@pytest.mark.parametrize(
    ("cells", "stages"),
    [
        ({"time_offset_s": "1"}, "align check_view"),
        ({"video_fps": "60"}, "align check_view"),
        ({"video": "walk_1/video.mp4"}, "align check_view splits"),
        ({"markers": "walk_1/markers.c3d"}, "align check_view"),
        ({"calibration": "walk_1/calibration.toml"}, "align check_view"),
        ({"subject": "rex"}, "splits" + CARDS),
        ({"split": "val"}, "splits"),
        ({"breed": "pug"}, ""),  # the ledger has settled the splits
        ({"notes": "lame"}, ""),
    ],
)
def test_a_cell_changes_the_stages_of_its_own_row(cells, stages):
    Path("results").mkdir()
    Path("results/splits.json").write_text(json.dumps({r["subject"]: "train" for r in ROWS}))
    before = compute_fingerprints()

    write_csv(Path("captures.csv"), [ROWS[0] | cells, *ROWS[1:]])

    assert find_changed_jobs(before, compute_fingerprints()) == set(stages.split())


def test_files_and_corrections_change_their_own_row():
    before = compute_fingerprints({"background.photos": "photos"})

    def find_changes():
        return find_changed_jobs(before, compute_fingerprints({"background.photos": "photos"}))

    Path("walk_0/calibration.toml").write_text("walk_0/calibration.toml")
    assert find_changes() == set()
    Path("corrections.json").write_text('{"sequences": [{"sequence": "walk_0", "drop": true}]}')
    assert find_changes() == {"segment", "review"}
    for photo in Path("photos").iterdir():
        os.utime(photo, (0, 0))
    os.utime("walk_1/video.mp4", (0, 0))
    assert find_changes() == {"segment", "review", "background", "other_row"}


def test_a_change_is_put_in_words():
    before = compute_fingerprints()["align"]
    os.utime("walk_0/video.mp4", (0, 0))

    now = compute_fingerprints({"align.up": "y"})["align"]

    assert list(describe_differences(before, now)) == [
        'up was "auto" and is "y"',
        "the video changed",
    ]
    assert list(describe_differences(None, now)) == ["there is no record of a finished run"]


def test_outside_files_move_for_free():
    def build_settings(directory):
        coco = {"annotations": f"{directory}/coco.json", "images": f"{directory}/images"}
        return {
            "animal3d.folder": f"{directory}/animal3d",
            "finetune.datasets": [coco],
            "finetune.tests": [coco],
            "kinematics.opensim_model": f"{directory}/dog.osim",
            "kinematics.pose_model": f"{directory}/dog.safetensors",
            "weights.pose": {"dinov2_s": f"{directory}/dino.pth"},
            "segment.model": f"{directory}/sam",
        }

    for name in [
        "coco.json",
        "animal3d/test.json",
        "dog.osim",
        "dog.safetensors",
        "dino.pth",
        "sam/a",
    ]:
        Path("here", name).parent.mkdir(parents=True, exist_ok=True)
        Path("here", name).write_text(name)
    before = compute_fingerprints(build_settings("here"))

    Path("here").rename("there")

    assert find_changed_jobs(before, compute_fingerprints(build_settings("there"))) == set()
    os.utime("there/coco.json", (0, 0))
    assert find_changed_jobs(before, compute_fingerprints(build_settings("there"))) == {
        "finetune",
        "finetune_test",
    }


def test_a_job_reads_the_user_s_own_weights_where_they_are_now():
    Path("there").mkdir()
    Path("segment.json").write_text('{"segment.model": {"given": "here"}}')
    study = Study({"captures": "captures.csv", "segment": {"model": "there"}}, Machine())
    study.build_job("segment").build_spec({"view": "walk_0"}).save(Path("spec.json"))
    script = (
        "import sys; from rewild.models.manifest import ModelManifest;"
        "from rewild.runner.process import run_job;"
        "run_job(lambda manifest, **_:"
        " print(ModelManifest.load(manifest).get_path('segment.model')),"
        " *sys.argv[1:])"
    )

    command = [sys.executable, "-c", script, "spec.json", "--log=log", "--manifest=segment.json"]

    assert subprocess.check_output(command, text=True) == "there\n"


def test_two_test_sets_of_one_name_are_both_scored():
    tests = [{"annotations": f"{name}/val.json", "images": name} for name in ("park", "beach")]

    job = compute_fingerprints({"finetune.tests": ["wild", *tests]})["finetune_test"]

    assert [title for title, _ in job["settings"]["tests"]] == ["wild", "val.json", "val.json (3)"]

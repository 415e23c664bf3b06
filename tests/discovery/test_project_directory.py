import json
import shlex

import pytest
from typer.testing import CliRunner

from rewild.captures.sheet import read_sheet
from rewild.cli import app


def build_calibration(*cameras):
    return "".join(
        f'["{name}"]\nsize = [64, 48]\nmatrix = [[9, 0, 3], [0, 9, 2], [0, 0, 1]]\n'
        "distortions = [0, 0, 0, 0]\nrotation = [0, 0, 0]\ntranslation = [0, 0, 2]\n"
        for name in cameras
    )


@pytest.fixture
def run_init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_init(names, contents, *options, succeeds=True):
        for name, text in (dict.fromkeys(names.split(), "") | contents).items():
            (tmp_path / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "lab" / name).write_text(text)
        result = CliRunner().invoke(app, ["init", "lab", *options], catch_exceptions=False)
        assert (result.exit_code == 0) == succeeds, result.output
        return result.output

    return run_init


def read_row_summaries(directory):
    return {
        " ".join(
            [
                row.sequence,
                row.subject,
                *(
                    str(path.relative_to(directory / "lab"))
                    for path in (row.video, row.markers, row.calibration)
                ),
                row.camera or "-",
            ]
        )
        for row in read_sheet(directory / "captures.csv")
    }


def test_init_pairs_one_directory_per_trial(run_init, tmp_path):
    names = "dog/video.mp4 dog/markers.c3d dog/markers.trc dog/truth/unmarked.mp4 "
    names += "walkway_dog/video.mp4 walkway_dog/markers.c3d"

    output = run_init(
        names,
        {f"{name}/calibration.toml": build_calibration("a") for name in ("dog", "walkway_dog")},
    )

    assert read_row_summaries(tmp_path) == {
        f"{name} dog {name}/video.mp4 {name}/markers.c3d {name}/calibration.toml -"
        for name in ("dog", "walkway_dog")
    }
    assert "dog/truth/unmarked.mp4: dog/video.mp4 also looks like" in output


def test_init_prefers_nearest_calibration_then_same_stem(run_init, tmp_path):
    names = "rex/walk1.mp4 rex/walk1.c3d rex/walk2.mp4 rex/walk2.c3d bo/walk3.mp4 bo/walk3.c3d"
    files = "walk3.toml rex/walk1.toml rex/walk2.toml rex/room.toml bo/room.toml"

    run_init(names, dict.fromkeys(files.split(), build_calibration("a")))

    assert {row.split()[2]: row.split()[4] for row in read_row_summaries(tmp_path)} == {
        "rex/walk1.mp4": "rex/walk1.toml",
        "rex/walk2.mp4": "rex/walk2.toml",
        "bo/walk3.mp4": "bo/room.toml",
    }


def test_init_pairs_single_trial_with_generic_names(run_init, tmp_path):
    run_init("video.mp4 markers.c3d extra/other.mp4", {"calibration.toml": build_calibration("a")})

    assert read_row_summaries(tmp_path) == {
        "markers unknown video.mp4 markers.c3d calibration.toml -"
    }


def test_init_pairs_several_cameras_and_reports_unpaired_files(run_init, tmp_path):
    names = "Rex/Walk01.c3d Rex/Walk01.2111.2027.avi Rex/Walk01.2112.2027.avi "
    names += "Rex/Walk01.avi Rex/Walk10.2111.avi Rex/Walk02.c3d"

    output = run_init(
        names, {"Rex/cameras.toml": build_calibration("2111", "2112"), "old/calib.xcp": "<broken"}
    )

    assert read_row_summaries(tmp_path) == {
        f"Rex_Walk01 rex Rex/Walk01.{camera}.2027.avi Rex/Walk01.c3d Rex/cameras.toml {camera}"
        for camera in (2111, 2112)
    }
    assert 'Rex/Walk01.avi: its name does not say which of "2111", "2112"' in output
    assert "Rex/Walk10.2111.avi: no marker file goes with it" in output
    assert "Rex/Walk02.c3d: no video" in output and "calib.xcp is not an XML" in output


def test_init_pairs_parallel_trees_and_image_directories(run_init, tmp_path):
    frames = " ".join(f"video/dog2/trot_1/{index}.png" for index in range(3))

    run_init(
        f"mocap/dog1/trot1.c3d mocap/dog2/trot1.trc video/dog1/trot_1.MOV {frames}",
        {"c.toml": build_calibration("a")},
    )

    assert read_row_summaries(tmp_path) == {
        "dog1_trot1 dog1 video/dog1/trot_1.MOV mocap/dog1/trot1.c3d c.toml -",
        "dog2_trot1 dog2 video/dog2/trot_1 mocap/dog2/trot1.trc c.toml -",
    }


def test_init_matches_videos_named_after_cameras(run_init, tmp_path):
    cameras = {"calibration/Calib.toml": build_calibration("int_cam01_img", "int_cam02_img")}

    run_init("trial_1/videos/cam01.mp4 trial_1/videos/cam02.mp4 trial_1/pose-3d/take.trc", cameras)

    assert {
        (row.split()[1], row.split()[2], row.split()[-1]) for row in read_row_summaries(tmp_path)
    } == {
        ("unknown", f"trial_1/videos/cam0{index}.mp4", f"int_cam0{index}_img") for index in (1, 2)
    }


def test_init_pairs_3ddogs_release(run_init, tmp_path):
    images, optical = "Data/RGBD/Trimmed/d19_t1a/Images", "Data/Optical/Sync"
    frames = " ".join(
        f"{images}/{stream}/{index}.png" for stream in (101, 122) for index in range(3)
    )
    camera = "Metadata_Config/RGBD/Calib/v2022/d19_t1/Calib/cameras/cam-101.json"
    contents = {
        camera: json.dumps(
            {"camera": dict.fromkeys(("fx", "fy", "cx", "cy", "width", "height"), 9)}
        ),
        "Processing_Results/TrainingInfo/val.txt": "3\n19\n",
    }
    markers = f"{optical}/cam_local/optical_sync_align_d19_t1_a/101.txt"

    output = run_init(f"{frames} {markers} {optical}/optical_sync_align_d19_t1_a.txt", contents)

    assert read_row_summaries(tmp_path) == {f"d19_t1a d19 {images}/101 {markers} {camera} 101"}
    assert read_sheet(tmp_path / "captures.csv")[0].split == "val"
    assert "Not in the sheet" not in output


def test_init_overwrites_no_user_file(run_init, tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    files = "a.mp4 a.c3d", {"c.toml": build_calibration("a")}

    assert "config.yaml already exists" in run_init(*files)
    (tmp_path / "captures.csv").write_text("edited")
    assert "may contain your edits" in run_init(*files, succeeds=False)
    assert [(tmp_path / name).read_text() for name in ("config.yaml", "captures.csv")] == [
        "mine",
        "edited",
    ]
    assert sorted(path.name for path in (tmp_path / "lab").iterdir()) == [
        "a.c3d",
        "a.mp4",
        "c.toml",
    ]


def test_init_escapes_names_that_resemble_formulas(run_init, tmp_path):
    output = run_init(
        "=1+1.mp4 =1+1.c3d", {"c.toml": build_calibration("a")}, "--into", "lab", "--preset", "full"
    )

    assert "'=1+1,unknown,./=1+1.mp4,./=1+1.c3d" in (tmp_path / "lab/captures.csv").read_text()
    assert "preset: full" in (tmp_path / "lab/config.yaml").read_text()
    assert "non-commercial" in output and "AGPL" in output


def test_init_writes_nothing_without_pairs(run_init, tmp_path):
    assert "a.mp4: no calibration goes with it" in run_init("a.mp4 a.c3d", {}, succeeds=False)
    assert not (tmp_path / "captures.csv").exists()


def test_init_prints_command_that_confirms_ambiguous_subjects(run_init, tmp_path):
    trials = ("sand/rex/walk", "grass/rex/walk", "sand/ada/walk")
    names = " ".join(f"{trial}.{suffix}" for trial in trials for suffix in ("mp4", "c3d"))
    output = run_init(names, {"c.toml": build_calibration("a")})
    assert {row.subject for row in read_sheet(tmp_path / "captures.csv")} == {"unknown"}
    (command,) = [line for line in output.splitlines() if line.endswith("# ada, rex")]

    (tmp_path / "captures.csv").unlink()
    run_init("", {}, *shlex.split(command, comments=True)[3:])

    assert [row.subject for row in read_sheet(tmp_path / "captures.csv")] == ["rex", "ada", "rex"]


def test_init_rejects_subject_level_below_marker_file(run_init):
    files = "rex/a.mp4 rex/a.c3d", {"c.toml": build_calibration("a")}

    assert "selects no name in rex/a.c3d" in run_init(*files, "--subject-from", "2", succeeds=False)


def test_init_finds_captures_beside_work_and_logs_directories(run_init, tmp_path):
    run_init("work/a.mp4 work/a.c3d logs/day1.txt b.mp4 b.c3d", {"c.toml": build_calibration("a")})

    assert len(read_row_summaries(tmp_path)) == 2


def test_init_skips_and_reports_only_generated_directories(run_init, tmp_path):
    generated = "logs/started simulated/b.mp4 simulated/b.c3d "
    generated += " ".join(f"lab/images/a/{index}.jpg" for index in range(3))

    output = run_init(f"{generated} lab/a.mp4 lab/a.c3d", {"c.toml": build_calibration("a")})

    assert [row.split()[2] for row in read_row_summaries(tmp_path)] == ["lab/a.mp4"]
    assert "simulated: skipped" in output and "lab/images: skipped" in output

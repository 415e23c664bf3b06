"""Bad input ends the run with its row, its cause and its fix, and without a traceback."""

import csv
import re
import shutil

import pytest
from running import run_snakemake
from typer.testing import CliRunner

from rewild.cli import app
from rewild.io.images import read_image
from rewild.io.tables import write_csv
from rewild.simulator.capture import write_capture
from rewild.simulator.sheet import build_sheet_row

ROW = "captures.csv, line 2 (walk_0): "


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    directory = tmp_path_factory.mktemp("capture")
    write_capture(directory, seed=0, frames=3, size=(960, 540))
    return directory


@pytest.fixture
def run_failing(capture, tmp_path):
    shutil.copytree(capture, tmp_path / "walk_0")

    def run_failing(*settings, target="results/work/project/walk_0.npz", **cells):
        write_csv(tmp_path / "captures.csv", [build_sheet_row(0) | cells])
        arguments = [target, "--config", "captures=captures.csv", *settings]
        return run_snakemake(tmp_path, *arguments, succeeds=False)

    return run_failing


def test_every_missing_file_is_named_before_any_job(run_failing, tmp_path):
    output = run_failing(video="gone.mp4", markers="walk_0")

    assert ROW + "the video file gone.mp4 does not exist. Correct its path" in output
    assert ROW + "the markers file walk_0 cannot be read" in output
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"video": "walk_0/calibration.toml"}, "walk_0/calibration.toml holds no video"),
        ({"markers": "walk_0/video.mp4"}, "walk_0/video.mp4 is not a C3D file. Export"),
    ],
)
def test_an_unusable_file_is_named_with_its_row(run_failing, cells, message):
    assert ROW + message in run_failing(**cells)


def test_a_refused_row_does_not_hide_the_next_one(run_failing, tmp_path):
    calibration = tmp_path / "walk_0/calibration.toml"
    calibration.write_text(calibration.read_text().replace("479.5", "5000"))
    write_csv(tmp_path / "two.csv", [build_sheet_row(0), build_sheet_row(0) | {"sequence": "b"}])
    targets = [f"results/work/project/{view}.npz" for view in ("walk_0", "b")]

    output = run_snakemake(
        tmp_path, *targets, "-c1", "--config", "captures=two.csv", succeeds=False
    )

    assert "line 2 (walk_0): Refused" in output and "line 3 (b): Refused" in output
    assert "wrong camera or units" in output


def test_an_unchecked_offset_beyond_the_recording_is_refused(run_failing):
    output = run_failing("align={method: given}", time_offset_s="60")

    assert ROW + "walk_0/markers.c3d (0.60 s) has no marker during" in output


def test_init_then_check_reports_every_error_at_once_without_a_model(
    capture, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no_models"))
    shutil.copytree(capture, tmp_path / "lab/rex")
    study = tmp_path / "study"
    assert (
        CliRunner().invoke(app, ["init", str(tmp_path / "lab"), "--into", str(study)]).exit_code
        == 0
    )

    output = run_snakemake(study, "check", snakefile="Snakefile")
    assert re.search(r"line 2 \(rex\): 3 frames, offset 0.2[45]\d+ s, residual 0.\d+ px", output)
    assert read_image(study / "results/check/rex.jpg").shape[1] > 1280

    good = "../lab/rex/video.mp4,../lab/rex/markers.c3d,../lab/rex/calibration.toml"
    with (study / "captures.csv").open("a") as sheet:
        sheet.write("=b,rex,gone.mp4,gone.c3d,../lab/rex/calibration.toml,top\n")
        sheet.write(f"c,rex,{good},,dev\nd,rex,{good.replace('video', 'truth/unmarked')}\n")
    output = run_snakemake(study, "check", snakefile="Snakefile", succeeds=False)

    assert "The check found 3 errors" in output
    assert re.search(r'line 3 \(=b\): gone.mp4 .* gone.c3d .* no camera named "top"', output)
    assert 'line 4 (c): the split is "dev"' in output and "line 5 (d): Refused" in output
    with (study / "results/check/report.csv").open(encoding="utf-8-sig") as report:
        rows = {row["sequence"]: bool(row["fault"]) for row in csv.DictReader(report)}
    assert rows == {"rex": False, "'=b": True, "d": True, "": True}
    assert not (tmp_path / "no_models").exists()


def test_an_unknown_setting_suggests_the_nearest(run_failing):
    assert 'Did you mean "background.photos"?' in run_failing("background={photo: x}")


def test_missing_weights_say_what_to_fetch_or_set(run_failing, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    output = run_failing("weights={folder: empty}", "preset=paper", target="weights")

    assert output.count("Some models are not ready") == 1
    assert output.count("could not be downloaded from") == 5
    assert '- segment.model: "facebook/sam-vit-base" is no file or directory' in output
    assert "github.com/osmr/imgclsmob" in output and "set inpaint.method to patch_net" in output

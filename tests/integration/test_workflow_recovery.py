"""After any failure or move, the same command gives the result of an uninterrupted run."""

import csv
import json
import os
import random
import re
import resource
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from running import SNAKEFILE, list_jobs, read_dataset, run_snakemake, start_snakemake

from rewild.io.tables import write_csv
from rewild.simulator.capture import write_capture
from rewild.simulator.sheet import build_sheet_row

JOB_COUNT = 13


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fresh")
    write_capture(directory / "lab/walk_0", seed=0, frames=3, size=(960, 540))
    write_csv(directory / "lab/captures.csv", [build_sheet_row(0)])
    config = {"captures": "lab/captures.csv", "exports": {"formats": ["yolo"]}}
    (directory / "config.yaml").write_text(json.dumps(config))
    return directory


@pytest.fixture(scope="module")
def reference(template, tmp_path_factory):
    directory = shutil.copytree(template, tmp_path_factory.mktemp("unbroken") / "study")
    assert len(list_jobs(run_snakemake(directory, "wild_dataset"))) == JOB_COUNT + 1
    return directory


@pytest.fixture
def new_project(template, tmp_path):
    return shutil.copytree(template, tmp_path / "study")


@pytest.fixture
def project(reference, tmp_path):
    return shutil.copytree(reference, tmp_path / "moved")


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


def assert_same_as_reference(directory, reference):
    assert read_files(directory / "results/wild") == read_files(reference / "results/wild")
    assert read_files(directory / "lab") == read_files(reference / "lab")
    assert not [*directory.rglob(".draft-*"), *directory.rglob(".wild.*")]
    assert {p.name for p in directory.iterdir()} == {".snakemake", "config.yaml", "lab", "results"}


def read_until(run, text, times=1):
    while times and (line := run.stdout.readline()):
        times -= line.startswith(text)
    assert not times


@pytest.mark.parametrize("seed", range(3))
def test_run_killed_at_random_resumes(new_project, reference, seed):
    """Each seed has its own third of the jobs that do work."""
    rng = random.Random(seed)
    run = start_snakemake(new_project, "wild_dataset")
    read_until(run, "localrule", times=5 + 3 * seed + rng.randrange(2))
    time.sleep(rng.uniform(0, 0.5))
    for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert run.wait() == -signal.SIGKILL
    (new_project / "results/work/wild/.draft-1-walk_0").mkdir(parents=True)
    (new_project / "results/.wild.next/images").mkdir(parents=True, exist_ok=True)

    assert "--unlock" in run_snakemake(new_project, "wild_dataset", succeeds=False)
    run_snakemake(new_project, "--unlock")
    run_snakemake(new_project, "wild_dataset")

    assert_same_as_reference(new_project, reference)


def test_killed_job_and_full_disk_are_reported_and_lose_no_work(new_project, reference):
    run, log = (
        start_snakemake(new_project, "wild_dataset"),
        new_project / "results/logs/segment/walk_0.log",
    )
    read_until(run, "localrule segment")
    while not log.exists():
        time.sleep(0.01)
    for process in psutil.Process(run.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if {"rewild.runner", "segment"} <= {*process.cmdline()}:
                process.kill()  # as the kernel does
    output = run.communicate()[0]
    assert "(walk_0): The job of results/logs/segment/walk_0.log ended early" in output

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    output = run_snakemake(new_project, "wild_dataset", succeeds=False, preexec_fn=limit_file_size)
    assert "Check the disk's space" in output and "1 of 1 rows failed" in output

    assert "inpaint" not in list_jobs(run_snakemake(new_project, "wild_dataset"))
    assert_same_as_reference(new_project, reference)


def test_moved_project_keeps_exact_reruns_without_snakemake_directory(project):
    shutil.rmtree(project / ".snakemake")
    absolute = (
        f"captures={project}/lab/captures.csv",
        f"results={project}/results",
    )
    with (project / "config.yaml").open("a") as config:
        config.write("\n# a comment\n")

    assert "Nothing to be done" in run_snakemake(project, "wild_dataset", "--config", *absolute)
    output = run_snakemake(project, "wild_dataset", "-n", "--config", "background={seed: 4}")
    assert list_jobs(output) == ["background", "composite", "dataset", "wild_dataset"]
    assert "seed was 0 and is 4" in output


def add_rows(directory, *cells):
    write_csv(directory / "lab/captures.csv", [build_sheet_row(0) | row for row in [{}, *cells]])


def test_failed_and_touched_runs_keep_the_dataset_and_its_exports(project):
    run_snakemake(project, "exports")
    before = [read_files(project / "results" / name) for name in ("wild", "exports")]
    add_rows(project, {"sequence": "bad", "video": "walk_0/markers.c3d"})
    arguments = "wild_dataset", "--config", "wild={shadow: false}"

    output = run_snakemake(project, *arguments, succeeds=False, is_compact=True)

    assert "line 3 (bad)" in output and "1 of 2 rows failed" in output
    assert output.endswith("on_row_error=skip\n") and "Error in rule" not in output
    assert [read_files(project / "results" / name) for name in ("wild", "exports")] == before
    run_snakemake(project, "--touch", *arguments)
    assert [read_files(project / "results" / name) for name in ("wild", "exports")] == before
    assert "Nothing to be done" in run_snakemake(project, *arguments)


def test_default_output_is_a_progress_line_and_a_summary(project):
    arguments = "wild_dataset", "exports", "--config", "wild={shadow: false}"

    lines = run_snakemake(project, *arguments, is_compact=True).splitlines()

    assert len(lines) < 12
    assert re.fullmatch(r"100% \|#+\| 3/3 jobs, \d\d:\d\d elapsed", lines[-3])
    assert lines[-2:] == [
        "results/wild: 3 images (3 train, 0 val, 0 test)",
        "Wrote results/exports",
    ]
    assert "There is no image in val or test" in lines[-4]


def test_failed_dataset_job_keeps_the_dataset(project, reference):
    setting = "keypoints={skeleton: [[no_such, marker]]}"

    assert "no_such" in run_snakemake(project, "wild_dataset", "--config", setting, succeeds=False)

    assert_same_as_reference(project, reference)


def test_new_labels_remove_the_export_but_no_user_file(project):
    results = project / "results"
    run_snakemake(project, "exports")
    (results / "exports/yolo/best.pt").write_text("mine")
    os.utime(results / "exports/yolo/best.pt", (0, 0))

    run_snakemake(project, "wild_dataset", "--config", "keypoints={skeleton: [[poll, l_hock]]}")

    assert not (results / "exports/yolo").exists()
    assert read_files(results / "kept") == {Path("yolo_1/best.pt"): b"mine"}


def test_skip_publishes_the_good_rows_and_lists_the_others(project, reference):
    wild = project / "results/wild"
    add_rows(
        project,
        {"sequence": "corrupt", "video": "walk_0/markers.c3d"},
        {"sequence": "missing", "markers": "gone.c3d"},
        {"sequence": "mistyped", "split": "dev"},
    )
    arguments = "--config", "on_row_error=skip", f"captures={project}/lab/captures.csv"

    output = run_snakemake(project, "wild_dataset", "review", *arguments, is_compact=True)

    assert read_dataset(wild) == read_dataset(reference / "results/wild")
    assert "Skipped missing: the markers file gone.c3d does not exist" in output
    card = (wild / "card.json").read_text()
    reasons = {row["sequence"]: row["reason"] for row in json.loads(card)["skipped_rows"]}
    table = csv.DictReader((wild / "left_out.csv").read_text().splitlines())
    assert {row["sequence"]: row["reason"] for row in table} == reasons
    assert reasons["corrupt"].startswith("markers.c3d cannot be read as a video")
    assert "gone.c3d does not exist" in reasons["missing"] and '"dev"' in reasons["mistyped"]
    assert str(project) not in card
    assert "Nothing to be done" in run_snakemake(project, "wild_dataset", "review", *arguments)
    add_rows(project, {"sequence": "corrupt", "video": "walk_0/markers.c3d"})
    assert "line 3 (corrupt)" in run_snakemake(project, "wild_dataset", succeeds=False)


def test_deleted_image_and_truncated_work_file_are_rebuilt(project, reference):
    (project / "results/wild/images/walk_0/000001.jpg").unlink()
    assert list_jobs(run_snakemake(project, "wild_dataset")) == ["dataset", "wild_dataset"]
    assert_same_as_reference(project, reference)

    matte = project / "results/work/matte/walk_0.gz"
    status = matte.stat()
    os.truncate(matte, status.st_size // 2)
    os.utime(matte, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert "matte" in list_jobs(run_snakemake(project, "wild_dataset"))
    assert_same_as_reference(project, reference)


def start_slow_run(directory):
    """Start a run, and return once the job `segment` has begun."""
    log = directory / "results/logs/segment/walk_0.log"
    log.unlink()
    arguments = "--config", "segment={clean_plate: false}", "on_row_error=skip"
    run = start_snakemake(directory, "wild_dataset", *arguments, start_new_session=True)
    read_until(run, "localrule segment")
    while not log.exists():
        time.sleep(0.01)
    return run


def test_video_replaced_during_a_run_fails_the_run(project, reference):
    run = start_slow_run(project)

    shutil.copy(
        project / "lab/walk_0/truth/unmarked.mp4",
        project / "lab/walk_0/video.mp4",
    )

    assert "video.mp4 changed during the run" in run.communicate()[0] and run.returncode
    assert read_files(project / "results/wild") == read_files(reference / "results/wild")


def test_interrupt_prints_no_traceback_and_keeps_the_dataset(project, reference):
    run = start_slow_run(project)

    os.killpg(run.pid, signal.SIGINT)

    output = run.communicate()[0]
    assert "Traceback" not in output and "Finished work is kept" in output
    assert read_files(project / "results/wild") == read_files(reference / "results/wild")


def test_second_project_cannot_use_results_until_the_first_ends(project, tmp_path):
    arguments = (
        "--config",
        f"captures={project}/lab/captures.csv",
        f"results={project}/results",
    )
    run = start_slow_run(project)
    os.killpg(run.pid, signal.SIGSTOP)

    try:
        output = run_snakemake(tmp_path, "splits", *arguments, succeeds=False)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()

    assert "Another project is running" in output
    run_snakemake(tmp_path, "splits", *arguments)


def test_user_directory_is_rejected_as_a_dataset_even_beside_logs(new_project):
    (new_project / "logs").mkdir()
    before = read_files(new_project / "lab")

    output = run_snakemake(new_project, "lab_dataset", "--config", "results=.", succeeds=False)

    assert (
        "lab was not made by this workflow" in output and read_files(new_project / "lab") == before
    )


def test_local_run_with_jobs_option_limits_cores_and_gpus(project):
    output = run_snakemake(project, "splits", "--forceall", "--jobs", "4", "--no-hooks")

    assert f"Provided cores: {min(len(os.sched_getaffinity(0)), 8)}" in output
    assert re.search(r"Provided resources: .*gpu", output)


def test_module_of_another_workflow_runs_offline(project):
    (project / "Snakefile").write_text(
        "from rewild.workflow.machine import workflow_file\n"
        "module rewild:\n"
        "    snakefile: workflow_file()\n"
        "    config: {'captures': 'lab/captures.csv', 'segment': {'clean_plate': False}}\n"
        "use rule * from rewild as rewild_*\n"
        "rule mine:\n"
        "    input: rules.rewild_lab_dataset.input\n"
        "    output: 'mine.txt'\n"
        "    shell: 'ls results/lab/images/walk_0 > {output}'\n"
    )

    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    output = run_snakemake(project, "mine", snakefile="Snakefile", env=offline)

    assert list_jobs(output) == ["mine", "rewild_dataset", "rewild_lab_frames", "rewild_segment"]
    assert len((project / "mine.txt").read_text().split()) == 3


def test_lint_is_clean_and_the_report_shows_the_results(project):
    assert "good condition" in run_snakemake(project, "--lint")

    run_snakemake(project, "wild_dataset", "--report", "report.html")

    assert "card.json" in (project / "report.html").read_text()


def test_cluster_gets_one_job_per_sequence_with_resource_requests(new_project, reference):
    """The generic profile, with a scheduler that notes each request and runs the job at once."""
    submit = "sh -c 'echo $0 >> results/asked; sh $1 >&2; echo 1' "
    submit += "{threads},{resources.mem_mb},{resources.gpu}"
    profile = "--profile", SNAKEFILE.with_name("profiles") / "cluster"

    run_snakemake(
        new_project,
        "wild_dataset",
        *profile,
        "--cluster-generic-submit-cmd",
        submit,
        "--seconds-between-status-checks",
        "1",
    )

    sequence, dataset = (
        line.split(",") for line in (new_project / "results/asked").read_text().split()
    )
    assert 1000 < int(sequence[1]) < 4000 and sequence[2] == dataset[2] == "0"
    assert_same_as_reference(new_project, reference)

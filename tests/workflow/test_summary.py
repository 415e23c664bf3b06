import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

from rewild.artifacts.dataset_summary import DatasetSummary, SkippedRow
from rewild.datasets.annotations import warn_of_unusable_splits
from rewild.utils import progress
from rewild.workflow.console import format_progress, read_job_fraction
from rewild.workflow.summary import describe_dataset


def test_describe_dataset_lists_splits_and_reasons():
    summary = DatasetSummary(
        {"train": 1200, "val": 30, "test": 0},
        {"the mask jumps": 2},
        [SkippedRow("trot", "left", "a.c3d is not a C3D file.")],
    )

    assert list(describe_dataset(Path("results/wild"), summary)) == [
        "results/wild: 1,230 images (1,200 train, 30 val, 0 test)",
        "  Left out 2 frames: the mask jumps",
        "  Skipped trot left: a.c3d is not a C3D file.",
        "  Details: results/wild/left_out.csv",
    ]


def test_describe_dataset_truncates_a_long_list_of_skipped_rows():
    summary = DatasetSummary({"train": 1}, {}, [SkippedRow("trot", None, "error")] * 500)

    lines = list(describe_dataset(Path("wild"), summary))

    assert len(lines) == 13 and lines[-2] == "  Skipped 490 more rows"


@pytest.mark.parametrize(
    ("finished_count", "fraction", "expected"),
    [
        (1, 0.02, "  2% |                    | 1/40 jobs, 01:00 elapsed"),
        (10, 0.25, " 25% |#####               | 10/40 jobs, 01:00 elapsed, ETA 03:00"),
        (40, 1, "100% |####################| 40/40 jobs, 01:00 elapsed"),
    ],
)
def test_format_progress_extrapolates_the_finished_fraction(finished_count, fraction, expected):
    assert format_progress(finished_count, 40, fraction, elapsed_s=60) == expected


def test_read_job_fraction_parses_a_logged_progress_bar(tmp_path, caplog, monkeypatch):
    clock = iter(range(0, 1000, 10))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with caplog.at_level(logging.INFO, "rewild.progress"):
        list(progress.log_progress(range(3), 4))
    (tmp_path / "job.log").write_text("\n".join(["Started", *caplog.messages]))

    assert read_job_fraction(tmp_path / "job.log") == 0.75


def test_split_without_a_training_keypoint_gives_a_warning(caplog):
    warn_of_unusable_splits({"train": {"hip", "knee"}, "val": {"knee"}, "test": {"withers"}})

    (message,) = caplog.messages
    assert message.startswith("The test split shares no keypoint with train")

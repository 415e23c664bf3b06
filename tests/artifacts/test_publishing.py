"""A published directory is replaced in one step, and only rewild's own files are deleted."""

import os
from pathlib import Path

import pytest

from rewild.artifacts import publishing
from rewild.artifacts.directory_manifest import MANIFEST_NAME, find_damaged_file, list_files
from rewild.artifacts.publishing import link_files, publish_directory, unpublish_directory
from rewild.errors import InputError
from rewild.workflow.output_checks import reject_foreign_outputs

OLD = {"card.json": "old", "images/a/000000.jpg": "a"}
NEW = {"card.json": "new", "images/b/000000.jpg": "b"}
RELEASED = {
    "card.json": "old",
    "annotations/train.json": "old",
    "images/a/000000.jpg": "a",
    "images/a/.snakemake_timestamp": "",
}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_files(directory):
    names = set(list_files(directory)) - {MANIFEST_NAME}
    return {name: (directory / name).read_text() for name in names}


def publish_files(directory, files, keeps_user_files=True):
    with publish_directory(directory, directory.parent, keeps_user_files=keeps_user_files) as new:
        write_files(new, files)


@pytest.fixture(params=["exchange", "two_renames"])
def dataset(request, tmp_path, monkeypatch):
    if request.param == "two_renames":
        monkeypatch.setattr(publishing, "_exchange_paths", lambda *_: False)
    publish_files(tmp_path / "wild", OLD)
    return tmp_path / "wild"


def test_publish_replaces_all_files_and_leaves_no_temporary_directory(dataset):
    publish_files(dataset, NEW)

    assert read_files(dataset) == NEW and not (dataset / "images/a").exists()
    assert list(dataset.parent.iterdir()) == [dataset]


def test_failed_publish_keeps_previous_version(dataset):
    with (
        pytest.raises(OSError, match="full"),
        publish_directory(dataset, dataset.parent, keeps_user_files=True) as new,
    ):
        write_files(new, NEW)
        assert read_files(dataset) == OLD
        raise OSError("full")

    assert read_files(dataset) == OLD and list(dataset.parent.iterdir()) == [dataset]


def test_added_files_stay_in_a_dataset(dataset):
    user_files = {"notes.txt": "mine", "images/a/best.jpg": "mine"}
    write_files(dataset, user_files)

    publish_files(dataset, NEW)

    assert read_files(dataset) == NEW | user_files


def test_edited_file_of_equal_size_moves_to_kept(dataset):
    write_files(dataset, {"card.json": "own"})

    publish_files(dataset, NEW)

    assert read_files(dataset) == NEW
    assert read_files(dataset.parent / "kept") == {"wild_1/card.json": "own"}


def test_user_file_older_than_an_export_moves_to_kept(dataset):
    write_files(dataset, {"runs/best.pt": "mine"})
    os.utime(dataset / "runs/best.pt", (0, 0))

    publish_files(dataset, NEW, keeps_user_files=False)

    assert read_files(dataset) == NEW
    assert read_files(dataset.parent / "kept") == {"wild_1/runs/best.pt": "mine"}


def test_unpublish_keeps_user_links_and_does_not_follow_own_links(tmp_path):
    write_files(tmp_path, {"data/a.jpg": "a"})
    with publish_directory(tmp_path / "sleap", tmp_path, keeps_user_files=False) as new:
        (new / "images").symlink_to("../data")
    (tmp_path / "sleap/mine").symlink_to(tmp_path / "data")

    unpublish_directory(tmp_path / "sleap", tmp_path)

    assert sorted(list_files(tmp_path)) == ["data/a.jpg", "kept/sleap_1/mine"]


def test_job_killed_after_the_swap_loses_no_user_file(dataset, monkeypatch):
    write_files(dataset, {"notes.txt": "mine"})
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "_remove_old_version", lambda *_: None)
        publish_files(dataset, NEW)
    assert read_files(dataset) == NEW

    publish_files(dataset, NEW)

    assert read_files(dataset) == NEW | {"notes.txt": "mine"}
    assert list(dataset.parent.iterdir()) == [dataset]


def test_dataset_without_manifest_is_replaced_except_for_user_files(tmp_path):
    write_files(tmp_path / "wild", RELEASED | {"images/mine/000000.jpg": "mine"})
    reject_foreign_outputs(tmp_path, [tmp_path / "wild/card.json"], tmp_path / "no_record")

    publish_files(tmp_path / "wild", NEW)

    assert read_files(tmp_path / "wild") == NEW | {"images/mine/000000.jpg": "mine"}


def test_dataset_behind_a_symbolic_link_stays_there(tmp_path):
    (tmp_path / "disk/wild").mkdir(parents=True)
    (tmp_path / "wild").symlink_to("disk/wild")

    publish_files(tmp_path / "wild", NEW)

    assert (tmp_path / "wild").is_symlink() and read_files(tmp_path / "disk/wild") == NEW


def test_link_files_copies_where_hard_links_are_unsupported(tmp_path, monkeypatch):
    def refuse_link(*_):
        raise PermissionError

    write_files(tmp_path / "work", {"0.jpg": "a", ".snakemake_timestamp": ""})
    monkeypatch.setattr(Path, "hardlink_to", refuse_link)

    link_files(tmp_path / "work", tmp_path / "images")

    assert read_files(tmp_path / "images") == {"0.jpg": "a"}


@pytest.mark.parametrize(("checks_sizes", "expected"), [(True, "card.json"), (False, None)])
def test_find_damaged_file_reports_truncation_if_it_checks_sizes(dataset, checks_sizes, expected):
    assert find_damaged_file(dataset, checks_sizes) is None
    write_files(dataset, {"card.json": ""})

    assert find_damaged_file(dataset, checks_sizes) == expected


@pytest.mark.parametrize(
    ("user_file", "output"),
    [
        ("lab/images/walk/000001.jpg", "lab/annotations/train.json"),
        ("exports/yolo/data.yaml", "exports/yolo"),
        ("review/index.html", "review/index.html"),
        ("kinematics/walk.trc", "kinematics/walk.trc"),
    ],
)
def test_output_that_would_replace_a_user_file_is_rejected(tmp_path, user_file, output):
    write_files(tmp_path, {user_file: "mine", "logs/notes.log": "", "work/notes.txt": ""})

    with pytest.raises(InputError, match="was not made by this workflow"):
        reject_foreign_outputs(tmp_path, [tmp_path / output], tmp_path / "no_record")

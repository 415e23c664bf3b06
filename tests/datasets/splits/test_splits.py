import json
import shutil
from collections import Counter

import pytest

from rewild.datasets.splits import job as splits_job
from rewild.datasets.splits.assignment import assign_splits
from rewild.errors import InputError
from rewild.io.tables import write_csv

FRACTIONS = {"train": 0.6, "test": 0.2, "val": 0.2}


def test_assign_splits_stratifies_by_breed():
    breeds = {f"{breed}{index}": breed for breed in ("pug", "lab", "collie") for index in range(10)}

    assigned = assign_splits(breeds, {}, FRACTIONS)

    for breed in ("pug", "lab", "collie"):
        counts = Counter(split for dog, split in assigned.items() if breeds[dog] == breed)
        assert counts == {"train": 6, "val": 2, "test": 2}


def test_assign_splits_meets_fractions_with_one_subject_per_breed():
    assigned = assign_splits({str(index): str(index) for index in range(20)}, {}, FRACTIONS)

    assert Counter(assigned.values()) == pytest.approx({"train": 12, "val": 4, "test": 4}, abs=1)


@pytest.fixture
def assign_subjects(tmp_path):
    def assign_subjects(subjects):
        files = dict.fromkeys(("video", "markers", "calibration"), "x")
        rows = [
            {"sequence": subject, "subject": subject, "split": stated_split} | files
            for subject, stated_split in subjects.items()
        ]
        write_csv(tmp_path / "sheet.csv", rows)
        splits_job.run(
            tmp_path / "sheet.csv", tmp_path / "current_splits.json", tmp_path, val=0.15, test=0.15
        )
        return json.loads((tmp_path / "current_splits.json").read_text())

    return assign_subjects


def test_subjects_keep_their_split_when_rows_change(assign_subjects):
    first = assign_subjects(dict.fromkeys("mno", ""))
    assign_subjects(dict.fromkeys("abcdn", ""))
    last = assign_subjects(dict.fromkeys("abcdefonm", ""))

    assert sorted(first.values()) == ["test", "train", "val"]
    assert first.items() <= last.items()


def test_sheet_overrides_stored_split(assign_subjects):
    assert assign_subjects({"rex": ""}) == {"rex": "train"}
    assert assign_subjects({"rex": "test"}) == {"rex": "test"}


def test_corrupt_stored_splits_are_reported_and_kept(assign_subjects, tmp_path):
    (tmp_path / "splits.json").write_text('{"rex": "tr')

    with pytest.raises(InputError, match="Restore it"):
        assign_subjects({"rex": ""})
    assert (tmp_path / "splits.json").read_text() == '{"rex": "tr'


@pytest.fixture
def assign_rows(tmp_path):
    """Run the stage on rows of "sequence,subject,video,split". Missing videos are created."""

    def assign_rows(*rows):
        records = []
        for row in rows:
            record = dict(
                zip(("sequence", "subject", "video", "split"), row.split(","), strict=False)
            )
            if not (tmp_path / record["video"]).exists():
                (tmp_path / record["video"]).write_text(record["video"])
            records.append(record | {"markers": "m", "calibration": "c"})
        write_csv(tmp_path / "sheet.csv", records)
        splits_job.run(
            tmp_path / "sheet.csv", tmp_path / "current_splits.json", tmp_path, val=0.15, test=0.15
        )
        return json.loads((tmp_path / "current_splits.json").read_text())

    return assign_rows


@pytest.mark.parametrize("video", ["a.mp4", "link.mp4", "copy.mp4"])
def test_subjects_with_one_video_share_a_split(assign_rows, tmp_path, video):
    (tmp_path / "a.mp4").write_text("frames")
    (tmp_path / "link.mp4").symlink_to("a.mp4")
    shutil.copy(tmp_path / "a.mp4", tmp_path / "copy.mp4")

    assigned = assign_rows("1,rex,a.mp4", f"2,ada,{video}", "3,bo,b.mp4")

    assert assigned["rex"] == assigned["ada"] != assigned["bo"]


def test_subjects_with_copied_image_directories_share_a_split(assign_rows, tmp_path):
    for name, content in (("a", "frame"), ("b", "frame"), ("c", "other")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "0.png").write_text(content)

    assigned = assign_rows("1,rex,a", "2,ada,b", "3,bo,c")

    assert assigned["rex"] == assigned["ada"] != assigned["bo"]


def test_one_video_in_two_splits_of_the_sheet_is_an_error(assign_rows):
    with pytest.raises(InputError, match="the sheet puts them in train and test"):
        assign_rows("1,rex,a.mp4,train", "2,ada,a.mp4,test")


def test_one_video_in_two_stored_splits_is_an_error_until_the_sheet_decides(assign_rows, tmp_path):
    (tmp_path / "splits.json").write_text('{"rex": "train", "ada": "test"}')

    with pytest.raises(InputError, match=r"splits\.json puts them in train and test"):
        assign_rows("1,rex,a.mp4", "2,ada,a.mp4")
    assert assign_rows("1,rex,a.mp4,val", "2,ada,a.mp4") == {"rex": "val", "ada": "val"}


@pytest.mark.parametrize(
    "variant", ["Zoë  1", "Zoë\xa01", "Zoë1", "zoe_01", "Zo\u200bë 1", "\uff3aoë 1"]
)
def test_spelling_variants_share_a_split(assign_rows, variant):
    assigned = assign_rows("1,Zoë 1,a.mp4", f"2,{variant},b.mp4", "3,Zoë 11,c.mp4")

    assert assigned["Zoë 1"] == assigned[variant] != assigned["Zoë 11"]


@pytest.mark.parametrize("row", ["9,rex,new.mp4", "2,Max,new.mp4", "9,Max,b.mp4"])
def test_renamed_subject_keeps_its_split(assign_rows, row):
    assign_rows("1,ada,a.mp4,train", "2,Rex,b.mp4,val")

    assert assign_rows("1,ada,a.mp4", row)[row.split(",")[1]] == "val"


def test_renamed_subject_is_recognized_from_a_dataset_card(assign_rows, tmp_path):
    (tmp_path / "splits.json").write_text('{"ada": "train", "rex": "val"}')
    (tmp_path / "wild").mkdir()
    (tmp_path / "wild/card.json").write_text('{"sequences": [{"sequence": "2", "subject": "rex"}]}')

    assert assign_rows("1,ada,a.mp4", "2,max,b.mp4")["max"] == "val"
    stored = json.loads((tmp_path / "splits.json").read_text())
    assert stored == {"ada": "train", "rex": "val", "max": "val"}


@pytest.mark.parametrize("placeholder", ["unknown", "patients"])
def test_subjects_that_replace_a_placeholder_are_split(assign_rows, placeholder):
    assign_rows(*(f"{index},{placeholder},{index}.mp4" for index in range(3)))

    assigned = assign_rows(*(f"{index},dog{index},{index}.mp4" for index in range(3)))

    assert sorted(assigned.values()) == ["test", "train", "val"]


def test_deleting_stored_splits_assigns_subjects_again(assign_rows, tmp_path):
    assign_rows("1,rex,a.mp4,val")
    (tmp_path / "splits.json").unlink()

    assert assign_rows("1,rex,a.mp4") == {"rex": "train"}

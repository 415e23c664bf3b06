import csv
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewild.captures.sheet import REQUIRED_COLUMNS, read_sheet, read_sheet_with_errors
from rewild.errors import InputError

HEADER = "sequence,subject,video,markers,calibration,split,time_offset_s\n"
ROW = "007,Zoë,day/a.mp4,a.c3d,c.toml,val,-0.25\n"


@pytest.fixture
def read_rows(tmp_path):
    def read_rows(text):
        (tmp_path / "captures.csv").write_bytes(text.encode())
        return [replace(row, location="") for row in read_sheet(tmp_path / "captures.csv")]

    return read_rows


def test_read_sheet_keeps_cells_as_text_and_resolves_relative_paths(read_rows, tmp_path):
    (row,) = read_rows(HEADER + ROW)

    assert (row.sequence, row.subject, row.split, row.time_offset_s) == ("007", "Zoë", "val", -0.25)
    assert row.video == tmp_path / "day/a.mp4"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + (HEADER + ROW).replace("\n", "\r\n"),
        (HEADER + ROW).replace(",", ";").replace("0.25", "0,25"),
        (HEADER + ROW).replace(",", "\t"),
        (HEADER + ROW).replace("\n", "\r"),
        HEADER.replace("\n", ",notes\n") + ROW.replace("\n", ',"limps,\na, b, c, d, e, f, g"'),
        "notes," + HEADER + '"two\nlines",' + ROW,
        (HEADER + ROW).replace(",", " , "),
        "Gait study, spring\n\n" + HEADER + ",,,,,,\n" + ROW + "\n",
        HEADER.title().replace("_", " ") + ROW.replace("val", "Validation").replace("/", "\\"),
        HEADER.replace("\n", ",notes\n") + ROW.replace("\n", ',"limps, a little"\n'),
        HEADER + ROW.replace("ë", "e\u0308"),
    ],
)
def test_read_sheet_accepts_csv_dialects(read_rows, text):
    assert read_rows(text) == read_rows(HEADER + ROW)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "has no rows"),
        (ROW, "has no header"),
        (HEADER.replace("subject,", ""), 'lacks "subject"'),
        (HEADER.replace("time_offset_s", "offset_ms") + ROW, 'looks like "time_offset_s"'),
        (HEADER.replace("split", "spilt") + ROW, 'looks like "split"'),
        (HEADER + ROW.replace("0.25", "0,25"), "line 2 has more cells"),
        (HEADER + "\n" + ROW.replace("-0.25", "nan"), 'line 3 (007): time_offset_s is "nan"'),
        (HEADER + ROW.replace("a.c3d", ""), 'line 2 (007): "markers" is empty'),
        (HEADER + ROW.replace("val", "dev"), 'the split is "dev"'),
        (HEADER + ROW + ROW, "line 3 (007) repeats"),
        (HEADER + ROW + ROW.replace("007", "8").replace("val", "test"), "one split"),
        (HEADER + ROW + ROW.replace("007,Z", "8,z"), "Spell it one way"),
        (HEADER + ROW + ROW.replace("007,Z", "8,Z\xa0").replace("val", "test"), "one split"),
    ],
)
def test_read_sheet_reports_cause_of_invalid_sheet(read_rows, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_rows(text)


def test_read_sheet_with_errors_separates_row_errors_from_conflicts(tmp_path):
    path = tmp_path / "captures.csv"
    path.write_text(HEADER + ROW + ROW + ROW.replace("007", "8").replace("val", "dev"))

    sheet = read_sheet_with_errors(path)

    assert [(error.sequence, error.camera) for error in sheet.row_errors] == [("8", None)]
    assert str(sheet.row_errors[0]).startswith(f'{path}, line 4 (8): the split is "dev"')
    assert ["repeats" in conflict for conflict in sheet.conflicts] == [True]


def test_read_sheet_omits_invalid_rows(read_rows):
    assert read_rows(HEADER + ROW + ROW.replace("val", "dev")) == read_rows(HEADER + ROW)


@pytest.mark.parametrize(
    "notes",
    [
        ['"limps', "", ""],
        ['"limps', "", '"fine"'],
        ['"limps', 'height 20"', ""],
        ['"limps'],
        ['"limps', *[""] * 5000],
    ],
)
def test_read_sheet_reports_line_of_unclosed_quote(read_rows, notes):
    rows = [f"{index}{ROW.strip()},{note}\n" for index, note in enumerate(["", *notes])]

    with pytest.raises(InputError, match="line 3 has an unclosed quote"):
        read_rows(HEADER.replace("\n", ",notes\n") + "".join(rows))


def test_read_sheet_rejects_unclosed_quote_in_header(read_rows):
    with pytest.raises(InputError, match="line 1 has an unclosed quote"):
        read_rows(HEADER.replace("\n", ',"notes\n') + ROW.replace("\n", ',a"\n') + "8" + ROW)


@pytest.mark.parametrize("cell", ["1,000", "1.000", "2,500", "10,000"])
def test_read_sheet_rejects_ambiguous_frame_rate(read_rows, cell):
    with pytest.raises(InputError, match=f'video_fps is "{cell}", which is ambiguous'):
        read_rows(HEADER.replace("\n", ",video_fps\n") + ROW.replace("\n", f',"{cell}"\n'))


@pytest.mark.parametrize("cell", ["29,97", "29,970", "23.976", "60.000", "1000"])
def test_read_sheet_parses_decimal_frame_rate_and_offset(read_rows, cell):
    header = HEADER.replace("\n", ",video_fps\n")

    (row,) = read_rows(header + ROW.replace("-0.25", f'"0,125","{cell}"'))

    assert (row.time_offset_s, row.video_fps) == (0.125, float(cell.replace(",", ".")))


@given(
    st.lists(
        st.text("aé /.\\{}$'\"-", min_size=1).filter(str.strip), min_size=1, unique_by=str.strip
    )
)
def test_sheet_row_view_is_distinct_and_safe_for_any_name(tmp_path_factory, names):
    sheet = tmp_path_factory.mktemp("sheet") / "captures.csv"
    with sheet.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [REQUIRED_COLUMNS, *([name, "s", "v", "m", "c"] for name in names)]
        )

    rows = read_sheet(sheet)

    assert [row.sequence for row in rows] == [name.strip() for name in names]
    assert all(re.fullmatch(r"[a-z][\w-]*", row.view, re.ASCII) for row in rows)
    assert len({row.view for row in rows}) == len(names)

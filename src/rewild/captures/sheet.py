"""The sample sheet: one row per sequence and camera."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rewild.captures.sheet_row import FILE_COLUMNS, SheetRow
from rewild.captures.subjects import normalize_subject
from rewild.errors import InputError, find_closest_match, format_quoted
from rewild.io.files import read_text
from rewild.utils.limits import MAX_SHEET_MB, MAX_SHEET_ROWS

REQUIRED_COLUMNS = ("sequence", "subject", "video", "markers", "calibration")
OPTIONAL_COLUMNS = ("camera", "split", "breed", "time_offset_s", "video_fps")
_SPLIT_ALIASES = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
} | dict.fromkeys(("val", "valid", "validation"), "val")
_MAX_MAGNITUDE = 1e6
_FILE_EXTENSION = re.compile(r'\.[A-Za-z][A-Za-z0-9]{1,3}[\s"]*$')
# A thousands separator or a decimal one. "29,970" and "119,880" are standard decimal rates.
_AMBIGUOUS_RATE = re.compile(r"[1-9],[0-9]{3}|[1-9][0-9]{1,2},[05]00|[1-9]\.[0-9][05]0")


@dataclass(frozen=True)
class RowError:
    """An error in the cells of a single row. `sequence` is empty if that cell is."""

    location: str
    sequence: str
    camera: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


@dataclass(frozen=True)
class Sheet:
    rows: list[SheetRow]  # the valid rows
    row_errors: list[RowError]
    conflicts: list[str]  # errors between rows, which skipping a row must not hide


def read_sheet(path: Path) -> list[SheetRow]:
    """Return the valid rows, for a job. Only conflicts raise: the workflow gates row errors."""
    sheet = read_sheet_with_errors(path)
    if sheet.conflicts:
        raise InputError("\n".join(sheet.conflicts))
    return sheet.rows


def read_sheet_with_errors(path: Path) -> Sheet:
    """Parse the sheet. Raise `InputError` if it is malformed or has no valid row."""
    if not path.is_file():
        raise InputError(f"The sheet {path} is not a file. Check the captures setting.")
    text = read_text(path, MAX_SHEET_MB)
    try:
        return parse_rows(path, _read_records(path, unicodedata.normalize("NFC", text)))
    except csv.Error as error:
        raise InputError(f'{path} is not CSV: {error}. Save it as "CSV UTF-8".') from error


def parse_rows(path: Path, records: Iterable[tuple[int, dict[str, str]]]) -> Sheet:
    """Validate `records`, which are pairs of a line number and its cells."""
    rows, row_errors = [], []
    if len(lines := list(islice(records, MAX_SHEET_ROWS + 1))) > MAX_SHEET_ROWS:
        raise InputError(
            f"{path} has over {MAX_SHEET_ROWS:,} rows, the limit. Split the study in two."
        )
    for line, cells in lines:
        location = f"{path}, line {line} ({cells.get('sequence') or 'no name'})"
        try:
            rows.append(_parse_row(location, path.parent, cells))
        except InputError as error:
            sequence, camera = cells.get("sequence", ""), cells.get("camera") or None
            row_errors.append(RowError(location, sequence, camera, str(error)))
    if not rows:
        message = "\n".join(map(str, row_errors))
        raise InputError(message or f"{path} has no rows. Add one for each video.")
    return Sheet(rows, row_errors, list(_find_conflicts(rows)))


def _read_records(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    # The extra empty line is part of an earlier record only if a quote is open at the end.
    lines = [*io.StringIO(text, newline=None), "\n"]
    for delimiter in ",;\t|":
        records = _parse_records(path, lines, delimiter)
        for span, cells in records:
            header = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]
            if len(set(header) & set(REQUIRED_COLUMNS)) < 3:
                continue  # a title above the header, or the wrong delimiter
            _check_quotes(path, lines, span, delimiter, max_row_count=0)
            _check_header(f"{path}, line {span.stop}", header)
            for span, untrimmed in records:
                _check_quotes(path, lines, span, delimiter, max_row_count=1)
                cells = [cell.strip() for cell in untrimmed]
                record = dict(zip(header, cells, strict=False))
                if any("\n" in record.get(column, "") for column in FILE_COLUMNS):
                    raise _make_quote_error(path, span.start + 1)
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{path}, line {span.stop} has more cells than the header. "
                        f'Put quotes around any cell that holds "{delimiter}".'
                    )
                if any(cells):
                    yield span.stop, record
            return
    raise InputError(
        f"{path} has no header. Add a line with the columns {','.join(REQUIRED_COLUMNS)}."
    )


def _parse_records(
    path: Path, lines: list[str], delimiter: str
) -> Iterator[tuple[range, list[str]]]:
    """Yield the line indices and the cells of each CSV record."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            yield range(start, reader.line_num), cells
            start = reader.line_num
    except csv.Error as error:
        if reader.line_num > start + 1:  # a multi-line cell exceeded the parser's size limit
            raise _make_quote_error(path, start + 1) from error
        raise


def _check_quotes(
    path: Path, lines: list[str], span: range, delimiter: str, max_row_count: int
) -> None:
    """Reject a multi-line record that contains other rows. A multi-line note is valid."""
    if len(span) == 1:
        return
    row_count = sum(
        len(cells) >= len(REQUIRED_COLUMNS) and any(map(_FILE_EXTENSION.search, cells))
        for cells in (lines[index].split(delimiter) for index in span)
    )
    if span.stop == len(lines) or row_count > max_row_count:
        raise _make_quote_error(path, span.start + 1)


def _make_quote_error(path: Path, line_number: int) -> InputError:
    return InputError(
        f'{path}, line {line_number} has an unclosed quote ("), which makes the following lines '
        "part of one cell. Close the quote or remove it."
    )


def _check_header(location: str, header: list[str]) -> None:
    absent_columns = [
        column for column in REQUIRED_COLUMNS + OPTIONAL_COLUMNS if column not in header
    ]
    for column in header:
        if column in REQUIRED_COLUMNS + OPTIONAL_COLUMNS:
            if header.count(column) > 1:
                raise InputError(f'{location} has two columns "{column}". Remove one.')
        # Extra columns are allowed, but a misspelled offset or split must not be ignored as one.
        elif suggestion := find_closest_match(column, absent_columns, cutoff=0.75) or (
            "offset" in column
            and find_closest_match(column, {"time_offset_s"} & set(absent_columns), cutoff=0)
        ):
            raise InputError(
                f'{location}: the column "{column}" looks like "{suggestion}". '
                "Use that spelling, or rename the column to something dissimilar."
            )
    if missing_columns := [column for column in REQUIRED_COLUMNS if column in absent_columns]:
        raise InputError(f"{location}: the header lacks {format_quoted(missing_columns)}. Add it.")


def _parse_row(location: str, directory: Path, cells: dict[str, str]) -> SheetRow:
    if empty_columns := [column for column in REQUIRED_COLUMNS if not cells.get(column)]:
        raise InputError(
            f"{format_quoted(empty_columns)} is empty. Enter a value, or remove the row."
        )
    split = cells.get("split", "").lower()
    if split and split not in _SPLIT_ALIASES:
        raise InputError(f'the split is "{split}". Write train, val or test, or leave it empty.')
    video, markers, calibration = (
        directory / cells[name].replace("\\", "/") for name in FILE_COLUMNS
    )
    return SheetRow(
        location=location,
        sequence=cells["sequence"],
        subject=cells["subject"],
        video=video,
        markers=markers,
        calibration=calibration,
        camera=cells.get("camera") or None,
        split=_SPLIT_ALIASES.get(split),
        breed=cells.get("breed", "").casefold(),
        time_offset_s=_parse_number(cells, "time_offset_s", -math.inf, "seconds, such as -0.25"),
        video_fps=_parse_number(cells, "video_fps", 0, "frames per second, such as 60"),
    )


def _parse_number(
    cells: dict[str, str], column: str, lower_bound: float, example: str
) -> float | None:
    if not (cell := cells.get(column)):
        return None
    # Offsets have millisecond precision and are never thousands of seconds; frame rates can be.
    if column == "video_fps" and _AMBIGUOUS_RATE.fullmatch(cell):
        integer, decimal = re.sub("[,.]", "", cell), float(cell.replace(",", "."))
        raise InputError(
            f'{column} is "{cell}", which is ambiguous. Write {integer} or {decimal:g}.'
        )
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not (lower_bound < number and abs(number) < _MAX_MAGNITUDE):
        raise InputError(f'{column} is "{cell}". Write a number of {example}, or leave it empty.')
    return number


def _find_conflicts(rows: list[SheetRow]) -> Iterator[str]:
    # Comparisons ignore case, as the file systems of macOS and Windows do.
    row_by_view: dict[str, SheetRow] = {}
    row_by_subject: dict[str, SheetRow] = {}
    row_by_split_subject: dict[str, SheetRow] = {}
    for row in rows:
        if (earlier_row := row_by_view.setdefault(row.view.lower(), row)) is not row:
            yield (
                f"{row.location} repeats {earlier_row.location}. "
                "Rename one, or name each one's camera."
            )
        if (
            earlier_row := row_by_subject.setdefault(row.subject.casefold(), row)
        ).subject != row.subject:
            yield (
                f'{row.location}: the subject "{row.subject}" is "{earlier_row.subject}" in '
                f"{earlier_row.location}. "
                "Spell it one way, so that it stays in one split."
            )
        subject_key = normalize_subject(row.subject)
        if (
            row.split
            and (earlier_row := row_by_split_subject.setdefault(subject_key, row)).split
            != row.split
        ):
            yield (
                f'{row.location} puts "{row.subject}" in {row.split}, '
                f"but {earlier_row.location} in {earlier_row.split}. "
                "Give a subject one split, or training data leaks into evaluation."
            )

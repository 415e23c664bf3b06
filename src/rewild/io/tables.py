"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rewild.io.atomic import write_atomically

FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, records: list[dict[str, Any]], columns: Sequence[str] = ()) -> None:
    # Excel needs a byte order mark to decode non-ASCII text, but many scripts mishandle one.
    encoding = "utf-8" if str(records).isascii() else "utf-8-sig"
    columns = columns or list(dict.fromkeys(key for record in records for key in record))
    with open_csv_writer(path, columns, encoding) as write_record:
        for record in records:
            write_record(record)


@contextmanager
def open_csv_writer(
    path: Path, columns: Sequence[str], encoding: str
) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yield a record writer. A cell that would be a formula gets a leading apostrophe."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", newline="", encoding=encoding) as file,
    ):
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        yield lambda record: writer.writerow(
            {key: _escape_formula(cell) for key, cell in record.items()}
        )


def _escape_formula(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA_PREFIXES)
    return f"'{cell}" if is_formula and not re.fullmatch(r"-[0-9.]+", cell) else cell

"""With `on_row_error: skip`, a failed row's outputs are placeholders that hold its error."""

from collections.abc import Iterable
from pathlib import Path

from rewild.io.atomic import write_atomically

_SIGNATURE = b"rewild row error\n"
_NAME_IN_DIRECTORY = "row_error.txt"


def write_row_error(path: Path, message: str, is_directory: bool) -> None:
    with write_atomically(path) as temporary_path:
        if is_directory:
            temporary_path.mkdir()
        target = temporary_path / _NAME_IN_DIRECTORY if is_directory else temporary_path
        target.write_bytes(_SIGNATURE + message.encode(errors="replace"))


def read_row_error(path: Path) -> str | None:
    """Return the message of the placeholder at `path`, or None if it is a regular output."""
    try:
        with (path / _NAME_IN_DIRECTORY if path.is_dir() else path).open("rb") as file:
            return file.read().decode() if file.read(len(_SIGNATURE)) == _SIGNATURE else None
    except FileNotFoundError:
        return None


def strip_directories(message: str, paths: Iterable[Path]) -> str:
    """Shorten `paths` to their names in `message`: a dataset's card holds no path of the user's."""
    for path in sorted(paths, key=lambda path: -len(str(path))):
        message = message.replace(str(path), path.name or str(path))
    return message

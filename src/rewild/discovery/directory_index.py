"""An index that finds the files with the deepest common directory without a linear search."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


class DirectoryIndex:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._descendants: dict[Path, list[Path]] = defaultdict(list)
        for path in paths:
            for directory in path.parents:
                self._descendants[directory].append(path)

    def find_nearest(self, *paths: Path) -> tuple[int, list[Path]]:
        """Return the depth of the deepest directory shared with any of `paths`, and its files."""
        common_directories = {
            directory
            for path in paths
            for directory in path.parents
            if directory in self._descendants
        }
        depth = max((len(directory.parts) for directory in common_directories), default=-1)
        deepest = sorted(
            directory for directory in common_directories if len(directory.parts) == depth
        )
        return depth, [path for directory in deepest for path in self._descendants[directory]]

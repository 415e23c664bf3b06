"""Each subject's split, which files in the results directory store across runs.

`splits.json` maps subjects to splits. `subjects.json` maps rows and videos to subjects, so that a
renamed subject is recognized. Subjects that share a video or a normalized name share a split.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rewild.artifacts.paths import DATASETS, SPLITS, get_split_assignments_path
from rewild.captures.sheet_row import SheetRow
from rewild.captures.subjects import UNKNOWN_SUBJECT, normalize_subject
from rewild.datasets.splits.assignment import assign_splits
from rewild.errors import InputError
from rewild.io.atomic import write_json
from rewild.io.file_digests import DigestCache
from rewild.io.files import read_annotations
from rewild.utils.graphs import find_components

_HISTORY_FILE = "subjects.json"


@dataclass(frozen=True)
class SplitAssignments:
    splits: dict[str, str]  # of the sheet's subjects
    all_splits: dict[str, str]  # of every subject so far
    history: dict[str, str]  # the latest subject of every row key and video key so far

    def save(self, results: Path) -> None:
        write_json(get_split_assignments_path(results), self.all_splits)
        write_json(results / _HISTORY_FILE, self.history)


def update_split_assignments(
    rows: Iterable[SheetRow], results: Path, digests: DigestCache, val: float, test: float
) -> SplitAssignments:
    """A split comes from the sheet, else the stored name, else a former name, else the quotas."""
    rows = list(rows)
    stored_path = get_split_assignments_path(results)
    stored = _read_stored_splits(stored_path)
    history = _read_history(results) if stored else {}
    video_digests = {path: digests.get_sampled_digest(path) for path in {row.video for row in rows}}
    keys = {row: _get_history_keys(row, video_digests[row.video]) for row in rows}
    groups = _group_rows(rows, video_digests)
    former_names = {
        name: {history[key] for row in members for key in keys[row] if key in history}
        for name, members in groups.items()
    }
    spellings = defaultdict(list)
    for subject in stored:
        spellings[normalize_subject(subject)].append(subject)
    # A study's only subject that is replaced by several was a placeholder, not a respelling.
    is_placeholder = (
        len(stored) == 1
        and sum(map(bool, former_names.values())) > 1
        and not any(normalize_subject(row.subject) in spellings for row in rows)
    )

    fixed_splits = {}
    for name, members in groups.items():
        aliases = {
            alias for row in members for alias in spellings.get(normalize_subject(row.subject), [])
        }
        if not aliases and not is_placeholder:
            aliases = former_names[name] & stored.keys()
        # Of several former splits, train wins: nothing that was trained on is tested on.
        inherited = min((stored[alias] for alias in aliases), key=SPLITS.index, default=None)
        if split := _get_stated_split(members, stored, stored_path) or inherited:
            fixed_splits[name] = split
    breeds = {
        name: next((row.breed for row in reversed(members) if row.breed), "")
        for name, members in groups.items()
    }
    by_group = assign_splits(
        breeds, fixed_splits, {"train": 1 - val - test, "test": test, "val": val}
    )
    splits = {row.subject: by_group[name] for name, members in groups.items() for row in members}
    respelled = {
        alias: split
        for subject, split in splits.items()
        for alias in spellings.get(normalize_subject(subject), [])
    }
    history |= {key: row.subject for row in rows for key in keys[row]}
    history = {key: subject for key, subject in history.items() if subject != UNKNOWN_SUBJECT}
    return SplitAssignments(splits, stored | respelled | splits, history)


def _group_rows(rows: list[SheetRow], video_digests: dict[Path, str]) -> dict[str, list[SheetRow]]:
    """Group the rows that must share a split, under the first of their subjects."""

    def link_subjects() -> Iterator[tuple[str, str]]:
        by_name: dict[str, str] = {}
        by_video: dict[str, str] = {}
        for row in rows:
            yield row.subject, by_name.setdefault(normalize_subject(row.subject), row.subject)
            if digest := video_digests[row.video]:
                yield row.subject, by_video.setdefault(digest, row.subject)

    components = find_components((row.subject for row in rows), link_subjects())
    group_names = {subject: subjects[0] for subjects in components for subject in subjects}
    groups = defaultdict(list)
    for row in rows:
        groups[group_names[row.subject]].append(row)
    return groups


def _get_stated_split(
    rows: list[SheetRow], stored: dict[str, str], stored_path: Path
) -> str | None:
    """Return the split that the sheet, or else `stored`, gives to one group of rows."""
    in_sheet = {row.split: row for row in rows if row.split}
    stated = in_sheet or {stored[row.subject]: row for row in rows if row.subject in stored}
    spellings = {normalize_subject(row.subject) for row in stated.values()}
    # The sheet itself reports two splits for one name, together with its other conflicts.
    if len(stated) > 1 and not (in_sheet and len(spellings) == 1):
        (first_split, first), (second_split, second), *_ = stated.items()
        raise InputError(
            f'{first.location} and {second.location}: the subjects "{first.subject}" and '
            f'"{second.subject}" are linked by a shared video (or a copy of it) or by similar '
            f"names, but {'the sheet' if in_sheet else stored_path} puts them in "
            f"{first_split} and {second_split}. Correct the video or the subject, or give both the "
            "same value in the split column."
        )
    return next(iter(stated), None)


def _get_history_keys(row: SheetRow, video_digest: str) -> list[str]:
    return [f"sequence:{row.sequence}", *([f"video:{video_digest}"] if video_digest else [])]


def _read_history(results: Path) -> dict[str, str]:
    """Results without a history file have their sequences' subjects in the dataset cards."""
    path = results / _HISTORY_FILE
    if not path.exists():
        cards = (results / dataset / "card.json" for dataset in DATASETS)
        return {
            f"sequence:{entry['sequence']}": entry["subject"]
            for card in cards
            if card.is_file()
            for entry in read_annotations(card)["sequences"]
            if entry["subject"] != UNKNOWN_SUBJECT
        }
    history = _read_string_mapping(path)
    if history is None:
        raise InputError(f"{path} does not map sequences and videos to subjects. Delete it.")
    return history


def _read_stored_splits(path: Path) -> dict[str, str]:
    splits = _read_string_mapping(path) if path.exists() else {}
    if splits is None or any(split not in SPLITS for split in splits.values()):
        raise InputError(
            f"{path} does not map subjects to train, val or test. "
            "Restore it, or delete it to reassign all subjects."
        )
    return splits


def _read_string_mapping(path: Path) -> dict[str, str] | None:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return None
    is_valid = isinstance(content, dict) and all(isinstance(v, str) for v in content.values())
    return content if is_valid else None

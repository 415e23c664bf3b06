"""Infers each trial's subject from the paths of all marker files.

Two names for one subject leak it between splits, so names are used only if the tree has a single
plausible interpretation. Otherwise every trial gets `UNKNOWN_SUBJECT` until the user confirms.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from string import digits

from rewild.captures.subjects import UNKNOWN_SUBJECT
from rewild.discovery.path_tokens import extract_terms
from rewild.errors import InputError

FILE_NAME_SOURCE = "filename"
_SUBJECT_NOUN = (
    "subject|subj|sub|participant|patient|volunteer|athlete|actor|person|animal|individual|dog|cat"
    "|horse|sheep|pig|cow|mouse|rat|monkey"
)
_SUBJECT_DIRECTORY = re.compile(rf"({_SUBJECT_NOUN})s?|people|mice")
_NUMBERED_SUBJECT = re.compile(rf"({_SUBJECT_NOUN})\d+")
_SUBJECT_CODE = re.compile(r"(id|s|p|d)\d+")  # can also number a session, a pass or a day
_SESSION_CODE = re.compile(r"[stv]?\d+")
_TRIAL_TERM = re.compile(
    r"(walk|trot|run|canter|gallop|gait|squat|jump|sit|stand|turn|hop|sprint|balance|trial|take"
    r"|static|dynamic|test|train|val|pass|day|week|month|session|ses|visit|capture|study|pose"
    r"|treadmill|overground|stair|ramp|incline|decline|level|indoor|outdoor|barefoot|shod|slow|fast"
    r"|normal|left|right|pre|post|preop|postop|before|after|baseline|followup|follow|up|morning|afternoon"
    r"|control|healthy|lame|treated|group|cohort|condition|experiment|processed|backup|old|new)"
    r"(s|n?ing|ting|way)?\d*"
)
_DATE = re.compile(r"\d{6}|\d{8}|\d{1,4}[-_. ]\d{1,2}[-_. ]\d{1,4}|(19|20)\d\d")

Name = tuple[str, ...]  # the terms of one path component that can name a subject


@dataclass(frozen=True)
class InferredSubjects:
    subjects: dict[Path, str]
    # Set if the paths are ambiguous: the subjects that each value of --subject-from would give.
    alternatives: dict[str, list[str]] | None = None


def infer_subjects(paths: Collection[Path], subject_from: str | None = None) -> InferredSubjects:
    """`paths` are relative to the searched directory. `subject_from` is the user's choice."""
    if subject_from is not None:
        subjects = {path: _extract_subject(path, subject_from) for path in paths}
        for path in (path for path, subject in subjects.items() if not subject):
            raise InputError(
                f"--subject-from {subject_from} selects no name in {path}. Give the level of the "
                f"subjects' directories, counted from 1, or {FILE_NAME_SOURCE}."
            )
        return InferredSubjects(subjects)
    for infer in (_infer_from_numbers, _infer_from_parent_directory, _infer_from_variation):
        if inferred := infer(paths):
            return InferredSubjects(inferred)
    depth = max((len(path.parts) for path in paths), default=0)
    candidates = {
        source: sorted({_extract_subject(path, source) for path in paths})
        for source in [*map(str, range(1, depth)), FILE_NAME_SOURCE]
    }
    alternatives = {source: names for source, names in candidates.items() if all(names)}
    return InferredSubjects(dict.fromkeys(paths, UNKNOWN_SUBJECT), alternatives if paths else None)


def _extract_subject(path: Path, source: str) -> str:
    if source == FILE_NAME_SOURCE:
        return next(iter(extract_terms(Path(path.name))), "")
    levels = {str(level): name for level, name in enumerate(path.parent.parts, 1)}
    return " ".join(levels.get(source, "").casefold().split())


def _infer_from_numbers(paths: Collection[Path]) -> dict[Path, str] | None:
    """Match `subject4` or `dog_02` anywhere in every path."""
    matches = {
        path: set(filter(_NUMBERED_SUBJECT.fullmatch, extract_terms(path))) for path in paths
    }
    if any(len(names) != 1 for names in matches.values()):
        return None
    return {path: names.pop() for path, names in matches.items()}


def _infer_from_parent_directory(paths: Collection[Path]) -> dict[Path, str] | None:
    """Match `Patients/<name>/...` in every path."""
    names = {}
    for path in paths:
        components = _split_components(path)
        is_parent = [bool(_SUBJECT_DIRECTORY.fullmatch(part.casefold())) for part in components]
        start = max((index + 1 for index, flag in enumerate(is_parent) if flag), default=None)
        descendants = (
            [] if start is None else list(filter(None, map(_parse_id, components[start:-1])))
        )
        descendants[1:] = [
            name for name in descendants[1:] if not _SESSION_CODE.fullmatch("".join(name))
        ]
        if not descendants:
            return None
        names[path] = descendants
    # In `Dogs/sand/rex` and `Dogs/grass/rex`, the subject can be at either level.
    pairs = {(descendants[0], name) for descendants in names.values() for name in descendants[1:]}
    subjects = {descendants[0] for descendants in names.values()}
    is_constant = len(subjects) == 1 and len(pairs) > 1
    if is_constant or _has_duplicates([name for _, name in pairs]):
        return None
    if _has_duplicates([name[0] for name in subjects]):  # `rex_a` and `rex_b`
        return None
    return {path: "_".join(descendants[0]) for path, descendants in names.items()}


def _infer_from_variation(paths: Collection[Path]) -> dict[Path, str] | None:
    """Match trees in which each path has exactly one name besides terms for trials."""
    names = {path: _find_names(path) for path in paths}
    if any(len(candidates) != 1 for candidates in names.values()):
        return None
    distinct = {candidates[0] for candidates in names.values()}
    if len(distinct) > 1:
        # Without a term for the trial, the name can be the trial's: `fetch.c3d`, `beg.c3d`.
        names_trials = all(any(map(_TRIAL_TERM.fullmatch, extract_terms(path))) for path in paths)
        # `rex_beg` and `rex_fetch`, or `rex1` and `rex2`, can be one subject.
        stems = [
            term if _SUBJECT_CODE.fullmatch(term) else term.rstrip(digits)
            for name in distinct
            for term in name
        ]
        if not names_trials or _has_duplicates(stems):
            return None
    return {path: "_".join(candidates[0]) for path, candidates in names.items()}


def _find_names(path: Path) -> list[Name]:
    """Return the names in `path`, outermost first. A term counts only at its first occurrence."""
    names: list[Name] = []
    for component in _split_components(path):
        earlier_terms = {term for name in names for term in name}
        if name := tuple(term for term in _parse_name(component) if term not in earlier_terms):
            names.append(name)
    return names


def _split_components(path: Path) -> list[str]:
    return [*path.parent.parts, path.stem]


def _parse_name(component: str) -> Name:
    candidates = extract_terms(Path(f"{component}.x"))
    return tuple(
        term for term in candidates if term[0].isalpha() and not _TRIAL_TERM.fullmatch(term)
    )


def _parse_id(component: str) -> Name:
    """As `_parse_name`, where a number that is not a date also identifies a subject."""
    is_number = component.isdecimal() and not _DATE.fullmatch(component)
    return (component,) if is_number else _parse_name(component)


def _has_duplicates(values: Collection[object]) -> bool:
    return len(set(values)) < len(values)

"""Derives keypoint names from the labels of a marker file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from rewild.errors import format_quoted

# The names that Vicon, Motion Analysis and OptiTrack give to unlabeled trajectories.
_UNLABELED = re.compile(r"(\*\d+|\*?(unnamed|unlabell?ed)[ _]?\d*|u_\d+)?", re.IGNORECASE)
_WORD = re.compile(r"[0-9]+|[^\W0-9_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def remove_subject_prefix(label: str) -> str:
    return label.rpartition(":")[2]


def is_name_match(pattern: str, label: str) -> bool:
    """Match case-insensitively, with or without the subject prefix. * and ? are wildcards."""
    return any(
        fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]"))
        for name in (label, remove_subject_prefix(label))
    )


def describe_unmatched_names(patterns: Iterable[str], labels: Collection[str]) -> str:
    """Return a warning about the `patterns` that match no label, or "" if all match."""
    unmatched = [
        pattern
        for pattern in patterns
        if not any(is_name_match(pattern, label) for label in labels)
    ]
    return (
        f"No marker is called {format_quoted(unmatched)}. Check the keypoints settings."
        if unmatched
        else ""
    )


def derive_keypoint_names(
    labels: Sequence[str], rename: Mapping[str, str], exclude: Iterable[str]
) -> list[str]:
    """Return each marker's keypoint name, or "" for a marker that is only inpainted.

    A subject prefix is removed unless it distinguishes two markers. A name that occurs twice is
    ambiguous, so neither marker gets it.
    """
    new_names = {old_name.casefold(): name for old_name, name in rename.items()}
    short_names, full_names = [], []
    for label in labels:
        unprefixed = remove_subject_prefix(label)
        name = new_names.get(label.casefold(), new_names.get(unprefixed.casefold(), unprefixed))
        if _UNLABELED.fullmatch(name) or any(is_name_match(pattern, label) for pattern in exclude):
            name = ""
        short_names.append(name)
        full_names.append(name and label.removesuffix(unprefixed) + name)
    short_counts, full_counts = Counter(short_names), Counter(full_names)
    return [
        name if short_counts[name] == 1 else (full_name if full_counts[full_name] == 1 else "")
        for name, full_name in zip(short_names, full_names, strict=True)
    ]


def normalize_names(names: Sequence[str]) -> list[str]:
    """Return keys that match names across files. Case is kept only where it distinguishes two."""
    casefolded_counts = Counter(name.casefold() for name in names)
    return [name.casefold() if casefolded_counts[name.casefold()] == 1 else name for name in names]


def find_name_indices(names: Sequence[str], requested_names: Sequence[str]) -> list[int]:
    """Return the index in `names` of each requested name. All must be present."""
    index_by_key = {key: index for index, key in enumerate(normalize_names(names))}
    return [index_by_key[key] for key in normalize_names(requested_names)]


def split_words(text: str) -> list[str]:
    """Split at punctuation, digits and capitals into lowercase words without leading zeros."""
    return [
        (word.lstrip("0") or "0") if word.isdigit() else word.casefold()
        for word in _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text))
    ]


def find_flip_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return (left, right) indices of names that differ in "left" or a word's first or last L."""
    index_by_letters = {"".join(split_words(name)): index for index, name in enumerate(names)}
    partners: dict[int, int] = {}
    for left, name in enumerate(names):
        words = split_words(name)
        for word_index, word in enumerate(words):
            mirrored_words = [
                word.replace("left", "right"),
                re.sub("^l", "r", word),
                re.sub("l$", "r", word),
            ]
            for mirrored_word in mirrored_words:
                right = index_by_letters.get(
                    "".join([*words[:word_index], mirrored_word, *words[word_index + 1 :]])
                )
                if (
                    mirrored_word != word
                    and right is not None
                    and not {left, right} & partners.keys()
                ):
                    partners |= {left: right, right: -1}
    return [(left, right) for left, right in partners.items() if right >= 0]

"""Tokenizes paths into the words that identify a trial, a subject and a camera."""

import re
from functools import cache
from itertools import combinations
from pathlib import Path

from rewild.keypoints.names import split_words

# Words for a file type, which do not distinguish trials.
_GENERIC_WORD = re.compile(
    r"(video|movie|image|img|frame|marker|mocap|motion|data|raw|export|input|media|vicon|qualisys"
    r"|calib|calibration|cam|camera|labell?ed|filled|filtered|trc)s?"
)


def tokenize_stem(path: Path) -> list[str]:
    return [
        word
        for word in split_words(_remove_format_names(path.stem))
        if not _GENERIC_WORD.fullmatch(word)
    ]


def tokenize_path(path: Path) -> list[str]:
    return split_words(_remove_format_names(str(path.with_suffix("") if path.name else "")))


def get_trial_tokens(path: Path) -> list[str]:
    """Return the tokens of the file name or, if it is generic (`markers.c3d`), of a parent."""
    return next(filter(None, map(tokenize_stem, [path, *path.parents])), [])


@cache
def extract_terms(path: Path) -> list[str]:
    """Return the non-generic words, each joined with the number that follows it."""
    joined = re.sub(r"(?<=\D) (?=\d{1,3}\b)", "", " ".join(tokenize_path(path)))
    return [term for term in joined.split() if not _GENERIC_WORD.fullmatch(term)]


def list_ngrams(tokens: list[str]) -> list[tuple[str, ...]]:
    """Return every distinct contiguous subsequence of `tokens`."""
    spans = combinations(range(len(tokens) + 1), 2)
    return list(dict.fromkeys(tuple(tokens[start:end]) for start, end in spans))


def contains_ngram(tokens: list[str], ngram: list[str]) -> bool:
    return bool(ngram) and f" {' '.join(ngram)} " in f" {' '.join(tokens)} "


def remove_ngram(tokens: list[str], ngram: list[str]) -> list[str]:
    return f" {' '.join(tokens)} ".replace(f" {' '.join(ngram)} ", " ", 1).split()


def infer_sequence_name(markers: Path) -> str:
    parts = [*markers.parent.parts, markers.stem]
    return "_".join(part for part in parts if tokenize_stem(Path(f"{part}.x"))) or markers.stem


def _remove_format_names(text: str) -> str:
    """Remove format names, which would split into a letter and a number."""
    return re.sub(r"(?i)(?<![a-z0-9])(c3d|3d|mp4)(?![a-z0-9])", " ", text)

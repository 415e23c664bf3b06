"""Pairs each video with its markers and its camera, by file and directory names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any, TypeVar

from rewild.captures.calibration.reader import list_camera_names
from rewild.captures.subjects import UNKNOWN_SUBJECT
from rewild.discovery.directory_index import DirectoryIndex
from rewild.discovery.inventory import FileInventory
from rewild.discovery.path_tokens import (
    contains_ngram,
    extract_terms,
    get_trial_tokens,
    infer_sequence_name,
    list_ngrams,
    remove_ngram,
    tokenize_path,
    tokenize_stem,
)
from rewild.errors import InputError, format_quoted
from rewild.keypoints.names import split_words

Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class PairedCapture:
    sequence: str
    subject: str
    video: Path
    markers: Path
    calibration: Path
    camera: str = ""
    split: str = ""


def pair_files(inventory: FileInventory) -> tuple[list[PairedCapture], list[str]]:
    """Return the rows, without subjects, and the reason for each unpaired video or marker file."""
    by_trial = _group_by_tokens(inventory.marker_files, get_trial_tokens)
    name_matches = {
        video: [
            markers
            for ngram in list_ngrams(tokenize_path(video))
            for markers in by_trial.get(ngram, [])
        ]
        for video in inventory.videos
    }
    all_markers, calibrations = DirectoryIndex(inventory.marker_files), _CalibrationIndex(inventory)
    matched_files = {markers for matches in name_matches.values() for markers in matches}

    rows_by_view, unpaired = defaultdict(list), {}
    for video, matches in name_matches.items():
        try:
            candidates = matches or _find_sole_nearby_file(all_markers, video, matched_files)
            row = _pair_video(inventory, video, candidates, calibrations)
            rows_by_view[row.markers, row.calibration, row.camera].append(row)
        except InputError as error:
            unpaired[video] = str(error)
    rows = []
    for competing_rows in rows_by_view.values():
        best = _select_maxima(competing_rows, lambda row: _score_similarity(row.video, row.markers))
        rows += best if len(best) == 1 else []
        for row in competing_rows:
            if best != [row]:
                other = next(candidate.video for candidate in best if candidate is not row)
                unpaired[row.video] = (
                    f"{other} also looks like that camera's video of {row.markers}"
                )
    paired_files = {row.markers for row in rows}
    unpaired |= {
        markers: "no video was paired with it"
        for markers in inventory.marker_files
        if markers not in paired_files
    }
    return _disambiguate_sequences(rows), [
        f"{path}: {reason}." for path, reason in sorted(unpaired.items())
    ]


class _CalibrationIndex:
    def __init__(self, inventory: FileInventory) -> None:
        self._index = DirectoryIndex(inventory.calibrations)
        by_stem = _group_by_tokens(inventory.calibrations, tokenize_stem)
        self._by_stem = {
            stem_tokens: DirectoryIndex(paths) for stem_tokens, paths in by_stem.items()
        }

    def find_candidates(self, video: Path, markers: Path) -> list[Path]:
        """Filter by nearest directory, then the marker file's stem, then similarity to `video`."""
        depth, nearest = self._index.find_nearest(video, markers)
        if same_stem_index := self._by_stem.get(tuple(tokenize_stem(markers))):
            same_stem_depth, same_stem_paths = same_stem_index.find_nearest(video, markers)
            nearest = same_stem_paths if same_stem_depth == depth else nearest
        return _select_most_similar(nearest, video)


def _pair_video(
    inventory: FileInventory, video: Path, matches: list[Path], calibrations: _CalibrationIndex
) -> PairedCapture:
    most_similar = _select_most_similar(matches, video)
    markers = _select_unique_maximum(
        most_similar, lambda path: _score_similarity(video, path), "marker file"
    )
    nearest = calibrations.find_candidates(video, markers)
    cameras = {path: _match_camera_names(inventory, path, video, markers) for path in nearest}
    calibration = _select_unique_maximum(nearest, lambda path: bool(cameras[path]), "calibration")
    names = list_camera_names(inventory.calibrations[calibration])
    if len(names) > 1 and len(cameras[calibration]) != 1:
        raise InputError(
            f"its name does not say which of {format_quoted(names)} in {calibration} it is"
        )
    camera = cameras[calibration][0] if len(names) > 1 else ""
    return PairedCapture(
        infer_sequence_name(markers), UNKNOWN_SUBJECT, video, markers, calibration, camera
    )


def _find_sole_nearby_file(
    markers: DirectoryIndex, video: Path, matched_files: set[Path]
) -> list[Path]:
    """Pair `trial/cam1.mp4` with `trial/rex.c3d`, but not `walk2.mp4` with `walk3.c3d`."""
    _, nearest = markers.find_nearest(video)
    if len(nearest) != 1 or nearest[0] in matched_files:
        return []
    common_prefix = set(get_trial_tokens(nearest[0])[:1]) & set(tokenize_stem(video)[:1])
    return [] if common_prefix else nearest


def _match_camera_names(
    inventory: FileInventory, calibration: Path, video: Path, markers: Path
) -> list[str]:
    """Match camera names against the video's file name, or else against its whole path."""
    names = list_camera_names(inventory.calibrations[calibration])
    stem_tokens, path_tokens = (
        remove_ngram(tokens, get_trial_tokens(markers))
        for tokens in (split_words(video.stem), tokenize_path(video))
    )
    for matches in (
        [name for name in names if contains_ngram(stem_tokens, split_words(name))],
        [name for name in names if contains_ngram(split_words(name), stem_tokens)],
        [name for name in names if contains_ngram(path_tokens, split_words(name))],
    ):
        if matches:
            return _select_maxima(matches, lambda name: len(split_words(name)))
    return []


def _group_by_tokens(
    paths: Iterable[Path], tokenize: Callable[[Path], list[str]]
) -> dict[tuple[str, ...], list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[tuple(tokenize(path))].append(path)
    return groups


def _select_most_similar(paths: list[Path], video: Path) -> list[Path]:
    video_terms = set(extract_terms(video))
    return _select_maxima(paths, lambda path: len(video_terms.intersection(extract_terms(path))))


def _score_similarity(video: Path, markers: Path) -> tuple[int, ...]:
    """Return a key that is compared lexicographically. Greater is more similar."""
    video_terms, marker_terms = set(extract_terms(video)), set(extract_terms(markers))
    return (
        len(video_terms & marker_terms),
        _count_common_directories(video, markers),
        len(get_trial_tokens(markers)),
        -len(video_terms ^ marker_terms),
        bool(video.suffix),
    )


def _count_common_directories(first: Path, second: Path) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, first.parts[:-1], second.parts[:-1])))


def _select_maxima(
    candidates: Iterable[Candidate], compute_score: Callable[[Candidate], Any]
) -> list[Candidate]:
    scored = [(compute_score(candidate), candidate) for candidate in candidates]
    max_score = max((score for score, _ in scored), default=None)
    return [candidate for score, candidate in scored if score == max_score]


def _select_unique_maximum(
    paths: list[Path], compute_score: Callable[[Path], Any], file_kind: str
) -> Path:
    best = _select_maxima(paths, compute_score)
    if len(best) != 1:
        raise InputError(
            f"its {file_kind} may be {best[0]} or {best[1]}"
            if best
            else f"no {file_kind} goes with it"
        )
    return best[0]


def _disambiguate_sequences(rows: list[PairedCapture]) -> list[PairedCapture]:
    """Name the sequence after the video where cameras have separate calibration files."""
    counts = Counter((row.sequence.casefold(), row.camera) for row in rows)
    return [
        row
        if counts[row.sequence.casefold(), row.camera] == 1
        else replace(row, sequence="_".join(row.video.with_suffix("").parts))
        for row in rows
    ]

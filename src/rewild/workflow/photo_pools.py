"""Partitions the background photos among the splits, and selects each sequence's."""

import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from rewild.artifacts.paths import SPLITS
from rewild.errors import InputError
from rewild.io.file_digests import DigestCache
from rewild.stages.background.photos import list_photos
from rewild.utils.graphs import find_components
from rewild.utils.seeds import derive_seed
from rewild.workflow.fingerprints import compute_digest

_MIN_COUNT_FOR_QUOTAS, _HELD_OUT_PERCENT = 6, 15
_THUMBNAIL_PX = 16
# Thumbnails of copies differ in RMS by at most this fraction of their contrast, plus rounding.
_MAX_RELATIVE_ERROR, _MAX_ROUNDING_ERROR = 0.15, 0.9
_BATCH_SIZE = 256


class PhotoPools:
    """One pool per split in `splits`. No two pools contain the same photo or copies of it."""

    def __init__(self, directory: Path, splits: Collection[str], digests: DigestCache) -> None:
        groups = _group_copies(directory, digests)
        if len(groups) < len(splits):
            raise InputError(
                f"background.photos: {directory} has {len(groups)} distinct "
                f"photo{'s' * (len(groups) > 1)} (copies count once), but each split with subjects "
                f"({', '.join(split for split in SPLITS if split in splits)}) needs its own. Add "
                f"at least {len(splits) - len(groups)} more, or remove the setting to have "
                "backgrounds drawn."
            )
        self._names = {
            split: [name for group in pool for name in groups[group]]
            for split, pool in _partition_photos(list(groups), splits).items()
        }
        self._seeds = {
            split: np.array([derive_seed(name) for name in names], np.uint64)
            for split, names in self._names.items()
        }

    def select_photos(self, split: str, sequence: str, seed: int, count: int) -> list[str]:
        """Rendezvous hashing: a new photo changes only the sequences that select it."""
        scores = self._seeds[split] ^ np.uint64(derive_seed(sequence, seed))
        for _ in range(2):  # multiply and xorshift, so that every bit affects the order
            scores *= np.uint64(0x9E3779B97F4A7C15)
            scores ^= scores >> np.uint64(32)
        best = np.argpartition(scores, min(count, len(scores)) - 1)[:count]
        indices = np.resize(best[scores[best].argsort()], count)  # repeats a pool that is too small
        return [self._names[split][index] for index in indices]


def _partition_photos(names: list[str], splits: Collection[str]) -> dict[str, list[str]]:
    """With enough photos, the partition depends on their names alone, not on `splits`."""
    percentiles = {name: derive_seed("split", name) % 100 for name in names}
    ranked = sorted(names, key=lambda name: (percentiles[name], name))
    if len(names) >= _MIN_COUNT_FOR_QUOTAS:
        val_count = sum(value < _HELD_OUT_PERCENT for value in percentiles.values())
        test_count = sum(value >= 100 - _HELD_OUT_PERCENT for value in percentiles.values())
        val_count, test_count = (
            min(max(count, 1), len(names) // 3) for count in (val_count, test_count)
        )
    else:
        val_count, test_count = int("val" in splits), int("test" in splits)
        if "train" not in splits:
            val_count = val_count if test_count else len(names)
            test_count = len(names) - val_count
    train_end = len(names) - test_count
    return {
        "val": ranked[:val_count],
        "train": ranked[val_count:train_end],
        "test": ranked[train_end:],
    }


def _group_copies(directory: Path, digests: DigestCache) -> dict[str, list[str]]:
    """Group copies under the shortest name, which a later "name (copy)" does not change."""
    contents = {
        name: digests.get_sampled_digest(directory / name) for name in list_photos(directory)
    }

    def link_copies() -> Iterator[tuple[str, str]]:
        by_content: dict[str, str] = {}
        for name, content in contents.items():
            yield name, by_content.setdefault(content, name)
        thumbnails = {
            name: bytes.fromhex(thumbnail)
            for name in by_content.values()
            if (thumbnail := digests.get_digest(_make_thumbnail, directory / name))
        }
        yield from _find_similar_pairs(thumbnails)

    groups = digests.get_or_compute(
        f"photo_groups({compute_digest(contents)})",
        lambda: find_components(contents, link_copies()),
    )
    return {min(group, key=len): group for group in groups}


def _make_thumbnail(path: Path) -> str:
    """Return RGB bytes in hex, or "" for a corrupt file, which fails the rows that select it."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            image.draft("RGB", (16 * _THUMBNAIL_PX,) * 2)
            upright = ImageOps.exif_transpose(image).convert("RGB")
            return upright.resize((_THUMBNAIL_PX,) * 2, Image.Resampling.BILINEAR).tobytes().hex()
    except Exception:  # Pillow's decoders raise many unrelated types
        return ""


def _find_similar_pairs(thumbnails: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """Mirrored copies count too, because backgrounds are flipped at random."""
    if not thumbnails:
        return
    names = list(thumbnails)
    pixels = np.frombuffer(b"".join(thumbnails.values()), np.uint8).astype(float)
    images = pixels.reshape(len(names), _THUMBNAIL_PX, _THUMBNAIL_PX, 3)
    contrasts = np.sqrt(images.var(axis=(1, 2)).mean(axis=1))
    tolerances = _MAX_RELATIVE_ERROR * contrasts + _MAX_ROUNDING_ERROR
    vectors, mirrored = images.reshape(len(names), -1), images[:, :, ::-1].reshape(len(names), -1)
    norms = np.square(vectors).sum(axis=1)
    for start in range(0, len(names), _BATCH_SIZE):
        batch, rest = slice(start, start + _BATCH_SIZE), slice(start, None)
        products = np.maximum(vectors[batch] @ vectors[rest].T, mirrored[batch] @ vectors[rest].T)
        squared_errors = (norms[batch, None] + norms[rest] - 2 * products) / vectors.shape[1]
        is_similar = squared_errors <= np.minimum(tolerances[batch, None], tolerances[rest]) ** 2
        yield from ((names[row], names[column]) for row, column in start + np.argwhere(is_similar))

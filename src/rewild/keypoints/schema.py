"""Keypoint names with their skeleton and flip pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rewild.keypoints.marker_set import IndexPairs
from rewild.keypoints.names import normalize_names


@dataclass(frozen=True)
class KeypointSchema:
    names: list[str]
    skeleton: IndexPairs
    flip_pairs: IndexPairs  # left, right

    @classmethod
    def from_schemas(cls, schemas: Sequence["KeypointSchema"]) -> Self:
        """Merge `schemas`, unifying keypoints of the same name."""
        names: dict[str, str] = {}
        for schema in schemas:
            for key, name in zip(normalize_names(schema.names), schema.names, strict=True):
                names.setdefault(key, name)
        merged = cls(list(names.values()), [], [])
        for schema in schemas:
            indices = merged.find_indices(schema.names)
            edges = ((indices[start], indices[end]) for start, end in schema.skeleton)
            merged.skeleton.extend([edge for edge in edges if edge not in merged.skeleton])
            paired = {end for pair in merged.flip_pairs for end in pair}
            pairs = ((indices[start], indices[end]) for start, end in schema.flip_pairs)
            merged.flip_pairs.extend(pair for pair in pairs if paired.isdisjoint(pair))
        return merged

    def find_indices(self, names: Sequence[str]) -> list[int]:
        """Return the index of each name, or -1 if it is absent."""
        index_by_key = {key: index for index, key in enumerate(normalize_names(self.names))}
        return [index_by_key.get(key, -1) for key in normalize_names(names)]

    @property
    def flip_indices(self) -> list[int]:
        """The index of each keypoint's counterpart after a horizontal flip."""
        partners = dict(self.flip_pairs) | {right: left for left, right in self.flip_pairs}
        return [partners.get(index, index) for index in range(len(self.names))]

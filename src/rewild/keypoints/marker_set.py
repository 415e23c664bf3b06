"""Infers the skeleton and the left-right flip pairs of a marker set."""

from collections.abc import Sequence

import numpy as np

from rewild.keypoints.names import find_flip_pairs, find_name_indices, is_name_match
from rewild.utils.arrays import FloatArray

IndexPairs = list[tuple[int, int]]
NamePairs = Sequence[Sequence[str]]
_SAMPLED_FRAME_COUNT = 40
_LENGTH_STD_WEIGHT = 6  # 1 mm of an edge's standard deviation costs as much as 6 mm of length


class MarkerSet:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._costs, self._counts = np.zeros((2, len(names), len(names)))

    def add_sequence(self, names: list[str], points_mm: FloatArray) -> None:
        """Accumulate edge costs from (frames, markers, 3). Short, rigid edges cost least."""
        stride = max(len(points_mm) // _SAMPLED_FRAME_COUNT, 1)
        points = points_mm[::stride, find_name_indices(names, self.names)]
        lengths = np.ma.masked_invalid(
            [
                np.linalg.norm(frame_points[:, None] - frame_points, axis=2)
                for frame_points in points
            ]
        )
        costs = lengths.mean(axis=0) + _LENGTH_STD_WEIGHT * lengths.std(axis=0)
        self._costs += costs.filled(0)
        self._counts += ~np.ma.getmaskarray(costs)

    def infer_flip_pairs(self, configured_pairs: NamePairs | None) -> IndexPairs:
        return (
            find_flip_pairs(self.names)
            if configured_pairs is None
            else self._resolve_name_pairs(configured_pairs)
        )

    def infer_skeleton(self, configured_pairs: NamePairs | None) -> IndexPairs:
        """Default to the minimum spanning tree of the markers that were tracked together."""
        if configured_pairs is not None:
            return self._resolve_name_pairs(configured_pairs)
        starts, ends = np.nonzero(np.triu(self._counts, 1))
        costs = self._costs[starts, ends] / self._counts[starts, ends]
        component_ids, edges = np.arange(len(self.names)), []
        for start, end in np.column_stack([starts, ends])[
            np.argsort(costs, kind="stable")
        ].tolist():
            if component_ids[start] != component_ids[end]:
                component_ids[component_ids == component_ids[end]] = component_ids[start]
                edges.append((start, end))
        return sorted(edges)

    def _resolve_name_pairs(self, configured_pairs: NamePairs) -> IndexPairs:
        """Skip pairs with unknown names, which belong to another marker set."""

        def find_index(pattern: str) -> int:
            matches = (
                index for index, name in enumerate(self.names) if is_name_match(pattern, name)
            )
            return self.names.index(pattern) if pattern in self.names else next(matches, -1)

        return [
            pair
            for start, end in configured_pairs
            if min(pair := (find_index(start), find_index(end))) >= 0
        ]

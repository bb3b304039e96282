"""The order in which sequences are merged, how much each counts, and which pairs are compared."""

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...trees.linkage import average_linkage, leaf_order

_NEAREST = 2  # partners of each sequence, besides those that are spread over the family
_ACROSS_A_MERGE = 3
_LEAST_HEIGHT = 1e-3


class Guide:
    """Average linkage. Each clade is a run of `order`: a merge is (start, middle, stop)."""

    def __init__(self, distances: Floats) -> None:
        size, self._distances = len(distances), distances
        merges = average_linkage(distances)
        self.order = np.array(leaf_order(merges), np.intp)
        runs = [(place, place + 1) for place in self.order.argsort().tolist()]
        heights, weights = [0.0] * size, np.zeros(size)
        self.merges: list[tuple[int, int, int]] = []
        # Each branch's length is shared among the leaves below it, as in Clustal W.
        for left, right, height in merges:
            for child in left, right:
                start, stop = runs[child]
                weights[start:stop] += (height - heights[child] + _LEAST_HEIGHT) / (stop - start)
            self.merges.append((*runs[left], runs[right][1]))
            runs.append(self.merges[-1][::2])
            heights.append(height)
        self.weights = np.empty(size)
        self.weights[self.order] = weights / weights.sum()

    def partners(self, each: int) -> Integers:
        """Pairs x 2: about `each` pairs for each sequence, with some across every merge."""
        size, rng = len(self.order), np.random.default_rng(0)
        if size <= 2 * each + 1:
            return np.column_stack(np.triu_indices(size, 1))
        shares = (self.weights + 1 / size) / 2
        # Evenly along the tree's order, from a random start.
        marks = (np.arange(each - _NEAREST) + rng.random((size, 1))) / (each - _NEAREST)
        spread = self.order.take(shares[self.order].cumsum().searchsorted(marks), mode="clip")
        nearest = self._distances.argsort(axis=1, kind="stable")[:, : _NEAREST + 1]
        starts, middles, stops = np.repeat(self.merges, _ACROSS_A_MERGE, axis=0).T
        left, right = self.order[rng.integers([starts, middles], [middles, stops])]
        own = np.arange(size)[:, None]
        keys = [_keys(own, nearest, size), _keys(own, spread, size), _keys(left, right, size)]
        return np.column_stack(np.divmod(np.unique(np.concatenate(keys)), size))


def _keys(first: Integers, second: Integers, size: int) -> Integers:
    keys: Integers = np.minimum(first, second) * size + np.maximum(first, second)
    return keys[np.not_equal(first, second)]

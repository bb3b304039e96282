"""The alignment that pairs the most residues rightly, on average over some samples.

It is built from the leaves up. A clade's column is known by its tally: how many of its residues
lie in each column of each sample.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Floats, Integers, summed_by
from ..inference.accuracy import Pairs
from ._tallies import added, shared_pairs
from .merging import interleave, merge_upwards
from .sampler import Draw

# The share of samples that makes a pair worth its risk. About 0.4 would give the best F1, but
# leaves so much unpaired that the ancestors come out short.
_WORTH_PAIRING = 0.3


class Clade(NamedTuple):
    tally: Integers
    """Rows of a key, a column and a count. A key is a sample x the widest one + its column."""
    sizes: Floats
    """Residues, by column."""
    positions: Floats
    """The sum of where those lie in the samples."""


def _run_positions(clade: Clade, paired: Integers) -> Floats:
    """A run of unpaired columns shares one position, so that it stays one gap."""
    runs = np.searchsorted(paired, np.arange(len(clade.sizes)))
    alone = np.ones(len(runs))
    alone[paired] = 0
    totals, sizes = (summed_by(runs, alone * each, 0) for each in (clade.positions, clade.sizes))
    return np.take(totals / sizes.clip(1), runs)


class Consensus:
    """`columns[leaf]` is the column of each of its residues, of `width`."""

    def __init__(self, tree: Tree, draws: Sequence[Draw]) -> None:
        self._draws, self._stride = draws, max(draw.width for draw in draws)
        self._root, self.columns, self.width = merge_upwards(tree, self._leaf, self._merged)

    def _leaf(self, n: int) -> tuple[Clade, int]:
        columns = np.array([draw.columns([n])[n] for draw in self._draws])
        tally = np.ones((*columns.shape, 3), np.int64)
        tally[..., 0] = columns + self._stride * np.arange(len(columns))[:, None]
        tally[..., 1] = np.arange(width := columns.shape[1])
        return Clade(tally.reshape(-1, 3), np.ones(width), columns.mean(axis=0)), width

    def _merged(self, first: Clade, second: Clade) -> tuple[Clade, Integers, Integers, int]:
        i, j, shared = shared_pairs(first.tally, second.tally).T
        gains = shared / len(self._draws) - _WORTH_PAIRING * first.sizes[i] * second.sizes[j]
        i, j = Pairs(i, j, gains).best()
        own, other = _run_positions(first, i), _run_positions(second, j)
        left, right, width = interleave((i, j), (own, other))
        sizes, positions = np.zeros((2, width))
        for side, places in ((first, left), (second, right)):
            side.tally[:, 1] = places[side.tally[:, 1]]
            sizes[places] += side.sizes
            positions[places] += side.positions
        return Clade(added(first.tally, second.tally), sizes, positions), left, right, width

    def agreement(self) -> tuple[Floats, Floats]:
        """Samples x columns: whether the sample has the column, and the share of its pairs."""
        keys, columns, counts = self._root.tally.T
        shape = len(self._draws), self.width
        own = self._root.sizes[columns]
        same = (counts == own) & (counts == summed_by(keys, counts * 1.0, 0)[keys])
        pairs = np.where(own > 1, counts * (counts - 1) / (own * (own - 1)).clip(1), same)
        places, size = keys // self._stride * self.width + columns, shape[0] * shape[1]
        whole, partly = (summed_by(places, each * 1.0, size) for each in (same, pairs))
        return whole.reshape(shape), partly.reshape(shape)

"""The alignment that pairs the most residues rightly, on average over some samples.

It is built from the leaves up. A clade's column is known by its tally: how many of its residues
lie in each column of each sample.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...ehmm import Tree
from ...ehmm.arrays import Floats, Integers, summed_by
from ._pairs import heaviest_chain
from .merging import interleave
from .progressive import columns_at_leaves
from .sampler import Draw

_WORTH_PAIRING = float(
    os.environ.get("THETA", 0.4)
)  # the share of samples; about half the F1 that is within reach


class Tally(NamedTuple):
    """Entries in the order of `keys`: a sample times the widest sample's width, plus a column."""

    keys: Integers
    columns: Integers
    counts: Floats
    sizes: Floats
    """Residues, by column."""


class Consensus:
    """`columns[leaf]` is the column of each of its residues, of `width`."""

    def __init__(self, tree: Tree, draws: Sequence[Draw]) -> None:
        self._count, self._stride = len(draws), max(draw.width for draw in draws)
        tallies: dict[int, Tally] = {}
        places: dict[int, Integers] = {}
        for n in reversed(range(len(tree))):
            children = tree.children[n]
            tally = tallies.pop(children[0]) if children else self._leaf(draws, n)
            if children:
                places[children[0]] = np.arange(len(tally.sizes))
            for count, child in enumerate(children[1:], 1):
                tally, left, places[child] = self._merged(tally, tallies.pop(child))
                places |= {earlier: left[places[earlier]] for earlier in children[:count]}
            tallies[n] = tally
        self._tally, self.width = tallies[0], len(tallies[0].sizes)
        self.columns = columns_at_leaves(tree, places, self.width)

    def _leaf(self, draws: Sequence[Draw], n: int) -> Tally:
        columns = np.array([draw.columns([n])[n] for draw in draws])
        keys = (columns + self._stride * np.arange(self._count)[:, None]).ravel()
        residues = np.tile(np.arange(columns.shape[1]), self._count)
        return Tally(keys, residues, np.ones(len(keys)), np.ones(columns.shape[1]))

    def _merged(self, first: Tally, second: Tally) -> tuple[Tally, Integers, Integers]:
        starts = np.searchsorted(second.keys, first.keys)
        matches = np.searchsorted(second.keys, first.keys, "right") - starts
        own = np.repeat(np.arange(len(starts)), matches)
        other = np.arange(len(own)) + np.repeat(starts - matches.cumsum() + matches, matches)
        size = max(len(second.sizes), 1)
        pairs, which = np.unique(
            first.columns[own] * size + second.columns[other], return_inverse=True
        )
        shared = (
            summed_by(which, first.counts[own] * second.counts[other], len(pairs)) / self._count
        )
        i, j = np.divmod(pairs, size)
        chain = heaviest_chain(i, j, shared - _WORTH_PAIRING * first.sizes[i] * second.sizes[j])
        left, right, width = interleave(
            (i[chain], j[chain]), (self._positions(first), self._positions(second))
        )
        entries = [
            first.keys * width + left[first.columns],
            second.keys * width + right[second.columns],
        ]
        entries, which = np.unique(np.concatenate(entries), return_inverse=True)
        counts = summed_by(which, np.concatenate([first.counts, second.counts]), len(entries))
        sizes = summed_by(left, first.sizes, width) + summed_by(right, second.sizes, width)
        return Tally(*np.divmod(entries, max(width, 1)), counts, sizes), left, right

    def _positions(self, tally: Tally) -> Floats:
        totals = summed_by(
            tally.columns, tally.counts * (tally.keys % self._stride), len(tally.sizes)
        )
        return np.maximum.accumulate(totals / tally.sizes)

    def agreement(self) -> tuple[Floats, Floats]:
        """Samples x columns: whether the sample has the column, and the share of its pairs."""
        keys, columns, counts, sizes = self._tally
        own, theirs = sizes[columns], summed_by(keys, counts, self._count * self._stride)[keys]
        places, size = keys // self._stride * self.width + columns, self._count * self.width
        same = (counts == own) & (counts == theirs)
        pairs = np.where(own > 1, counts * (counts - 1) / (own * (own - 1)).clip(1), same)
        shape = self._count, self.width
        return tuple(summed_by(places, each * 1.0, size).reshape(shape) for each in (same, pairs))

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
from .leaves import Columns, width_of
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


def consensus(tree: Tree, draws: Sequence[Draw]) -> dict[int, Integers]:
    """By leaf, the column of each of its residues."""
    stride = max(draw.width for draw in draws)

    def leaf(n: int) -> tuple[Clade, int]:
        columns = np.array([draw.columns([n])[n] for draw in draws])
        tally = np.ones((*columns.shape, 3), np.int64)
        tally[..., 0] = columns + stride * np.arange(len(columns))[:, None]
        tally[..., 1] = np.arange(width := columns.shape[1])
        return Clade(tally.reshape(-1, 3), np.ones(width), columns.mean(axis=0)), width

    def merged(first: Clade, second: Clade) -> tuple[Clade, Integers, Integers, int]:
        i, j, shared = shared_pairs(first.tally, second.tally).T
        gains = shared / len(draws) - _WORTH_PAIRING * first.sizes[i] * second.sizes[j]
        i, j = Pairs(i, j, gains).best()
        own, other = _run_positions(first, i), _run_positions(second, j)
        left, right, width = interleave((i, j), (own, other))
        sizes, positions = np.zeros((2, width))
        for side, places in ((first, left), (second, right)):
            side.tally[:, 1] = places[side.tally[:, 1]]
            sizes[places] += side.sizes
            positions[places] += side.positions
        return Clade(added(first.tally, second.tally), sizes, positions), left, right, width

    return merge_upwards(tree, leaf, merged)


def agreement(columns: Columns, others: Sequence[Columns]) -> tuple[Floats, Floats]:
    """Others x columns: whether that alignment has the column, and the share of its pairs."""
    own, width = np.concatenate(list(columns.values())), width_of(columns.values())
    sizes, (whole, partly) = np.bincount(own), np.empty((2, len(others), width))
    for k, other in enumerate(others):
        theirs = np.concatenate([other[key] for key in columns]).astype(np.int64)
        keys, counts = np.unique_counts(theirs * width + own)
        there, here = np.divmod(keys, width)
        size = sizes[here]
        same = (counts == size) & (counts == np.bincount(theirs)[there])
        pairs = np.where(size > 1, counts * (counts - 1) / (size * (size - 1)).clip(1), same)
        whole[k], partly[k] = (summed_by(here, each * 1.0, width) for each in (same, pairs))
    return whole, partly

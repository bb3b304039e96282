"""Accuracy decoding: the alignment whose pairs of residues have the most gain between them.

Two sequences whose residues can stand alone need only the pairs that have a gain. Otherwise, the
columns between those pairs matter too, and the decoder visits the cells of a lattice.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers, summed_by
from ..errors import ModelError
from ..system.limits import require_memory
from ._accuracy import best_chain, best_path

_FIRST, _SECOND, _BOTH = 1, 2, 3


class Pairs(NamedTuple):
    """Positions in two sequences, and what each pair gains by sharing a column."""

    first: Integers
    second: Integers
    gains: Floats

    def best(self) -> tuple[Integers, Integers]:
        """The positions of the pairs with the most gain that do not cross, in order."""
        chosen = self.chosen()
        return self.first[chosen], self.second[chosen]

    def chosen(self) -> Integers:
        """Their indices."""
        order = (self.first.astype(np.int64) * 2**32 - self.second).argsort(kind="stable")
        order = order[self.gains[order] > 0]
        places = self.second[order].astype(np.intp, copy=False)
        return np.asarray(order[best_chain(places, self.gains[order].astype(float, copy=False))])

    def summed(self) -> Pairs:
        """With each pair once, in order."""
        keys = self.first.astype(np.int64) << 32 | self.second
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        gains, firsts = np.add.reduceat(self.gains[order], starts), order[starts]
        return Pairs(self.first[firsts], self.second[firsts], gains)


def best_moves(
    lengths: Sequence[int],
    pairs: Mapping[tuple[int, int], Pairs],
    moves: Sequence[int],
    cells: Integers,
) -> Integers:
    """The best alignment's columns, each one of `moves`: bit d is set if it holds sequence d.

    `pairs[d, e]` is given for each d < e; among three or more, a repeated pair adds up. The
    search starts around `cells`, the ends of the columns that the gains come from.
    """
    if len(lengths) == 2 and {_FIRST, _SECOND} <= set(moves):
        return _moves_around(*pairs[0, 1].best(), lengths)
    gains = _gain_tables(lengths, pairs)
    for limits in _regions(lengths, cells):
        size = int((np.diff(limits, axis=2)[..., 0] + 1).prod(axis=1).sum())
        require_memory(size, "The most accurate alignment", "Use a band")
        path = best_path(limits, np.array(moves, np.intp), gains)
        if path is not None:
            return np.array(path[::-1], np.intp)
    raise ModelError("the model's columns make no alignment of these sequences")


def _moves_around(first: Integers, second: Integers, lengths: Sequence[int]) -> Integers:
    """Before each pair, and at the end, come the second's other residues and then the first's."""
    counts = np.ones((len(first) + 1, 3), np.intp)
    counts[:, 0] = np.diff(second, prepend=-1, append=lengths[1]) - 1
    counts[:, 1] = np.diff(first, prepend=-1, append=lengths[0]) - 1
    return np.tile([_SECOND, _FIRST, _BOTH], len(counts)).repeat(counts.ravel())[:-1]


class GainTables(NamedTuple):
    """`tables` has a matrix for each pair of sequences d < e, from `starts[d, e]` on.

    For d = 0 it has room for one row only. Row i is loaded by putting `row_gains` at `row_places`,
    both from `row_starts[i]` to `row_starts[i + 1]`.
    """

    lengths: Integers
    starts: Integers
    tables: Floats
    row_starts: Integers
    row_places: Integers
    row_gains: Floats


def _gain_tables(lengths: Sequence[int], pairs: Mapping[tuple[int, int], Pairs]) -> GainTables:
    starts = np.zeros((len(lengths),) * 2, np.intp)
    dense, sparse = [np.zeros(1)], [(np.empty(0, np.intp), np.empty(0))]
    stride = sum(lengths) + 1
    for (d, e), (i, j, gains) in sorted(pairs.items()):
        starts[d, e] = sum(map(len, dense))
        if d == 0:
            dense.append(np.zeros(lengths[e]))
            sparse.append(((i + np.intp(1)) * stride + starts[d, e] + j, gains))
        else:
            flat = i.astype(np.intp) * lengths[e] + j
            dense.append(summed_by(flat, gains, lengths[d] * lengths[e]))
    keys, inverse = np.unique(np.concatenate([k for k, _ in sparse]), return_inverse=True)
    return GainTables(
        lengths=np.array(lengths, np.intp),
        starts=starts,
        tables=np.concatenate(dense),
        row_starts=np.searchsorted(keys, np.arange(lengths[0] + 2) * stride),
        row_places=keys % stride,
        row_gains=summed_by(inverse, np.concatenate([g for _, g in sparse]), len(keys)),
    )


def _regions(lengths: Sequence[int], cells: Integers) -> Iterator[Integers]:
    """Limits that hold every column with a gain, in one piece; then the whole lattice."""
    first, *others = lengths
    limits = np.empty((first + 1, len(others), 2), np.intp)
    for d, length in enumerate(others):
        low, high = np.full(first + 2, length), np.zeros(first + 1, np.intp)
        np.minimum.at(low, cells[:, 0], cells[:, d + 1].astype(np.intp))
        np.maximum.at(high, cells[:, 0], cells[:, d + 1].astype(np.intp))
        low = (np.minimum.accumulate(low[::-1])[::-1][:-1] - 1).clip(0)
        high = np.maximum.accumulate(high)
        low[0], high[-1] = 0, length
        limits[:, d, 0], limits[:, d, 1] = low, np.maximum(high, [*low[1:], length])
    yield limits
    limits[..., 0], limits[..., 1] = 0, others
    yield limits

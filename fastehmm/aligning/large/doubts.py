"""Two profiles are compared only where their alignment is in doubt."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...inference.accuracy import Pairs
from .profiles import Comparer, Profile

_PIECE = 300  # columns in doubt, after which the lattice is cut where it can be
_BESIDE_A_CUT = 30  # columns of a run, so that a gap near it is not taken for a flank


class Doubts(NamedTuple):
    first: Integers
    second: Integers
    """The pairs that are settled."""
    pieces: Sequence[tuple[Integers, Integers]]
    """The columns of each lattice that is left."""

    @staticmethod
    def around(
        i: Integers, j: Integers, sizes: tuple[int, int], margin: int, reach: int = 1
    ) -> Doubts:
        """Anchors (i, j), in order, make a run while they are on one diagonal and within `reach`.

        A run is settled but for a margin at each end.
        """
        if len(i) <= 2 * margin // reach:
            return Doubts(i[:0], j[:0], [(np.arange(sizes[0]), np.arange(sizes[1]))])
        steps = i[1:] - i[:-1]
        (ends,) = ((steps > reach) | (steps != j[1:] - j[:-1])).nonzero()
        firsts, lasts = np.concatenate([[0], ends + 1]), np.concatenate([ends, [len(i) - 1]])
        is_long = i[lasts] - i[firsts] >= 2 * margin
        firsts, lasts = firsts[is_long], lasts[is_long]
        starts, shifts = i[firsts] + margin, (j - i)[firsts]
        spans = i[lasts] + 1 - margin - starts
        before = spans.cumsum() - spans
        first = np.arange(spans.sum()) + (starts - before).repeat(spans)
        second = first + shifts.repeat(spans)
        is_open = np.ones(len(first), bool)
        cuts, last = [(0, 0)], 0
        for run in np.flatnonzero(spans > 2 * _BESIDE_A_CUT).tolist():
            if starts[run] - before[run] - last > _PIECE:
                last, middle = starts[run] - before[run], starts[run] + _BESIDE_A_CUT
                cuts.append((middle, middle + shifts[run]))
                stop = before[run] + spans[run]
                is_open[before[run] : before[run] + _BESIDE_A_CUT] = False
                is_open[stop - _BESIDE_A_CUT : stop] = False
        own, other = _all_but(first[is_open], sizes[0]), _all_but(second[is_open], sizes[1])
        places = [(own.searchsorted(a), other.searchsorted(b)) for a, b in (*cuts, sizes)]
        pieces = [(own[a:stop_a], other[b:stop_b]) for (a, b), (stop_a, stop_b) in pairwise(places)]
        return Doubts(first, second, pieces)

    @property
    def cells(self) -> int:
        return sum(len(own) * len(other) for own, other in self.pieces)


def _all_but(columns: Integers, size: int) -> Integers:
    return (np.bincount(columns, minlength=size) == 0).nonzero()[0]


def resolved(
    comparer: Comparer, jobs: Sequence[tuple[Doubts, Profile | Floats, Profile]]
) -> list[Pairs]:
    """Each job's posteriors, with 1 for a settled pair. Its first side may be a view already."""
    sides = [
        side.at(columns) if isinstance(side, Profile) else side[columns]
        for doubts, *both in jobs
        for piece in doubts.pieces
        for side, columns in zip(both, piece, strict=True)
    ]
    made = iter(comparer.views([side for side in sides if isinstance(side, Profile)]))
    views = [next(made) if isinstance(side, Profile) else side for side in sides]
    posteriors, found = (
        iter(comparer.posteriors(list(zip(views[::2], views[1::2], strict=True)))),
        [],
    )
    for doubts, _, _ in jobs:
        own = zip(doubts.pieces, islice(posteriors, len(doubts.pieces)), strict=True)
        parts = [Pairs(a[each.first], b[each.second], each.gains) for (a, b), each in own]
        if len(parts) > 1:  # the columns beside a cut are settled too
            parts = [_without(part, doubts) for part in parts]
        parts.append(Pairs(doubts.first, doubts.second, np.ones(len(doubts.first))))
        found.append(Pairs(*map(np.concatenate, zip(*parts, strict=True))))
    return found


def _without(pairs: Pairs, doubts: Doubts) -> Pairs:
    is_open = np.ones(len(pairs.gains), bool)
    for own, settled in (pairs.first, doubts.first), (pairs.second, doubts.second):
        is_open &= settled.take(settled.searchsorted(own), mode="clip") != own
    return Pairs(pairs.first[is_open], pairs.second[is_open], pairs.gains[is_open])

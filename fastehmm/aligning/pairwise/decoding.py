"""The alignment that has the most support: merged up a guide, and then redone across its edges."""

import numpy as np

from ...ehmm.arrays import Integers
from ...inference.accuracy import Pairs
from ..merging import interleave
from ._support import Support
from .guide import Guide


class Layout:
    """The column of every residue, within the group that its sequence is in so far."""

    def __init__(self, support: Support, sizes: Integers) -> None:
        self._support, self._ends = support, sizes.cumsum()
        self._residues = np.split(np.arange(self._ends[-1]), self._ends[:-1])
        self._columns = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])

    def merged(self, guide: Guide) -> list[Integers]:
        for start, middle, stop in guide.merges:
            self._join(guide.order[start:middle], guide.order[middle:stop])
        return self._by_sequence()

    def refined(self, guide: Guide) -> list[Integers]:
        """Each clade, from the top down, is aligned again to all the rest."""
        for start, middle, stop in guide.merges[::-1]:
            for run in (slice(middle, stop), slice(start, middle)):
                self._join(guide.order[run], np.delete(guide.order, run))
        return self._by_sequence()

    def _join(self, *sequences: Integers) -> None:
        """Align two groups, each as it stands."""
        groups = (np.concatenate([self._residues[n] for n in group]) for group in sequences)
        fewer, more = sorted(groups, key=len)
        (own, width), (theirs, other_width) = self._closed_up(fewer), self._closed_up(more)
        others = np.full(len(self._columns), -1, np.int32)
        others[more] = theirs
        by_column = own.argsort(kind="stable")
        gains = self._support.between(fewer[by_column], own[by_column], others, other_width)
        left, right, _ = interleave(Pairs(*gains).best(), (np.zeros(width), np.ones(other_width)))
        self._columns[fewer], self._columns[more] = left[own], right[theirs]

    def _closed_up(self, residues: Integers) -> tuple[Integers, int]:
        """Their columns, without those that none of them is in."""
        columns = self._columns[residues]
        is_used = np.bincount(columns) > 0
        return is_used.cumsum(dtype=np.int32)[columns] - 1, int(is_used.sum())

    def _by_sequence(self) -> list[Integers]:
        return np.split(self._columns.astype(np.intp), self._ends[:-1])

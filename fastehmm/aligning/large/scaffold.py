"""A profile of the whole family, on which each sequence is laid by itself."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ehmm.arrays import Bytes, Integers
from ...inference.accuracy import Pairs
from ..anchors import Words
from ._segments import segments
from .doubts import Doubts, resolved
from .profiles import Comparer, Profile

NOWHERE = -1
_LEAST_SHARE = 0.1  # of the family, in a column of the scaffold
_FULL_LATTICE = 4_000_000  # cells. A larger one is settled by shared words, and not by segments
_STRONG, _DIP = 12.0, 2.5  # log odds, of a segment
_MARGIN, _REACH = 12, 60  # residues


class Places(NamedTuple):
    """For each residue, or column of a clade: its column of the scaffold, and how sure that is."""

    columns: NDArray[np.int32]
    chances: NDArray[np.float32]


class Scaffold:
    def __init__(self, comparer: Comparer, family: Profile) -> None:
        held, self._comparer = family.counts.sum(axis=1), comparer
        self.columns = np.flatnonzero(held > _LEAST_SHARE * held.max(initial=0))
        """Those of the family that it has."""
        family = family.at(self.columns)
        (self._view,), self._size = comparer.views([family]), len(comparer.alphabet)
        self._scores = comparer.scores(self._view)
        self._words = Words(family.counts.argmax(axis=1), self._size)

    def doubts(self, codes: Integers) -> Doubts:
        sizes = len(self._view), len(codes)
        if sizes[0] * sizes[1] > _FULL_LATTICE:
            return Doubts.around(*self._words.shared(codes), sizes, _MARGIN, _REACH)
        strong = Pairs(*segments(self._scores, codes.astype(np.int16, copy=False), _STRONG, _DIP))
        return Doubts.around(*strong.best(), sizes, _MARGIN)

    def places(self, codes: Sequence[Integers]) -> list[Places]:
        comparer, found = self._comparer, []
        jobs = [(self.doubts(own), self._view, comparer.alone(own)) for own in codes]
        for own, pairs in zip(codes, resolved(comparer, jobs), strict=True):
            places = Places(np.full(len(own), NOWHERE, np.int32), np.zeros(len(own), np.float32))
            chosen = pairs.chosen()
            places.columns[pairs.second[chosen]] = pairs.first[chosen]
            places.chances[pairs.second[chosen]] = pairs.gains[chosen]
            found.append(places)
        return found

    def rows(self, codes: Sequence[Integers], places: Mapping[int, Places]) -> Bytes:
        """The sequences in its columns, as `guide_tree` takes them."""
        rows = np.full((len(codes), len(self._view) + 1), self._size, np.uint8)
        for n, own in enumerate(codes):
            rows[n, places[n].columns] = own.clip(max=self._size)
        return rows[:, :NOWHERE]

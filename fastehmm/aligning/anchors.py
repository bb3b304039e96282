"""A band for two long sequences, around the words that they share."""

import math

import numpy as np

from ..ehmm.arrays import Integers
from ..inference.accuracy import Pairs

_MARGIN = 24  # residues
_SLACK = 3  # so many anchors in a row may be false


class Anchors:
    """`first` and `second` are symbols, counted from 0 to `symbols`."""

    def __init__(self, first: Integers, second: Integers, symbols: int) -> None:
        self._sizes = len(first), len(second)
        # Long enough that chance gives about one match in thirty residues.
        size = math.ceil(math.log(30 * max(self._sizes), max(symbols, 2)))
        (words, i), (others, j) = (_unique_words(s, size, symbols) for s in (first, second))
        _, own, other = np.intersect1d(words, others, assume_unique=True, return_indices=True)
        i, j = Pairs(i[own], j[other], np.ones(len(own))).best()
        distinct = np.diff(i, prepend=-size) > 1
        self._i = np.array([0, *i[distinct], len(first)])
        self._j = np.array([0, *j[distinct], len(second)])

    def band(self, widening: int) -> tuple[Integers, Integers]:
        """For each position in the first, the lowest and highest in the second."""
        after = np.searchsorted(self._i, np.arange(self._sizes[0] + 1), "right")
        low = self._j.take(after - 1 - _SLACK * widening, mode="clip") - _MARGIN * widening
        high = self._j.take(after + _SLACK * widening, mode="clip") + _MARGIN * widening
        return low.clip(0), high.clip(max=self._sizes[1])

    def is_near_edge(self, band: tuple[Integers, Integers], i: Integers, j: Integers) -> bool:
        low, high = band[0][i], band[1][i]
        near = (low > 0) & (j - low < _MARGIN // 2)
        return bool((near | (high < self._sizes[1]) & (high - j < _MARGIN // 2)).any())


def _unique_words(sequence: Integers, size: int, symbols: int) -> tuple[Integers, Integers]:
    words = np.zeros(max(len(sequence) - size + 1, 0), np.int64)
    for k in range(size):
        words = words * symbols + sequence[k : k + len(words)]
    distinct, places, counts = np.unique(words, return_index=True, return_counts=True)
    return distinct[counts == 1], places[counts == 1]

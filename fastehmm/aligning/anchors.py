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
        words = Words(first, symbols, len(second))
        (i, j), size = words.shared(second), words.size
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


class Words:
    """Those that a sequence has just once. Any number from `symbols` up is no symbol."""

    def __init__(self, sequence: Integers, symbols: int, other_length: int = 0) -> None:
        # Long enough that chance gives about one match in thirty residues.
        self.size = math.ceil(math.log(30 * max(len(sequence), other_length, 1), max(symbols, 2)))
        self._symbols = symbols
        self._words, self._places = self._unique(sequence)

    def shared(self, other: Integers) -> tuple[Integers, Integers]:
        """Where each of the two has the most shared words that are in the same order."""
        words, places = self._unique(other)
        if not len(self._words):
            return places[:0], places[:0]
        own = self._words.searchsorted(words).clip(max=len(self._words) - 1)
        is_shared = self._words[own] == words
        partners = np.full(self._places.max() + 1, -1)
        partners[self._places[own[is_shared]]] = places[is_shared]
        i = np.flatnonzero(partners >= 0)
        return Pairs(i, partners[i], np.ones(len(i))).best()

    def _unique(self, sequence: Integers) -> tuple[Integers, Integers]:
        count, shift = max(len(sequence) - self.size + 1, 0), len(sequence).bit_length()
        words, is_whole = np.zeros(count, np.int64), np.ones(count, bool)
        for k in range(self.size):
            words = words * self._symbols + sequence[k : k + count]
            is_whole &= sequence[k : k + count] < self._symbols
        keys = np.sort((words << shift | np.arange(count))[is_whole])
        differs = np.diff(keys >> shift, prepend=-1, append=-1) != 0
        keys = keys[differs[1:] & differs[:-1]]
        return keys >> shift, keys & (1 << shift) - 1

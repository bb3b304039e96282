"""Sequences end to end in one array, so that a short one costs no NumPy calls of its own."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...ehmm.arrays import Floats, Integers, summed_by

_APART = 6  # zeros between two, which is over half of any window


class Runs:
    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes = np.array(sizes, np.intp)
        self._bounds = np.append(0, self._sizes.cumsum())
        self._owners = np.arange(len(sizes)).repeat(sizes)
        self._spaced = np.arange(len(self._owners)) + _APART * (self._owners + 1)
        self.firsts = self._bounds[:-1][self._sizes > 0]
        self.lasts = self._bounds[1:][self._sizes > 0] - 1

    def split(self, values: Floats) -> list[Floats]:
        return [values[start:stop] for start, stop in pairwise(self._bounds.tolist())]

    def window(self, values: Floats, weights: Floats) -> Floats:
        """The weighted sum around each place, within its own sequence."""
        spaced = np.zeros(len(values) + _APART * (len(self._sizes) + 2))
        spaced[self._spaced] = values
        return np.asarray(np.convolve(spaced, weights, "same")[self._spaced])

    def means(self, values: Floats) -> Floats:
        """At each place, its sequence's."""
        sums = summed_by(self._owners, values, len(self._sizes))
        return (sums / self._sizes.clip(1)).repeat(self._sizes)

    def from_the_ends(self) -> Integers:
        """2 x places."""
        before = np.arange(len(self._owners)) - self._bounds[self._owners]
        return np.array([before, self._sizes[self._owners] - 1 - before])

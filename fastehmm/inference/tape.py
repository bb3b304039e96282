"""Records how each weight of a simplified graph is made from the original edges.

So the weights can be worked out for any values, a path's null columns restored, and an expected
count passed back to the branches. `_tape.pyx` does the first and the last.
"""

import numpy as np

from ..ehmm.arrays import Integers
from .graph import ONE

LEAF, PRODUCT, CHOICE, REPEAT = range(4)


class Tape:
    """Entry i is original edge i, whose weight is the value at `values[i]`."""

    def __init__(self, values: list[int]) -> None:
        self._entries = [(LEAF, i, value) for i, value in enumerate(values)] + [(LEAF, -1, ONE)]
        self.one = len(values)

    def _record(self, operation: int, a: int, b: int) -> int:
        self._entries.append((operation, a, b))
        return len(self._entries) - 1

    def product(self, a: int, b: int) -> int:
        """a, then b."""
        if self.one in (a, b):
            return b if a == self.one else a
        return self._record(PRODUCT, a, b)

    def choice(self, a: int, b: int) -> int:
        """a or b."""
        return self._record(CHOICE, a, b)

    def repeat(self, a: int) -> int:
        """a, any number of times."""
        return self._record(REPEAT, a, a)

    def array(self) -> Integers:
        """A row for each entry: its operation, and its parts a and b."""
        return np.array(self._entries, np.longlong)

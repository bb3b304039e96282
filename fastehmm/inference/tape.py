"""Records how each weight of a simplified graph is made from the original edges.

So a path's null columns can be restored, and an expected count passed back to the branches.
Weights are logarithms, which no product can underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..ehmm.null_states import DIVERGENT
from ..errors import ModelError

LEAF, PRODUCT, CHOICE, REPEAT = range(4)


class TapeArrays(NamedTuple):
    entries: Integers
    """A row for each entry: its operation, and its parts a and b."""
    logs: Floats


class Tape:
    """Entry i is original edge i, for each of `logs`. With `best`, a sum keeps its larger part."""

    def __init__(self, logs: list[float], best: bool) -> None:
        self.logs, self.best = [*logs, 0.0], best
        self.entries = [(LEAF, i, 0) for i in range(len(logs))] + [(LEAF, -1, 0)]
        self.one = len(logs)

    def _record(self, operation: int, a: int, b: int, log: float) -> int:
        self.entries.append((operation, a, b))
        self.logs.append(log)
        return len(self.logs) - 1

    def product(self, a: int, b: int) -> int:
        """a, then b."""
        if self.one in (a, b):
            return b if a == self.one else a
        return self._record(PRODUCT, a, b, self.logs[a] + self.logs[b])

    def choice(self, a: int, b: int) -> int:
        """a or b."""
        if self.logs[b] > self.logs[a]:
            a, b = b, a
        if self.best:
            return a
        gap = self.logs[b] - self.logs[a]
        return self._record(CHOICE, a, b, self.logs[a] + math.log1p(math.exp(gap)))

    def repeat(self, a: int) -> int:
        """a, any number of times."""
        if self.logs[a] > 0 or (self.logs[a] > -1e-15 and not self.best):
            raise ModelError(DIVERGENT)
        if self.best:
            return self.one
        return self._record(REPEAT, a, 0, -math.log(-math.expm1(self.logs[a])))

    def arrays(self) -> TapeArrays:
        return TapeArrays(np.array(self.entries, np.longlong), np.array(self.logs))

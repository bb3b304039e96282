"""The log likelihood of some families as a function of a few coordinates, and its peak.

SciPy's BFGS needs as many steps, but importing it would double the time of a small fit.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError
from ..system.threads import ordered_map

type Counter = Callable[[Floats], tuple[float, Floats]]
"""From each node's log weights to the log likelihood and its derivatives by them."""

_NUDGE = 1e-6
_LONGEST_STEP = 1.5


class Height(NamedTuple):
    value: float
    gradient: Floats
    information: Floats
    """What it would be if the ancestors were known."""


class Prior(NamedTuple):
    """A normal penalty, which keeps the peak finite."""

    centre: Floats
    precision: Floats

    def penalty(self, point: Floats) -> float:
        return float((point - self.centre) @ self.precision @ (point - self.centre)) / 2


class Surface:
    """Each family has its `Grid.shares` and a counter. `table` gives logs at the grid's points."""

    def __init__(
        self,
        table: Callable[[Floats], Floats],
        families: Sequence[tuple[Floats, Counter]],
        prior: Prior,
        threads: int = 1,
    ) -> None:
        self._table, self._families, self.prior, self._threads = table, families, prior, threads

    def _counted(self, table: Floats) -> tuple[float, Floats]:
        def pooled(family: tuple[Floats, Counter]) -> tuple[float, Floats]:
            shares, counter = family
            total, counts = counter(np.tensordot(shares, table, 1))
            return total, np.tensordot(shares.T, counts, 1).ravel()

        parts = ordered_map(pooled, self._families, self._threads)
        return sum(total for total, _ in parts), np.sum([counts for _, counts in parts], axis=0)

    def value(self, point: Floats) -> float:
        try:
            return self._counted(self._table(point))[0] - self.prior.penalty(point)
        except ModelError:  # beyond the model's range
            return -math.inf

    def height(self, point: Floats) -> Height:
        identity, (centre, precision) = np.eye(len(point)), self.prior
        try:
            table = self._table(point)
            slopes = np.array([(self._table(point + _NUDGE * e) - table).ravel() for e in identity])
        except ModelError:
            return Height(-math.inf, point - centre, identity)
        slopes /= _NUDGE
        total, counts = self._counted(table)
        return Height(
            total - self.prior.penalty(point),
            slopes @ counts - precision @ (point - centre),
            slopes * abs(counts) @ slopes.T + precision,
        )

    def peak(self, point: Floats, tolerance: float) -> Floats:
        """Scoring steps, with BFGS updates once they are short."""
        if not len(point):
            return point
        here = self.height(point)
        if here.value == -math.inf:
            return point
        curvature = here.information
        for _ in range(200):
            step = np.linalg.solve(curvature, here.gradient)
            if not step @ here.gradient > 2 * tolerance:
                break
            step /= max(1.0, abs(step).max() / _LONGEST_STEP)
            while not (there := self.height(point + step)).value >= here.value:
                step /= 3
                if abs(step).max() < 1e-7:
                    self._table(point + 30 * step)  # Says so if the model's range is in the way.
                    return point
            change, expected = here.gradient - there.gradient, curvature @ step
            if abs(step).max() > 0.5:
                curvature, expected = there.information, there.information @ step
            if change @ step > 0:
                curvature = curvature + np.outer(change, change) / (change @ step)
                curvature -= np.outer(expected, expected) / (expected @ step)
            point, here = point + step, there
        return point

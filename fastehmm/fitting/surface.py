"""The log likelihood of some families as a function of a few coordinates, and its peak.

SciPy's BFGS needs as many steps, but importing it would double the time of a small fit.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError, TransducerError
from ..system.threads import ordered_map

type Counter = Callable[[Floats], tuple[float, Floats]]
"""From each node's log weights to the log likelihood and its derivatives by them."""

_NUDGE = 1e-6
_OUT_OF_RANGE = ModelError, TransducerError
_LONGEST_STEP = 1.5


class Table(NamedTuple):
    """The root's log weights and those at a grid's points."""

    logs: Floats
    gradient: Callable[[Floats], Floats]
    """From the derivatives by `logs` to those by the coordinates."""


class Height(NamedTuple):
    value: float
    gradient: Floats


class _Visit(NamedTuple):
    point: Floats
    value: float
    table: Table | None
    """`None` beyond the model's range."""
    counts: Floats


class Prior(NamedTuple):
    """A normal penalty, which keeps the peak finite."""

    centre: Floats
    precision: Floats

    def penalty(self, point: Floats) -> float:
        return float((point - self.centre) @ self.precision @ (point - self.centre)) / 2


class Surface:
    """Each family has its `Grid.shares` and a counter."""

    def __init__(
        self,
        table: Callable[[Floats], Table],
        families: Sequence[tuple[Floats, Counter]],
        prior: Prior,
        threads: int = 1,
    ) -> None:
        self._table, self._families, self.prior, self._threads = table, families, prior, threads
        self._highest: _Visit | None = None  # a climb's start, and its peak, are asked for again

    def _counted(self, table: Floats) -> tuple[float, Floats]:
        def pooled(family: tuple[Floats, Counter]) -> tuple[float, Floats]:
            shares, counter = family
            total, counts = counter(np.tensordot(shares, table, 1))
            return total, np.tensordot(shares.T, counts, 1)

        parts = ordered_map(pooled, self._families, self._threads)
        return sum(total for total, _ in parts), np.sum([counts for _, counts in parts], axis=0)

    def value(self, point: Floats) -> float:
        return self._visit(point).value

    def height(self, point: Floats) -> Height:
        visit = self._visit(point)
        return Height(visit.value, self._gradient(visit))

    def _visit(self, point: Floats) -> _Visit:
        if self._highest is not None and np.array_equal(self._highest.point, point):
            return self._highest
        try:
            table = self._table(point)
        except _OUT_OF_RANGE:
            return _Visit(point, -math.inf, None, point)
        total, counts = self._counted(table.logs)
        visit = _Visit(point, total - self.prior.penalty(point), table, counts)
        if self._highest is None or visit.value >= self._highest.value:
            self._highest = visit
        return visit

    def _gradient(self, visit: _Visit) -> Floats:
        pull: Floats = self.prior.precision @ (self.prior.centre - visit.point)
        return pull if visit.table is None else pull + visit.table.gradient(visit.counts)

    def _information(self, visit: _Visit) -> Floats:
        """Roughly, and as if the ancestors were known."""
        assert visit.table is not None
        slopes = np.zeros((len(visit.point), visit.counts.size))
        for row, nudged in zip(slopes, visit.point + _NUDGE * np.eye(len(slopes)), strict=True):
            with suppress(*_OUT_OF_RANGE):
                row[:] = (self._table(nudged).logs - visit.table.logs).ravel() / _NUDGE
        seen: Floats = slopes * abs(visit.counts).ravel() @ slopes.T
        return seen + self.prior.precision

    def peak(self, point: Floats, tolerance: float) -> Floats:
        """Scoring steps, with BFGS updates once they are short."""
        if not len(point) or (here := self._visit(point)).value == -math.inf:
            return point
        gradient, curvature = self._gradient(here), self._information(here)
        for _ in range(200):
            step = np.linalg.solve(curvature, gradient)
            if not step @ gradient > 2 * tolerance:
                break
            step /= max(1.0, abs(step).max() / _LONGEST_STEP)
            while not (there := self._visit(here.point + step)).value >= here.value:
                step /= 3
                if abs(step).max() < 1e-7:
                    self._table(here.point + 30 * step)  # Says so if a limit is in the way.
                    return here.point
            here, before, gradient = there, gradient, self._gradient(there)
            if abs(step).max() > 0.5:
                curvature = self._information(here)
            change, expected = before - gradient, curvature @ step
            if change @ step > 0:
                curvature = curvature + np.outer(change, change) / (change @ step)
                curvature -= np.outer(expected, expected) / (expected @ step)
        return here.point

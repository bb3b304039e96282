"""The log likelihood of some families as a function of a few coordinates, and its peak.

SciPy's BFGS needs as many steps, but importing it would double the time of a small fit.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError, TransducerError

OUT_OF_RANGE = ModelError, TransducerError
_LONGEST_STEP = 1.5


class Reading(NamedTuple):
    """The log likelihood at a point. The rest is worked out if it is asked for."""

    total: float
    gradient: Callable[[], Floats]
    information: Callable[[], Floats]
    """A rough and positive stand-in for minus the Hessian."""
    renews: bool = False
    """Whether, after a long step, the information is a better guide than the steps so far."""


type Terrain = Callable[[Floats, bool], Reading]
"""Takes a point, and whether its gradient is likely to be wanted."""


class Height(NamedTuple):
    value: float
    gradient: Floats


class _Visit(NamedTuple):
    point: Floats
    value: float
    reading: Reading | None
    """`None` beyond the model's range."""


class Prior(NamedTuple):
    """A normal penalty, which keeps the peak finite."""

    centre: Floats
    precision: Floats

    def penalty(self, point: Floats) -> float:
        return float((point - self.centre) @ self.precision @ (point - self.centre)) / 2


class Surface:
    def __init__(self, terrain: Terrain, prior: Prior) -> None:
        self._terrain, self.prior = terrain, prior
        self._highest: _Visit | None = None  # a climb's start, and its peak, are asked for again

    def value(self, point: Floats) -> float:
        return self._visit(point, sloped=False).value

    def height(self, point: Floats) -> Height:
        visit = self._visit(point)
        return Height(visit.value, self._gradient(visit))

    def information(self, point: Floats) -> Floats:
        return self._information(self._visit(point))

    def _visit(self, point: Floats, sloped: bool = True) -> _Visit:
        if self._highest is not None and np.array_equal(self._highest.point, point):
            return self._highest
        try:
            reading = self._terrain(point, sloped)
        except OUT_OF_RANGE:
            return _Visit(point, -math.inf, None)
        visit = _Visit(point, reading.total - self.prior.penalty(point), reading)
        if self._highest is None or visit.value >= self._highest.value:
            self._highest = visit
        return visit

    def _gradient(self, visit: _Visit) -> Floats:
        pull: Floats = self.prior.precision @ (self.prior.centre - visit.point)
        return pull if visit.reading is None else pull + visit.reading.gradient()

    def _information(self, visit: _Visit) -> Floats:
        assert visit.reading is not None
        return visit.reading.information() + self.prior.precision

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
                    self._terrain(
                        here.point + 30 * step, False
                    )  # Says so if a limit is in the way.
                    return here.point
            here, before, gradient = there, gradient, self._gradient(there)
            if here.reading and here.reading.renews and abs(step).max() > 0.5:
                curvature = self._information(here)
            change, expected = before - gradient, curvature @ step
            if change @ step > 0:
                curvature = curvature + np.outer(change, change) / (change @ step)
                curvature -= np.outer(expected, expected) / (expected @ step)
        return here.point

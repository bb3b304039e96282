"""The log likelihood of some families as a function of a few coordinates: its peak and its width.

SciPy's optimisers take longer to import than a family takes to fit, and cannot use the information
matrix that the expected counts give for free.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError
from ..history.results import Estimate
from ..models.parameters import Parameters
from ..system.threads import ordered_map
from .coordinates import Coordinates, bounded, unbounded

type Counter = Callable[[Floats], tuple[float, Floats]]
"""From each node's log weights to the log likelihood and its derivatives by them."""

_Z = 1.959964
_NUDGE = 1e-6
_LONGEST_STEP = 1.5
_NEARLY_NORMAL = 0.35  # a standard error, above which an interval follows the likelihood itself
_FARTHEST = 16.0


class Height(NamedTuple):
    value: float
    gradient: Floats
    information: Floats
    """What it would be if the ancestors were known."""


class Surface:
    """Each family has its `Grid.shares` and a counter. `tabulate` gives logs at the grid's points.

    A normal penalty, of deviation `spread` about `centre`, keeps the peak finite.
    """

    def __init__(
        self,
        coordinates: Coordinates,
        tabulate: Callable[[Parameters], Floats],
        families: Sequence[tuple[Floats, Counter]],
        centre: Floats,
        spread: float,
        threads: int = 1,
    ) -> None:
        self._coordinates, self._tabulate, self._families = coordinates, tabulate, families
        self._centre, self._stiffness, self._threads = centre, spread**-2, threads

    def _table(self, point: Floats) -> Floats:
        return self._tabulate(self._coordinates.parameters(point))

    def _counted(self, table: Floats) -> tuple[float, Floats]:
        def pooled(family: tuple[Floats, Counter]) -> tuple[float, Floats]:
            shares, counter = family
            total, counts = counter(np.tensordot(shares, table, 1))
            return total, np.tensordot(shares.T, counts, 1).ravel()

        parts = ordered_map(pooled, self._families, self._threads)
        return sum(total for total, _ in parts), np.sum([counts for _, counts in parts], axis=0)

    def height(self, point: Floats) -> Height:
        identity, offset = np.eye(len(point)), point - self._centre
        try:
            table = self._table(point)
            slopes = np.array([(self._table(point + _NUDGE * e) - table).ravel() for e in identity])
        except ModelError:  # beyond the model's range
            return Height(-math.inf, offset, identity)
        slopes /= _NUDGE
        total, counts = self._counted(table)
        return Height(
            total - self._stiffness * float(offset @ offset) / 2,
            slopes @ counts - self._stiffness * offset,
            slopes * abs(counts) @ slopes.T + self._stiffness * identity,
        )

    def peak(self, point: Floats, tolerance: float) -> Floats:
        """Scoring steps, with BFGS updates once they are short."""
        if not len(point):
            return point
        here = self.height(point)
        curvature = here.information
        for _ in range(200):
            step = np.linalg.solve(curvature, here.gradient)
            if not step @ here.gradient > 2 * tolerance:
                break
            step /= max(1.0, abs(step).max() / _LONGEST_STEP)
            while not (there := self.height(point + step)).value >= here.value:
                step /= 3
                if abs(step).max() < 1e-7:
                    return point
            change, expected = here.gradient - there.gradient, curvature @ step
            if abs(step).max() > 0.5:
                curvature, expected = there.information, there.information @ step
            if change @ step > 0:
                curvature = curvature + np.outer(change, change) / (change @ step)
                curvature -= np.outer(expected, expected) / (expected @ step)
            point, here = point + step, there
        return point

    def estimates(self, peak: Floats) -> dict[str, Estimate]:
        """95% intervals from the observed information; wide ones, from the likelihood's fall."""
        values = self._coordinates.quantities(self._coordinates.parameters(peak))
        if not len(peak):
            return {name: Estimate(value, value, value) for name, value in values.items()}
        top, moves = self.height(peak), -1e-3 * np.eye(len(peak))
        hessian = np.array([self.height(peak + e).gradient - top.gradient for e in moves]) / 1e-3
        sizes, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        covariance = axes / sizes.clip(self._stiffness) @ axes.T
        estimates = {}
        for name, value in values.items():
            middle = self._scaled(name, peak)
            slope = np.array([middle - self._scaled(name, peak + e) for e in moves]) / 1e-3
            error = math.sqrt(slope @ covariance @ slope)
            if error < 1e-9:
                ends = [value, value]
            elif error < _NEARLY_NORMAL:
                ends = [bounded(name, middle + sign * _Z * error) for sign in (-1, 1)]
            else:
                ridge = covariance @ slope / error**2
                reach = (self._reach(peak, top.value, sign * ridge, error) for sign in (-1, 1))
                ends = [bounded(name, middle + s * r) for s, r in zip((-1, 1), reach, strict=True)]
                ends[1] = math.inf if ends[1] > 1e300 else ends[1]
            estimates[name] = Estimate(value, *ends)
        return estimates

    def _scaled(self, name: str, point: Floats) -> float:
        model = self._coordinates.parameters(point)
        return unbounded(name, self._coordinates.quantities(model)[name])

    def _reach(self, peak: Floats, top: float, direction: Floats, error: float) -> float:
        """How far along `direction` the height has fallen by Z²/2; infinite if it never does."""

        def is_inside(distance: float) -> bool:
            point = peak + distance * direction
            offset = point - self._centre
            try:
                total = self._counted(self._table(point))[0]
            except ModelError:
                return False
            return total - self._stiffness * float(offset @ offset) / 2 > top - _Z**2 / 2

        near, far = 0.0, min(_Z * error, 2.0)
        while is_inside(far):
            if far >= _FARTHEST:
                return math.inf
            near, far = far, min(2 * far, _FARTHEST)
        while far - near > 0.03:
            middle = (near + far) / 2
            near, far = (middle, far) if is_inside(middle) else (near, middle)
        return (near + far) / 2

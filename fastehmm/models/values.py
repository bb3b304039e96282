"""The kinds of value that a model has, and the unbounded coordinates in which each is fitted."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple


class Bounds(NamedTuple):
    """A number from `low` to below `high`. Its coordinate is its log, or its log odds.

    >>> Bounds(0, 1).value([0.0]), Bounds(2).coordinates(3)
    (0.5, [0.0])
    """

    low: float = 0.0
    high: float = math.inf
    meaning: str = ""
    """For the command's help."""
    fitted: bool = True

    def coordinates(self, value: float) -> list[float]:
        above = 1.0 if self.low == -math.inf else max(value - self.low, 1e-300)
        below = 1.0 if self.high == math.inf else max(self.high - value, 1e-16)
        return [value if self[:2] == (-math.inf, math.inf) else math.log(above / below)]

    def value(self, point: Sequence[float]) -> float:
        (x,), (low, high) = point, self[:2]
        if low == -math.inf:
            return x if high == math.inf else high - _exp(-x)
        return low + (_exp(x) if high == math.inf else (high - low) / (1 + _exp(-x)))

    def reported(self, name: str, value: float) -> dict[str, Quantity]:
        return {name: Quantity(value, self)}


class Quantity(NamedTuple):
    """A number that gets an interval, which is taken in the coordinate of its bounds."""

    value: float
    bounds: Bounds = Bounds()


class Ratios(NamedTuple):
    """A list that matters only up to a factor. Its entries are taken relative to the last."""

    labels: Sequence[str]
    meaning: str = ""
    fitted: bool = True
    ties: str = ""
    """Entries with the same letter here are equal."""
    prefix: str = "rate"
    """Only with one do the entries get intervals."""

    @property
    def leaders(self) -> list[int]:
        """For each entry, the first that it is tied to."""
        return list(map(self.ties.index, self.ties) if self.ties else range(len(self.labels)))

    @property
    def free(self) -> list[int]:
        leaders = self.leaders
        return sorted(set(leaders) - {leaders[-1]})

    def coordinates(self, value: Sequence[float]) -> list[float]:
        return _log_ratios([*(value[n] for n in self.free), value[-1]])

    def value(self, point: Sequence[float]) -> tuple[float, ...]:
        own = dict(zip(self.free, map(_exp, point), strict=True))
        return tuple(own.get(leader, 1.0) for leader in self.leaders)

    def reported(self, name: str, value: Sequence[float]) -> dict[str, Quantity]:
        return {
            f"{self.prefix}_{self.labels[n]}": Quantity(value[n] / value[-1])
            for n in self.free
            if self.prefix
        }


class Shares(NamedTuple):
    """A list that sums to 1. Only entries with a label get an interval."""

    labels: Sequence[str]
    meaning: str = ""
    fitted: bool = True
    prefix: str = "share"

    def coordinates(self, value: Sequence[float]) -> list[float]:
        return _log_ratios(value)

    def value(self, point: Sequence[float]) -> tuple[float, ...]:
        ratios = *map(_exp, point), 1.0
        total = sum(ratios)
        return tuple(ratio / total for ratio in ratios)

    def reported(self, name: str, value: Sequence[float]) -> dict[str, Quantity]:
        entries = zip(self.labels, value, strict=False)
        return {f"{self.prefix}_{label}": Quantity(x, Bounds(0, 1)) for label, x in entries}


class Amounts(NamedTuple):
    """A list of numbers above 0. If it is `relative`, the model sets its scale."""

    prefix: str = ""
    """Only with one do the entries get intervals."""
    meaning: str = ""
    fitted: bool = True
    relative: bool = False

    def coordinates(self, value: Sequence[float]) -> list[float]:
        return _log_ratios(value if self.relative else [*value, 1.0])

    def value(self, point: Sequence[float]) -> tuple[float, ...]:
        return (*map(_exp, point), *[1.0] * self.relative)

    def reported(self, name: str, value: Sequence[float]) -> dict[str, Quantity]:
        return {f"{self.prefix}_{n}": Quantity(x) for n, x in enumerate(value, 1) if self.prefix}


type Kind = Bounds | Ratios | Shares | Amounts


class Free(NamedTuple):
    """A value that is being fitted."""

    value: Any
    kind: Kind


def _exp(x: float) -> float:
    return math.exp(min(x, 700)) if x < math.inf else x


def _log_ratios(values: Sequence[float]) -> list[float]:
    return [math.log(max(value / max(values[-1], 1e-300), 1e-300)) for value in values[:-1]]

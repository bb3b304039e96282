"""exp(Qt) from sums and products of non-negative numbers, so that nothing cancels.

With μ the largest exit rate, B = I + Q/μ is stochastic, and exp(Qt) = Σ Poisson(j; μt) Bʲ. So the
tables of many times are one product with the powers of B. A longer time is halved, and squared.
"""

from functools import cached_property

import numpy as np

from ..ehmm.arrays import Floats, Integers

_HALVING_ABOVE = 2  # log2 of the most events, μt, for which the series is summed
_MOST_EVENTS = 2.0**_HALVING_ABOVE
_NEGLIGIBLE = 1e-17
_SATURATING_EVENTS = 1e12


class Exponential:
    def __init__(self, rate_matrix: Floats) -> None:
        self._size = len(rate_matrix)
        self.event_rate = float(-rate_matrix.diagonal().min()) or 1.0
        self._powers = _powers(np.eye(self._size) + rate_matrix / self.event_rate)
        self._orders = np.arange(1.0, len(self._powers))

    @cached_property
    def _transposed_powers(self) -> Floats:
        return np.ascontiguousarray(self._powers.mT)

    def tables(self, lengths: Floats, rates: Floats, transposed: bool = False) -> Floats:
        """Length x rate x from x to. If `transposed`, they lie in memory as to x from."""
        events, halvings = self._events(lengths, rates)
        tables = self._series(events, transposed)
        for done in range(halvings.max(initial=0)):
            longer = np.flatnonzero(halvings > done)
            tables[longer] = _squared(tables[longer], transposed)
        tables = tables.reshape(len(lengths), len(rates), self._size, self._size)
        return tables.mT if transposed else tables

    def by_rate_matrix(self, lengths: Floats, rates: Floats, slopes: Floats) -> Floats:
        """A function's derivatives by Q, from its `slopes` by the `tables`.

        dP = Σ Poisson(j; μt) Σ Bⁱ dB Bʲ⁻¹⁻ⁱ, and P(2t) = P(t)². It is all done on transposes.
        """
        longest = _SATURATING_EVENTS / self.event_rate / (rates.max() or 1)
        events, halvings = self._events(lengths.clip(max=longest), rates)
        slopes = slopes.mT.reshape(-1, self._size, self._size)
        chances = self._chances(events)
        by_power = chances[:, 1:].T * (halvings == 0) @ slopes.reshape(-1, self._size**2)
        for count in np.unique(halvings[halvings > 0]).tolist():
            some = np.flatnonzero(halvings == count)
            table, whole = self._series(events[some], transposed=False), slopes[some]
            for step in range(count):  # the tables commute, so the order is free
                table = _squared(table, transposed=False) if step else table
                whole -= whole.mean(axis=1, keepdims=True)  # has no effect, but would double
                whole = whole @ table + table @ whole
            by_power += chances[some, 1:].T @ whole.reshape(len(some), -1)
        step = self._powers[1]
        later = total = np.zeros_like(step)
        for own in by_power.reshape(-1, *step.shape)[::-1]:
            later = own + step.dot(later)
            total = later + total.dot(step)
        return np.asarray(total.T / self.event_rate)

    def _events(self, lengths: Floats, rates: Floats) -> tuple[Floats, Integers]:
        """Each μt once it is halved, and how often. The product itself could overflow."""
        (first, low), (second, high) = np.frexp(lengths), np.frexp(self.event_rate * rates)
        fractions, exponents = np.frexp((first[:, None] * second).ravel())
        exponents += (low[:, None] + high).ravel()
        halvings = np.maximum(exponents - _HALVING_ABOVE, 0) * (fractions > 0)
        return np.ldexp(fractions, exponents - halvings), halvings

    def _chances(self, events: Floats) -> Floats:
        chances = np.empty((len(events), len(self._powers)))
        chances[:, 0], chances[:, 1:] = np.exp(-events), events[:, None] / self._orders
        return np.multiply.accumulate(chances, axis=1, out=chances)

    def _series(self, events: Floats, transposed: bool) -> Floats:
        powers = self._transposed_powers if transposed else self._powers
        tables: Floats = self._chances(events) @ powers.reshape(len(powers), -1)
        return tables.reshape(-1, self._size, self._size)


def _squared(tables: Floats, transposed: bool) -> Floats:
    """Left alone, the error of a row's sum would double each time."""
    squares: Floats = tables @ tables
    ones = np.ones((tables.shape[-1], 1))
    squares /= ones.T @ squares if transposed else squares @ ones
    return squares


def _powers(step: Floats) -> Floats:
    """Bʲ, until the rest of the series is negligible beside even the smallest entry of its sum."""
    size = len(step)
    powers = np.array([np.eye(size), step])
    while True:
        count = len(powers)
        more = powers[1 : 1 + (count - 1 if count < 32 else 8)].reshape(-1, size) @ powers[-1]
        powers = np.concatenate([powers, more.reshape(-1, size, size)])
        if len(powers) < 32:
            continue
        terms = np.cumprod([1, *(_MOST_EVENTS / np.arange(1, len(powers)))])
        total = terms[:-1] @ powers[:-1].reshape(len(powers) - 1, -1)
        is_reached = not powers[-1].ravel()[total == 0].any()
        if is_reached and terms[-1] <= _NEGLIGIBLE * total[total > 0].min():
            return powers

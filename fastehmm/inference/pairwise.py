"""A fixed pairwise alignment on one branch: its states, its weight and its transitions."""

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..ehmm.tree import describe_branch
from ..errors import InputError
from ..models.emissions import Tables
from .alignment import GAP

type FixedPath = str | Sequence[int] | Integers | tuple[str, str]
"""Type letters such as "MMDI"; state indices; or the gapped rows of the parent and the child."""


class PairwisePath:
    """The M, D and I steps on a branch. Wait states are summed out, as are states of one type."""

    def __init__(self, tables: Tables, branch: int, given: FixedPath) -> None:
        self._transducer = tables.ehmm.transducers[branch]
        self._place, self._branch = describe_branch(tables.ehmm.tree, branch), branch
        types = np.array(list(self._transducer.types))
        self._waits = types == "W"
        self._options = self._read(given, types)
        self._options = self._options[self._options[:, np.isin(types, list("MDI"))].any(axis=1)]
        self.types = types[self._options.argmax(axis=1)]
        for options in np.unique(self._options, axis=0):
            first, *rest = (tables.of[branch][state] for state in np.flatnonzero(options).tolist())
            if not all(np.array_equal(first, other) for other in rest):
                raise self._error("its states of one type emit differently, so give their indices")

    def _error(self, cause: str) -> InputError:
        return InputError(f"the fixed path on {self._place}: {cause}", self._branch)

    def _read(self, given: Any, types: Any) -> Any:
        """For each step, which states it may be."""
        if isinstance(given, tuple | list) and [type(row) for row in given] == [str, str]:
            if len(given[0]) != len(given[1]):
                raise self._error("the two rows differ in length")
            letters = {(True, True): "M", (True, False): "D", (False, True): "I"}
            given = "".join(
                letters.get((a != GAP, b != GAP), "") for a, b in zip(*given, strict=True)
            )
        if isinstance(given, str):
            for letter in set(given) - set(self._transducer.types):
                raise self._error(f"the transducer has no state of type {letter!r}")
            return np.array(list(given), str)[:, None] == types
        states = list(given) if np.iterable(given) else [None]
        if not all(isinstance(s, Integral) and 0 <= int(s) < len(types) for s in states):
            raise self._error(f"give type letters, two rows, or states from 0 to {len(types) - 1}")
        return np.array(states, np.intp)[:, None] == np.arange(len(types))

    @property
    def absorbed(self) -> int:
        return int((self.types != "I").sum())

    @property
    def emitted(self) -> int:
        return int((self.types != "D").sum())

    @cached_property
    def _stops(self) -> Floats:
        start, end = (np.array(list(self._transducer.types)) == letter for letter in "SE")
        return np.vstack([start, self._options, end]).astype(float)

    def _sweep(self, tau: Floats, stops: Floats) -> tuple[Floats, float]:
        """Each stop's weights, scaled to a sum of 1, and the log of all the scales."""
        values, log_scale = np.zeros(stops.shape), 0.0
        values[0] = stops[0]
        for i in range(1, len(stops)):
            direct = values[i - 1] @ tau
            waiting = direct * self._waits
            if (direct * stops[i]).any() or not (through := waiting.max()):
                through, waiting = 1.0, direct * stops[i] + (waiting @ tau)
            else:
                waiting = waiting / through @ tau  # in two steps, as their product can underflow
            total = waiting @ stops[i]
            if not total:
                return values, -math.inf
            values[i] = waiting * stops[i] / total
            log_scale += math.log(total) + math.log(through)
        return values, log_scale

    @cached_property
    def _forward(self) -> tuple[Floats, float]:
        return self._sweep(self._transducer.matrix, self._stops)

    @cached_property
    def _backward(self) -> Floats:
        return self._sweep(self._transducer.matrix.T, self._stops[::-1])[0][::-1]

    @property
    def log_weight(self) -> float:
        return self._forward[1]

    @cached_property
    def states(self) -> Integers:
        """The likeliest state at each step."""
        if (self._options.sum(axis=1) == 1).all() or self.log_weight == -math.inf:
            return np.asarray(self._options.argmax(axis=1))
        return np.asarray((self._forward[0] * self._backward)[1:-1].argmax(axis=1))

    def transition_counts(self) -> Floats:
        tau = self._transducer.matrix
        before, after = self._forward[0][:-1], self._backward[1:]
        arrived, leaving = before @ tau * self._waits, after @ tau.T * self._waits
        totals = ((before @ tau) * (after + leaving)).sum(axis=1, keepdims=True)
        return np.asarray(
            tau * (before.T @ ((after + leaving) / totals) + arrived.T @ (after / totals))
        )

"""From the expected uses of an indel model's transitions to the derivatives by any value.

The uses are exact. Only the transducers' weights are differenced, so any model will do, and the
rounding of the likelihood itself never enters.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..errors import ModelError, TransducerError
from ..models.indels import IndelModel, Stack
from ..models.values import Bounds
from .branches import stacks_of

_STEP, _LEAST_SIZE = 1e-4, 0.01  # a step is that share of the value, or of the least size
_MOST_BEND = 5e-4  # of the second difference over the first. The error is about its square
_ROUNDING = 1e-13
_TRIES = 8


class Branches(NamedTuple):
    model: IndelModel
    lengths: Floats


type Curve = Callable[[float], Branches]
"""The model and its lengths, as one number varies."""


class IndelSlopes:
    """`counts` is laid out as `terms_of(*branches).logs`."""

    def __init__(self, branches: Branches, counts: Floats) -> None:
        lengths = branches.lengths
        _, self._distinct, which = np.unique(lengths, return_index=True, return_inverse=True)
        stacks = stacks_of(branches.model, lengths[self._distinct])
        self._layout, self._rows = _layout(stacks), len(counts)
        places = np.concatenate([[-1], which])
        parts = [_used(stack, places, counts) for stack in stacks]
        self._entries = [entries for entries, _, _ in parts]
        self._owners = np.concatenate([owners for _, owners, _ in parts])
        self._by_weight = np.concatenate([slopes for _, _, slopes in parts])
        self._here = self._taken(stacks)

    def along(self, curve: Curve, x: float, bounds: Bounds) -> Floats:
        """The root's share of the derivative at `x`, and each branch's.

        It is one-sided, from three points. Equal lengths must stay equal along the curve.
        """
        step = _STEP * max(abs(x), _LEAST_SIZE) * (1 if x - bounds.low <= bounds.high - x else -1)
        step *= min(1, (bounds.high - bounds.low) / abs(8 * step))
        for tries_left in reversed(range(_TRIES)):
            try:
                near, far = (self._change(curve(x + k * step)) for k in (1, 2))
            except ModelError, TransducerError:  # beyond the model's range
                if not tries_left:
                    raise
                turn = -0.1 if bounds.low < x - step < bounds.high else 0.01
                step = math.copysign(min(abs(step * turn), _STEP * abs(x)), step * turn)
                continue
            bend = far - 2 * near
            sizes = abs(np.array([bend, near, self._here])) @ abs(self._by_weight)
            if not tries_left or sizes[0] <= _MOST_BEND * sizes[1] + _ROUNDING * sizes[2]:
                break
            step *= max(_STEP * sizes[1] / sizes[0], _STEP)
        shares = self._by_weight * (near - bend / 2) / step
        return np.bincount(self._owners, shares, self._rows).astype(float, copy=False)

    def _change(self, branches: Branches) -> Floats:
        stacks = stacks_of(branches.model, branches.lengths[self._distinct])
        if _layout(stacks) != self._layout:
            raise ModelError(
                f"{type(branches.model).__name__} has no derivative here: "
                "its states change with a value or a length"
            )
        return self._taken(stacks) - self._here

    def _taken(self, stacks: list[Stack]) -> Floats:
        pairs = zip(stacks, self._entries, strict=True)
        return np.concatenate([stack.weights.take(entries) for stack, entries in pairs])


def _layout(stacks: list[Stack]) -> list[tuple[str, bytes]]:
    return [(stack.types, stack.places.tobytes()) for stack in stacks]


def _used(stack: Stack, places: Integers, counts: Floats) -> tuple[Integers, Integers, Floats]:
    """The stack's weights that rows of `counts` use: flat indices, those rows and derivatives."""
    positions = np.full(len(places), -1)
    positions[stack.places] = np.arange(len(stack.places))
    rows = np.flatnonzero(positions[places] >= 0)
    own, waits = positions[places[rows]], np.array([letter == "W" for letter in stack.types])
    tau, kept = stack.weights[own], np.flatnonzero(~waits)
    # υ = τ + τ W τ, where W keeps the wait states.
    slopes = np.zeros_like(tau)
    slopes[:, kept[:, None], kept] = counts[rows, : len(kept), : len(kept)]
    slopes /= np.maximum(tau + tau * waits @ tau, 1e-305)
    slopes += slopes @ tau.mT * waits + tau.mT @ slopes * waits[:, None]
    used = np.flatnonzero(slopes * tau)
    row, entry = np.divmod(used, len(waits) ** 2)
    return own[row] * len(waits) ** 2 + entry, rows[row], slopes.take(used)

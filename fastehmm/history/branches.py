"""An indel model's weights on many branches, taken from the EHMM's own tables."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..ehmm._tables import log_upsilon
from ..ehmm.arrays import Bytes, Floats
from ..errors import ModelError
from ..models.indels import IndelModel, Stack, checked_transducer

MOST_STATES = 64
NO_WEIGHT = -800.0  # a finite log whose exponential is zero
_SPACING = 0.35  # of a grid, in log length


class Terms(NamedTuple):
    """The root's row, then one a branch. Wait states are summed out of `logs`, which is υ."""

    types: Bytes
    logs: Floats


def stacks_of(model: IndelModel, lengths: Floats) -> list[Stack]:
    """The root's transducer, at the place -1, and then the branches'."""
    root = checked_transducer(model.root())
    if root.states_of("MD"):
        raise ModelError("the root's transducer must read no input, and so have no M or D state")
    return [Stack(root.types, np.array([-1]), root.matrix[None]), *model.branches(lengths)]


def terms_of(model: IndelModel, lengths: Floats) -> Terms:
    distinct, which = np.unique(lengths, return_inverse=True)
    stacks = stacks_of(model, distinct)
    size = max(len(stack.types.replace("W", "")) for stack in stacks)
    if size > MOST_STATES:
        raise ModelError(f"whole families take transducers of {MOST_STATES} states, besides waits")
    count = 1 + len(distinct)
    terms = Terms(np.zeros((count, size), np.uint8), np.full((count, size, size), NO_WEIGHT))
    for types, places, weights in stacks:
        kept = [s for s, letter in enumerate(types) if letter != "W"]
        logs = log_upsilon(types, weights).take(kept, 1).take(kept, 2)
        terms.types[places + 1, : len(kept)] = list(types.replace("W", "").encode())
        terms.logs[places + 1, : len(kept), : len(kept)] = np.maximum(logs, NO_WEIGHT)
    order = np.concatenate([[0], which + 1])
    return Terms(terms.types[order], terms.logs[order])


class Grid:
    """A few lengths that stand for many, so that fitting builds few tables.

    A log weight is smooth in log length, and cubic interpolation is good to about 1e-4 of it.
    """

    def __init__(self, lengths: Floats, exact_if_few: bool = True) -> None:
        self._distinct = np.unique(lengths)
        positive = self._distinct[self._distinct > 0]
        self._low, self._high = map(math.log, positive[[0, -1]] if len(positive) else (1, 1))
        self._count = max(4, int((self._high - self._low) / _SPACING) + 2)
        self._exact = exact_if_few and len(self._distinct) <= self._count + 1

    @cached_property
    def points(self) -> Floats:
        if self._exact:
            return self._distinct
        return np.array([0.0, *np.exp(np.linspace(self._low, self._high, self._count))])

    def shares(self, lengths: Floats) -> Floats:
        """Nodes x (the root, then each point). Times the points' logs, it gives the nodes'."""
        shares = np.zeros((len(lengths), 1 + len(self.points)))
        shares[0, 0] = 1
        nodes = np.arange(1, len(lengths))
        if self._exact:
            shares[nodes, 1 + np.searchsorted(self.points, lengths[1:])] = 1
            return shares
        shares[nodes, 1] = lengths[1:] == 0
        nodes = nodes[lengths[1:] > 0]
        at = (np.log(lengths[nodes]) - self._low) / (self._high - self._low) * (self._count - 1)
        first = (at.astype(int) - 1).clip(0, self._count - 4)
        for k in range(4):
            factors = [(at - first - j) / (k - j) for j in range(4) if j != k]
            shares[nodes, 2 + first + k] = np.prod(factors, axis=0)
        return shares

"""The composite of the branches that meet at a node, as the moves read it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ehmm import EHMM, Transducer, Tree
from ..ehmm.arrays import Bytes, Floats, Integers
from ..errors import ModelError
from ._steps import LETTERS
from ._window import MOST_STATES

OWN = 8
"""A column is a set of bits: this for the node, and 1, 2 and 4 for its neighbours in preorder."""
_MOST_LISTED = 16 * MOST_STATES  # before those that wait or cannot be reached are dropped


class Shape(NamedTuple):
    """What the composites at like nodes share. State 0 is Start, and the last is End.

    The states in which every branch waits are passed through, so an edge has one leg or two.
    """

    columns: Bytes
    steps: NDArray[np.uint32]
    """By state, a byte a branch: byte k is the step to neighbour k, and the last the node's own."""
    sources: Integers
    """By edge, in rising order."""
    targets: Integers
    pairs: tuple[Integers, Integers]
    """The EHMM's transitions, as arrays of states."""
    legs: Integers
    """2 x edges: indices into `pairs`, or -1."""

    def weights(self, transducers: list[Transducer]) -> Floats:
        weights = np.append(_composite(transducers).probability(*self.pairs), 1.0)
        return np.asarray(weights[self.legs[0]] * weights[self.legs[1]])


def shape_of(transducers: list[Transducer], is_root: bool) -> Shape:
    """`transducers` are those of the node's own branch and its children's, `with_one_wait_each`."""
    ehmm = _composite(transducers)
    _check_size(ehmm.count_states(), _MOST_LISTED)
    states, (_, targets, starts) = ehmm.state_array(), ehmm.transition_arrays()
    sources = np.repeat(np.arange(len(states)), np.diff(starts))
    types, emitters = ehmm.types(states), ehmm.emitter(states)
    waits, reached = types[:, 0] == "W", np.arange(len(states)) == 0
    while not reached[targets[reached[sources]]].all():
        reached[targets[reached[sources]]] = True
    kept = reached & ~waits
    kept[-1] = True
    _check_size(int(kept.sum()), MOST_STATES)
    onward = [range(*starts[s : s + 2]) if waits[s] else [-1] for s in range(len(states))]
    legs = np.array(
        [
            (first, second)
            for first in np.flatnonzero(kept[sources]).tolist()
            for second in onward[targets[first]]
        ]
    ).T

    holds = np.isin(types, list("MI")) & (np.arange(len(transducers)) >= emitters[:, None])
    reads = np.isin(types[:, 0], list("MD")) & (emitters == 0)
    neighbours = np.column_stack([reads, holds[:, 1:]])[:, int(is_root) :]
    columns = OWN * holds[:, 0] + neighbours @ (1 << np.arange(neighbours.shape[1]))
    steps = np.zeros(len(states), np.intp)
    for n, transducer in enumerate(transducers):
        byte = n - is_root if n else 3
        steps += _steps_of(transducer)[states[:, n]] * (n >= emitters) << 8 * byte
    number = np.cumsum(kept) - 1
    return Shape(
        columns[kept].astype(np.uint8),
        steps[kept].astype(np.uint32),
        number[sources[legs[0]]],
        number[targets[np.where(legs[1] < 0, legs[0], legs[1])]],
        (states[sources], states[targets]),
        legs,
    )


def with_one_wait_each(transducer: Transducer) -> Transducer:
    """An equivalent in which no state has a choice of wait states, so that steps determine a path.

    A state that had a choice gets a wait state of its own, which is their weighted mean.
    """
    tau, waits = transducer.matrix, list(transducer.states_of("W"))
    choosers = np.flatnonzero(np.count_nonzero(tau[:, waits], axis=1) > 1)
    if not len(choosers):
        return transducer
    choices, added = np.ix_(choosers, waits), len(tau) + np.arange(len(choosers))
    totals, weights = tau[choices].sum(axis=1), np.pad(tau, (0, len(added)))
    weights[added] = tau[choices] / totals[:, None] @ weights[waits]
    weights[choices], weights[choosers, added] = 0, totals
    types = np.array([*transducer.types, *"W" * len(added)])
    used = (types != "W") | weights.any(axis=0)
    return Transducer(types[used], weights[np.ix_(used, used)])


def _steps_of(transducer: Transducer) -> Integers:
    """By state: its step, as `_steps.pxd` has them, or 0 if it takes none."""
    types = transducer.types.encode()
    kinds = np.array([LETTERS.find(letter) + 1 for letter in types])
    numbers = np.cumsum([letter != ord("W") for letter in types]) - 1
    return np.asarray(np.where(kinds, 4 * numbers + kinds, 0))


def _check_size(states: int, most: int) -> None:
    if states > most:
        raise ModelError(
            f"the indel model is too large to align with: the branches that meet at a node have "
            f"{states:,} states together, and the limit is {MOST_STATES:,}. Align under a smaller "
            "model, and give the result to reconstruct"
        )


def _composite(transducers: list[Transducer]) -> EHMM:
    return EHMM(Tree([-1] + [0] * (len(transducers) - 1)), transducers)

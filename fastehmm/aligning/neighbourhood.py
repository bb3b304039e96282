"""The composite of the branches that meet at a node, as the moves read it."""

from typing import NamedTuple

import numpy as np

from ..ehmm import EHMM, Transducer, Tree
from ..ehmm.arrays import Bytes, Floats, Integers
from ..errors import ModelError

OWN = 8
"""A column is a set of bits: this for the node, and 1, 2 and 4 for its neighbours in preorder."""
MOST_STATES, MOST_OF_A_KIND = 255, 64


class Shape(NamedTuple):
    """What the composites at like nodes share. State 0 is Start, and the last is End.

    The states in which every branch waits are passed through, so an edge has one leg or two.
    """

    columns: Bytes
    sources: Integers
    targets: Integers
    pairs: tuple[Integers, Integers]
    """The EHMM's transitions, as arrays of states."""
    legs: Integers
    """2 x edges: indices into `pairs`, or -1."""

    def weights(self, transducers: list[Transducer]) -> Floats:
        weights = np.append(_composite(transducers).probability(*self.pairs), 1.0)
        return np.asarray(weights[self.legs[0]] * weights[self.legs[1]])


def shape_of(transducers: list[Transducer], is_root: bool) -> Shape:
    """`transducers` are those of the node's own branch and of its children's."""
    ehmm = _composite(transducers)
    states, (_, targets, starts) = ehmm.state_array(), ehmm.transition_arrays()
    sources = np.repeat(np.arange(len(states)), np.diff(starts))
    types, emitters = ehmm.types(states), ehmm.emitter(states)
    waits, reached = types[:, 0] == "W", np.arange(len(states)) == 0
    while not reached[targets[reached[sources]]].all():
        reached[targets[reached[sources]]] = True
    kept = reached & ~waits
    kept[-1] = True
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
    number = np.cumsum(kept) - 1
    shape = Shape(
        columns[kept].astype(np.uint8),
        number[sources[legs[0]]],
        number[targets[np.where(legs[1] < 0, legs[0], legs[1])]],
        (states[sources], states[targets]),
        legs,
    )
    ways = shape.sources * 16 + shape.columns[shape.targets]
    is_large = (
        len(shape.columns) > MOST_STATES or np.bincount(shape.columns & 7).max() > MOST_OF_A_KIND
    )
    if is_large or len(np.unique(ways)) < len(ways):
        raise ModelError(
            "the chain needs small transducers in which a branch's M, D and I steps determine its "
            "states, wait states included"
        )
    return shape


def _composite(transducers: list[Transducer]) -> EHMM:
    return EHMM(Tree([-1] + [0] * (len(transducers) - 1)), transducers)

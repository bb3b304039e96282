"""The composite of the branches that meet at a node, as the moves read it."""

from typing import NamedTuple

import numpy as np

from ...ehmm import EHMM, Transducer, Tree
from ...ehmm.arrays import Bytes, Floats, Integers
from ...errors import ModelError

OWN = 8
"""A column is a set of bits: this for the node, and 1, 2 and 4 for its neighbours in preorder."""
MOST_STATES = 255


class Shape(NamedTuple):
    """What the composites at like nodes share. State 0 is Start, and the last is End."""

    states: Integers
    columns: Bytes
    sources: Integers
    targets: Integers

    def weights(self, transducers: list[Transducer]) -> Floats:
        pairs = self.states[self.sources], self.states[self.targets]
        return np.asarray(_composite(transducers).probability(*pairs))


def shape_of(transducers: list[Transducer], is_root: bool) -> Shape:
    """`transducers` are those of the node's own branch and of its children's."""
    ehmm = _composite(transducers)
    _, targets, starts = ehmm.transition_arrays()
    sources = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    reached = np.arange(len(starts) - 1) == 0
    while not reached[targets[reached[sources]]].all():
        reached[targets[reached[sources]]] = True
    reached[-1] = True
    number, kept = np.cumsum(reached) - 1, reached[sources]
    states = ehmm.state_array()[reached]
    types, emitters = ehmm.types(states), ehmm.emitter(states)
    holds = np.isin(types, list("MI")) & (np.arange(len(transducers)) >= emitters[:, None])
    reads = np.isin(types[:, 0], list("MD")) & (emitters == 0)
    neighbours = np.column_stack([reads, holds[:, 1:]])[:, int(is_root) :]
    columns = OWN * holds[:, 0] + neighbours @ (1 << np.arange(neighbours.shape[1]))
    shape = Shape(states, columns.astype(np.uint8), number[sources[kept]], number[targets[kept]])
    ways = shape.sources * 16 + shape.columns[shape.targets]
    if len(states) > MOST_STATES or len(np.unique(ways)) < len(ways):
        raise ModelError(
            "align needs small transducers in which a branch's M, D and I steps determine its "
            "states, wait states included"
        )
    return shape


def _composite(transducers: list[Transducer]) -> EHMM:
    return EHMM(Tree([-1] + [0] * (len(transducers) - 1)), transducers)

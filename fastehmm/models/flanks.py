"""Any indel model, where either sequence may run on past the other at either end."""

from dataclasses import dataclass

import numpy as np

from ..ehmm import Transducer
from ..ehmm.arrays import Floats
from ..errors import ModelError, brief
from .indels import IndelModel, Stack, check_range, checked_transducer

_NAMES = ("I_lead", "W_lead", "D_lead", "I_trail", "W_end", "W_trail", "D_trail")
_TYPES = "".join(name[0] for name in _NAMES)


@dataclass(frozen=True)
class Flanked(IndelModel):
    """At each end there is a flank with this `probability`, as often inserted as deleted.

    A flank goes on with probability `extension`. But a transducer cannot see the end coming, so a
    last deleted flank starts after any match alike, as often as suits an ancestor of `length`.
    """

    core: IndelModel
    probability: float = 0.5
    extension: float = 0.97
    length: float = 300.0

    name = "flanked"

    def __post_init__(self) -> None:
        if not isinstance(self.core, IndelModel):
            raise ModelError(f"core must be an indel model, not {brief(self.core)}")
        check_range("the probability of a flank", self.probability, below=1)
        check_range("a flank's extension probability", self.extension, below=1)
        check_range("the ancestor's usual length", self.length, positive=True)

    def root(self) -> Transducer:
        return self.core.root()

    def branch(self, length: float) -> Transducer:
        core = checked_transducer(self.core.branch(length))
        weights = self._flanked(core.types, core.matrix[None])[0]
        return Transducer(core.types + _TYPES, weights, core.names + _NAMES)

    def branches(self, lengths: Floats) -> list[Stack]:
        return [
            Stack(types + _TYPES, places, self._flanked(types, weights))
            for types, places, weights in self.core.branches(lengths)
        ]

    def _flanked(self, types: str, core: Floats) -> Floats:
        """The weights still sum to 1 over all the descendants of any one ancestor."""
        size, side, more = len(types), self.probability / 2, self.extension
        i_lead, w_lead, d_lead, i_trail, w_end, w_trail, d_trail = range(size, size + len(_NAMES))
        start, end = types.index("S"), types.index("E")
        tau = np.zeros((len(core), d_trail + 1, d_trail + 1))
        tau[:, :size, :size] = core

        tau[:, :size, i_trail] = side * (core * core[:, None, :, end]).sum(axis=2)
        tau[:, :size, end] *= 1 - side
        tau[:, i_trail, [i_trail, w_end]] = more, 1 - more

        cut = 1 - (1 - side) ** (1 / self.length)
        matches = [state for state, letter in enumerate(types) if letter == "M"]
        tau[:, matches] *= 1 - cut
        tau[:, matches, w_trail] = cut
        tau[:, [w_trail, d_trail, w_lead], [d_trail, w_trail, d_lead]] = 1
        tau[:, [w_end, w_trail, w_lead], end] = 1

        tau[:, [i_lead, d_lead]] = (1 - more) * tau[:, [start]]
        tau[:, [i_lead, d_lead], [i_lead, w_lead]] = more
        tau[:, start] *= 1 - 2 * side
        tau[:, start, [i_lead, w_lead]] = side
        return tau

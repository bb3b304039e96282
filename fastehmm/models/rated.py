"""What the built-in indel models share: two rates, and formulas that take an array of lengths."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..ehmm import Transducer
from ..ehmm.arrays import Floats
from .indels import IndelModel, Stack, check_range
from .values import Bounds

type Weight = Any
"""A number, or an array with one for each length."""
type Transitions = Mapping[str, Mapping[str, Weight]]
"""By source and destination. A state's name starts with its type."""

RATES = {
    "ins_rate": Bounds(meaning="Insertion rate, per unit of branch length."),
    "del_rate": Bounds(meaning="Deletion rate, per unit of branch length."),
}
ROOT_LENGTH = {"root_length": Bounds(meaning="The root's mean length.", fitted=False)}


class Preset(NamedTuple):
    """Published values."""

    fragment_rate: float
    site_rate: float
    extension: float

    @staticmethod
    def of(dna: bool) -> Preset:
        return Preset(0.15, 0.05, 0.66) if dna else Preset(0.03, 0.01, 0.65)


class RatedModel(IndelModel):
    ins_rate: float
    del_rate: float
    takes_zero_rates: ClassVar[bool] = False

    @abstractmethod
    def _transitions(self, length: Weight) -> Transitions:
        """With the wait states first, and S next."""

    def _branch(self, length: float) -> Transducer:
        names, weights = self._weights(np.float64(length))
        return Transducer([name[0] for name in names], weights, names)

    def branches(self, lengths: Floats) -> list[Stack]:
        if type(self).branch is not IndelModel.branch:  # a user's subclass has its own
            return super().branches(lengths)
        names, weights = self._weights(lengths)
        return [Stack("".join(name[0] for name in names), np.arange(len(lengths)), weights)]

    def _weights(self, length: Weight) -> tuple[list[str], Floats]:
        longest = float(length.max(initial=0))
        check_range("a branch length times a rate", longest * (self.ins_rate + self.del_rate))
        with np.errstate(all="ignore"):  # in the arm of an np.where that is not taken
            transitions = self._transitions(length)
        names = ["S", "E", *(name for name in transitions if name != "S")]
        weights = np.zeros((len(names), len(names), *length.shape))
        for source, row in transitions.items():
            for destination, weight in row.items():
                weights[names.index(source), names.index(destination)] = weight
        return names, np.ascontiguousarray(weights.T.mT)

    def _check_rates(self) -> None:
        check_range("the insertion rate", self.ins_rate, positive=not self.takes_zero_rates)
        check_range("the deletion rate", self.del_rate, positive=not self.takes_zero_rates)

    @classmethod
    def _rates(cls, given: Mapping[str, Any], usual: float, ratio: float = 1.0) -> dict[str, Any]:
        """A missing rate follows the other, in the `ratio` of insertions to deletions."""
        ins_rate, del_rate = map(given.get, RATES)
        for kind, rate in (("insertion", ins_rate), ("deletion", del_rate)):
            if rate is not None:
                check_range(f"the {kind} rate", rate, positive=not cls.takes_zero_rates)
        if del_rate is None:
            del_rate = usual if ins_rate is None else ins_rate / ratio
        return {
            "ins_rate": del_rate * ratio if ins_rate is None else ins_rate,
            "del_rate": del_rate,
        }


def waiting(match: Weight, delete: Weight, end: Weight = 1.0) -> dict[str, Weight]:
    return {"M": match, "D": delete, "E": end}

"""What the built-in indel models share: two rates, and formulas that take an array of lengths."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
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
        transitions = self._checked_transitions(np.float64(length), length)
        types, places = _states(tuple(transitions))
        weights = [[0.0] * len(types) for _ in types]
        _fill(weights, places, transitions)
        return Transducer(types, weights, places)

    def branches(self, lengths: Floats) -> list[Stack]:
        if type(self).branch is not IndelModel.branch:  # a user's subclass has its own
            return super().branches(lengths)
        transitions = self._checked_transitions(lengths, float(lengths.max(initial=0)))
        types, places = _states(tuple(transitions))
        weights = np.zeros((len(types), len(types), len(lengths)))
        _fill(weights, places, transitions)
        return [Stack(types, np.arange(len(lengths)), np.ascontiguousarray(weights.T.mT))]

    @np.errstate(all="ignore")  # in the arm of an np.where that is not taken
    def _checked_transitions(self, length: Weight, longest: float) -> Transitions:
        check_range("a branch length times a rate", longest * (self.ins_rate + self.del_rate))
        return self._transitions(length)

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


@lru_cache(64)
def _states(sources: tuple[str, ...]) -> tuple[str, Mapping[str, int]]:
    """The types, and each name's index."""
    names = ["S", "E", *(name for name in sources if name != "S")]
    return "".join(name[0] for name in names), {name: i for i, name in enumerate(names)}


def _fill(weights: Any, places: Mapping[str, int], transitions: Transitions) -> None:
    for source, leaving in transitions.items():
        row = weights[places[source]]
        for destination, weight in leaving.items():
            row[places[destination]] = weight


def waiting(match: Weight, delete: Weight, end: Weight = 1.0) -> dict[str, Weight]:
    return {"M": match, "D": delete, "E": end}

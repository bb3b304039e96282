"""What the indel models share: their interface, their common form and their checks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Real
from typing import ClassVar, NamedTuple

from ..ehmm import Transducer
from ..errors import ModelError


class IndelModel(ABC):
    """A transducer for each branch length, in substitutions per site, and one for the root."""

    name: ClassVar[str]
    ins_rate: float
    del_rate: float

    def branch(self, length: float) -> Transducer:
        check_range("a branch length", length)
        check_range("a branch length times a rate", length * (self.ins_rate + self.del_rate))
        return self._branch(float(length))

    @abstractmethod
    def _branch(self, length: float) -> Transducer: ...

    @abstractmethod
    def root(self) -> Transducer: ...


class Leaving(NamedTuple):
    """How a state is left: by inserting, or by going to its wait state."""

    insert: float
    onward: float
    wait: str
    inserter: str = "I"


class Waiting(NamedTuple):
    """How a wait state is left."""

    match: float
    delete: float
    end: float = 1.0


def branch_transducer(states: Mapping[str, Leaving], waits: Mapping[str, Waiting]) -> Transducer:
    """The common form. A state's name starts with its type."""
    names = ["S", "E", *waits, *(name for name in states if name != "S")]
    place = {name: n for n, name in enumerate(names)}
    weights = [[0.0] * len(names) for _ in names]
    for name, state in states.items():
        row = weights[place[name]]
        row[place[state.inserter]], row[place[state.wait]] = state.insert, state.onward
    for name, wait in waits.items():
        row = weights[place[name]]
        row[place["M"]], row[place["D"]], row[place["E"]] = wait
    return Transducer([name[0] for name in names], weights, names)


def geometric_root(mean_length: float, extension: float = 0.0) -> Transducer:
    """A geometric number of fragments, each extended with probability `extension`."""
    check_range("the root's mean length", mean_length)
    fragments = mean_length * (1 - extension)
    more, stop = fragments / (1 + fragments), 1 / (1 + fragments)
    return Transducer(
        "SEWI",
        [
            [0, 0, stop, more],
            [0, 0, 0, 0],
            [0, 1, 0, 0],
            [0, 0, (1 - extension) * stop, extension + (1 - extension) * more],
        ],
    )


def check_range(what: str, value: object, below: float = math.inf, positive: bool = False) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < below or (positive and value == 0):
        upper = "finite" if below == math.inf else f"below {below:g}"
        lower = "above 0" if positive else "at least 0"
        raise ModelError(f"{what} must be a number {lower} and {upper}, not {value!r}")

"""What every indel model is: named parameters with bounds, a branch and a root."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from inspect import signature
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from ..ehmm import Transducer
from ..ehmm.arrays import Floats, Integers
from ..errors import ModelError, brief
from .values import Bounds, Free

ANY_SEQUENCE = Transducer("SEWI", [[0, 0, 1, 1], [0] * 4, [0, 1, 0, 0], [0, 0, 1, 1]])
"""A root that gives every sequence a weight of 1."""


class Stack(NamedTuple):
    """Transducers with the same states. `weights[k]` is for the length at `places[k]`."""

    types: str
    places: Integers
    weights: Floats


class IndelModel(ABC):
    """A transducer for each branch length, in substitutions per site, and one for the root.

    A subclass defines `branch` and `root`. To be fitted, it lists its `parameters`: each is an
    argument of the constructor, with a default, and an attribute of the same name.
    """

    name: ClassVar[str] = "custom"
    parameters: ClassVar[Mapping[str, Bounds | tuple[float, float]]] = {}
    shorthands: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Names that each set several parameters at once."""
    other_starts: ClassVar[Sequence[Mapping[str, float]]] = ()
    """Where a fit starts too, besides the presets, if the likelihood may have several peaks."""

    def branch(self, length: float) -> Transducer:
        check_range("a branch length", length)
        return self._branch(float(length))

    def _branch(self, length: float) -> Transducer:
        raise ModelError(f"{type(self).__name__} must define branch(length)")

    @abstractmethod
    def root(self) -> Transducer: ...

    def branches(self, lengths: Floats) -> list[Stack]:
        """`branch` of many lengths, which must be valid."""
        alike: dict[str, dict[int, Floats]] = {}
        for place, length in enumerate(lengths.tolist()):
            transducer = checked_transducer(self.branch(length))
            alike.setdefault(transducer.types, {})[place] = transducer.matrix
        return [
            Stack(types, np.array(list(matrices)), np.array(list(matrices.values())))
            for types, matrices in alike.items()
        ]

    @classmethod
    def preset(cls, *, dna: bool, mean_length: float, **given: Any) -> Self:
        """A model with the `given` values, and usual ones for such sequences in the rest."""
        bounds = cls.bounds()
        try:
            signature(cls).bind(**given)
            signature(cls).bind_partial(**bounds)
        except TypeError as error:
            raise ModelError(
                f"{cls.__name__} must take each parameter by name, and need no argument: {error}"
            ) from None
        if missing := sorted(cls.__abstractmethods__):
            raise ModelError(f"{cls.__name__} must define {' and '.join(missing)}")
        for name, value in given.items():
            _check_within(f"{cls.__name__}'s {name}", value, bounds[name], strictly=False)
        model = cls(**given)
        for name in bounds:
            if not hasattr(model, name):
                raise ModelError(f"{cls.__name__} must keep its parameter {name} as an attribute")
            if name not in given and bounds[name].fitted:  # A fit cannot leave a bound.
                what = f"the default of {cls.__name__}'s {name}"
                _check_within(what, getattr(model, name), bounds[name], strictly=True)
        return model

    @classmethod
    def bounds(cls) -> dict[str, Bounds]:
        if not isinstance(cls.parameters, Mapping):
            raise ModelError(f"{cls.__name__}.parameters must map each name to (low, high)")
        return {name: _checked_bounds(name, each) for name, each in cls.parameters.items()}

    def values(self) -> dict[str, float]:
        """The parameters that are set."""
        values = {name: getattr(self, name) for name in self.parameters}
        return {name: value for name, value in values.items() if value is not None}

    def with_values(self, values: Mapping[str, float]) -> Self:
        """Another model of this class, with these parameters changed."""
        if hasattr(self, "__replace__"):
            return cast("Self", copy.replace(self, **values))
        return type(self)(**self.values() | dict(values))

    def free(self, names: Collection[str]) -> dict[str, Free]:
        """What to vary in order to fit these parameters."""
        return {name: Free(getattr(self, name), self.bounds()[name]) for name in names}

    def settled(self, names: Collection[str], free: dict[str, float]) -> dict[str, float]:
        """Those parameters, from new values of what `free` gave."""
        return free


def _checked_bounds(name: str, given: Any) -> Bounds:
    if isinstance(given, Bounds):
        return given
    match given:
        case [Real() as low, Real() as high] if low < high:
            return Bounds(float(low), float(high))
    raise ModelError(f"the bounds of {name} must be two numbers, (low, high), not {brief(given)}")


def _check_within(what: str, value: Any, bounds: Bounds, strictly: bool) -> None:
    low, high = bounds[:2]
    is_number = isinstance(value, Real) and math.isfinite(value)
    if not is_number or not low <= value <= high or (strictly and value in (low, high)):
        span = f"strictly between {low:g} and" if strictly else f"from {low:g} to"
        raise ModelError(f"{what} must be a number {span} {high:g}, not {brief(value)}")


def checked_transducer(made: object) -> Transducer:
    if not isinstance(made, Transducer):
        raise ModelError(f"the indel model gave {type(made).__name__}, not a Transducer")
    return made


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
    is_number = isinstance(value, (float, Real))
    if not is_number or not 0 <= value < below or (positive and value == 0):  # type: ignore[operator]
        upper = "finite" if below == math.inf else f"below {below:g}"
        lower = "above 0" if positive else "at least 0"
        raise ModelError(f"{what} must be a number {lower} and {upper}, not {brief(value)}")

"""A branch transducer: typed states, and transition weights τ."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, SupportsFloat

import numpy as np

from ..errors import TransducerError, brief
from ._weights import checked_weights
from .arrays import Floats, read_only
from .frozen import Frozen

MAY_GO_TO = {"S": "WI", "M": "WI", "D": "WI", "I": "WI", "W": "MDE", "E": ""}
_LETTERS = "".join(MAY_GO_TO)


class Transducer(Frozen):
    """`types` has one letter of SEWMDI a state; `weights[i][j]` is τ(i, j).

    >>> Transducer("SEWI", [[0, 0, .2, .8], [0, 0, 0, 0], [0, 1, 0, 0], [0, 0, .2, .8]])
    <Transducer SEWI, 5 transitions>
    """

    types: str
    weights: tuple[tuple[float, ...], ...]
    names: tuple[str, ...]

    def __init__(
        self,
        types: Iterable[str],
        weights: Iterable[Iterable[SupportsFloat]],
        names: Iterable[str] | None = None,
    ) -> None:
        letters = _checked_types(types)
        self._set(
            types=letters,
            weights=checked_weights(letters, weights, MAY_GO_TO),
            names=_checked_names(letters, names),
        )

    @cached_property
    def matrix(self) -> Floats:
        """The weights as a read-only array."""
        return read_only(np.array(self.weights))

    def states_of(self, types: str) -> tuple[int, ...]:
        """The states that have one of these types."""
        return tuple(state for state, letter in enumerate(self.types) if letter in types)

    def __len__(self) -> int:
        return len(self.types)

    def _arguments(self) -> tuple[Any, ...]:
        return self.types, self.weights, self.names

    def __repr__(self) -> str:
        return f"<Transducer {self.types}, {np.count_nonzero(self.matrix)} transitions>"


def _checked_types(types: Iterable[str]) -> str:
    try:
        letters = "".join(types)
    except TypeError:
        raise TransducerError("types must be a string, one letter a state") from None
    if rest := letters.lstrip(_LETTERS):
        state = len(letters) - len(rest)
        raise TransducerError(f"state {state}: type {rest[0]!r} is none of S, E, W, M, D, I")
    if letters.count("S") != 1 or letters.count("E") != 1:
        raise TransducerError(f"types {brief(letters)} must hold exactly one S and one E")
    return letters


@lru_cache(64)
def _default_names(types: str) -> tuple[str, ...]:
    return tuple(c if types.count(c) == 1 else f"{c}{i}" for i, c in enumerate(types))


def _checked_names(types: str, names: Iterable[str] | None) -> tuple[str, ...]:
    if names is None:
        return _default_names(types)
    try:
        given = tuple(names)
        "".join(given)  # takes only strings
    except TypeError:
        given = ()
    if not len(set(given)) == len(given) == len(types):
        raise TransducerError(f"names must be {len(types)} different strings, one a state")
    return given

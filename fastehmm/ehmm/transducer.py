"""A branch transducer: typed states, and transition weights τ."""

import math
from array import array
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, compress
from typing import Any, SupportsFloat

import numpy as np

from ..errors import TransducerError, brief
from .arrays import Floats, read_only
from .frozen import Frozen

MAY_GO_TO = {"S": "WI", "M": "WI", "D": "WI", "I": "WI", "W": "MDE", "E": ""}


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
            weights=_checked_weights(letters, weights),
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
    for state, letter in enumerate(letters):
        if letter not in MAY_GO_TO:
            raise TransducerError(f"state {state}: type {letter!r} is none of S, E, W, M, D, I")
    if letters.count("S") != 1 or letters.count("E") != 1:
        raise TransducerError(f"types {brief(letters)} must hold exactly one S and one E")
    return letters


@lru_cache(64)
def _barred(types: str) -> list[bool]:
    return [target not in MAY_GO_TO[source] for source in types for target in types]


def _checked_weights(types: str, weights: Any) -> tuple[tuple[float, ...], ...]:
    size = len(types)
    try:
        rows = [list(r) for r in (weights.tolist() if isinstance(weights, np.ndarray) else weights)]
    except TypeError:
        rows = []
    if [len(row) for row in rows] != [size] * size:
        raise TransducerError(f"weights must be a {size} x {size} matrix")
    with suppress(TypeError, OverflowError):  # fitting builds thousands, so first all at once
        flat = array("d", list(chain.from_iterable(rows))).tolist()
        if math.isfinite(sum(flat)) and min(flat) >= 0 and not any(compress(flat, _barred(types))):
            return tuple(zip(*[iter(flat)] * size, strict=True))
    for i, row in enumerate(rows):
        targets = MAY_GO_TO[types[i]]
        for j, weight in enumerate(row):
            try:
                valid = math.isfinite(weight) and weight >= 0
            except TypeError, OverflowError:
                valid = False
            if not valid or (weight and types[j] not in targets):
                raise TransducerError(
                    f"weight {i} -> {j} ({types[i]} -> {types[j]}) is {weight}: "
                    + (
                        "the types forbid this transition"
                        if valid
                        else "it must be a finite, non-negative number"
                    )
                )
    return tuple(tuple(map(float, row)) for row in rows)


def _checked_names(types: str, names: Iterable[str] | None) -> tuple[str, ...]:
    if names is None:
        return tuple(c if types.count(c) == 1 else f"{c}{i}" for i, c in enumerate(types))
    given = tuple(names) if isinstance(names, Iterable) else ()
    if not all(isinstance(n, str) for n in given) or not len(set(given)) == len(given) == len(
        types
    ):
        raise TransducerError(f"names must be {len(types)} different strings, one a state")
    return given

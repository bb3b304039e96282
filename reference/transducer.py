"""A branch transducer: typed states, and transition weights τ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsFloat

from .errors import TransducerError
from .logspace import log, log_sum

MAY_GO_TO = {"S": "WI", "M": "WI", "D": "WI", "I": "WI", "W": "MDE", "E": ""}


@dataclass(frozen=True, init=False)
class Transducer:
    """`types` has one letter χ a state; `weights[ψ][ψ']` is τ(ψ, ψ')."""

    types: str
    weights: tuple[tuple[float, ...], ...]
    names: tuple[str, ...]

    def __init__(
        self,
        types: Iterable[str],
        weights: Iterable[Iterable[SupportsFloat]],
        names: Iterable[str] | None = None,
    ) -> None:
        object.__setattr__(self, "types", checked_types(types))
        object.__setattr__(self, "weights", checked_weights(self.types, weights))
        object.__setattr__(self, "names", checked_names(self.types, names))

    def __len__(self) -> int:
        return len(self.types)

    def states_of(self, types: str) -> tuple[int, ...]:
        """The states that have one of these types."""
        return tuple(psi for psi, chi in enumerate(self.types) if chi in types)

    def _tau(self, psi: int, psi_: int) -> float:
        """τ(ψ, ψ')."""
        return self.weights[psi][psi_]

    def _upsilon(self, psi: int, psi_: int) -> float:
        """υ(ψ, ψ') = τ(ψ, ψ') + Σ over wait states ψ'' of τ(ψ, ψ'') τ(ψ'', ψ')."""
        tau = self._tau
        return tau(psi, psi_) + sum(tau(psi, w) * tau(w, psi_) for w in self.states_of("W"))

    def _log_upsilon(self, psi: int, psi_: int) -> float:
        """log υ(ψ, ψ'), which is finite even where υ underflows."""
        tau = self._tau
        through = [log(tau(psi, w)) + log(tau(w, psi_)) for w in self.states_of("W")]
        return log_sum([log(tau(psi, psi_)), *through])


def checked_types(types: Iterable[str]) -> str:
    try:
        letters = "".join(types)
    except TypeError:
        raise TransducerError("types must be a string, one letter a state") from None
    for psi, chi in enumerate(letters):
        if chi not in MAY_GO_TO:
            raise TransducerError(f"state {psi}: type {chi!r} is none of S, E, W, M, D, I")
    if letters.count("S") != 1 or letters.count("E") != 1:
        raise TransducerError(f"types {letters!r} must hold exactly one S and one E")
    return letters


def checked_weights(
    types: str, weights: Iterable[Iterable[SupportsFloat]]
) -> tuple[tuple[float, ...], ...]:
    try:
        rows = [list(row) for row in weights]
    except TypeError:
        rows = []
    if [len(row) for row in rows] != [len(types)] * len(types):
        raise TransducerError(f"weights must be a {len(types)} x {len(types)} matrix")
    for psi, row in enumerate(rows):
        for psi_, weight in enumerate(row):
            place = f"weight {psi} -> {psi_} ({types[psi]} -> {types[psi_]}) is {weight}"
            try:
                valid = math.isfinite(weight) and float(weight) >= 0
            except TypeError, OverflowError:
                valid = False
            if not valid:
                raise TransducerError(f"{place}: it must be a finite, non-negative number")
            if float(weight) > 0 and types[psi_] not in MAY_GO_TO[types[psi]]:
                raise TransducerError(f"{place}: the types forbid this transition")
    return tuple(tuple(float(weight) for weight in row) for row in rows)


def checked_names(types: str, names: Iterable[str] | None) -> tuple[str, ...]:
    if names is None:
        return tuple(c if types.count(c) == 1 else f"{c}{psi}" for psi, c in enumerate(types))
    given = tuple(names) if isinstance(names, Iterable) else ()
    if not all(isinstance(n, str) for n in given) or not len(set(given)) == len(given) == len(
        types
    ):
        raise TransducerError(f"names must be {len(types)} different strings, one a state")
    return given

"""The built-in substitution models, and the values that each takes."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import protein_tables
from .alphabets import DNA, PROTEIN, Alphabet
from .substitution import (
    SubstitutionModel,
    checked_alphabet,
    checked_frequencies,
    checked_number,
    non_negative,
)
from .values import Bounds, Kind, Ratios, Shares


def jc69(alphabet: Alphabet = DNA) -> SubstitutionModel:
    """Equal rates and equal frequencies, on any alphabet."""
    size = len(checked_alphabet(alphabet))
    return SubstitutionModel(alphabet, 1 - np.eye(size), np.full(size, 1 / size), size > 1, "jc69")


def hky(kappa: float = 2, frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """DNA with transitions `kappa` times as exchangeable as transversions."""
    kappa = checked_number("kappa", kappa)
    return _reversible("hky", DNA, np.array([1, kappa, 1, 1, kappa, 1]), frequencies)


def gtr(
    exchangeabilities: ArrayLike | None = None, frequencies: ArrayLike | None = None
) -> SubstitutionModel:
    """Reversible DNA, with exchangeabilities for AC, AG, AT, CG, CT and GT. Both default equal."""
    given = np.ones(6) if exchangeabilities is None else exchangeabilities
    pairs = non_negative("exchangeabilities (AC, AG, AT, CG, CT, GT)", given, 6)
    return _reversible("gtr", DNA, pairs, frequencies)


def lg(frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """The protein model of Le and Gascuel (2008)."""
    return _empirical("lg", protein_tables.LG, frequencies)


def wag(frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """The protein model of Whelan and Goldman (2001)."""
    return _empirical("wag", protein_tables.WAG, frequencies)


def jtt(frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """The protein model of Jones, Taylor and Thornton (1992)."""
    return _empirical("jtt", protein_tables.JTT, frequencies)


def _empirical(
    name: str, table: protein_tables.Table, frequencies: ArrayLike | None
) -> SubstitutionModel:
    if frequencies is None:
        frequencies = np.array(table.frequencies.split(), dtype=float)
    pairs = np.array(table.exchangeabilities.split(), dtype=float)
    return _reversible(name, PROTEIN, pairs, frequencies)


def _reversible(
    name: str, alphabet: Alphabet, pairs: NDArray[np.float64], frequencies: ArrayLike | None
) -> SubstitutionModel:
    """`pairs` is the upper triangle of the exchangeabilities, row by row."""
    size = len(alphabet)
    weights = checked_frequencies(
        np.ones(size) / size if frequencies is None else frequencies, alphabet
    )
    upper = np.zeros((size, size))
    upper[np.triu_indices(size, 1)] = pairs
    return SubstitutionModel(alphabet, (upper + upper.T) * weights, weights, name=name)


class Matrix(NamedTuple):
    """`make` takes any of `parameters` by name. Fitting starts from `starts`."""

    make: Callable[..., SubstitutionModel]
    alphabet: Alphabet
    parameters: Mapping[str, Kind] = {}
    starts: Mapping[str, Any] = {}

    def model(self, values: Mapping[str, Any]) -> SubstitutionModel:
        return self.make(**values) if values else _plain(self.make)


@cache
def _plain(make: Callable[[], SubstitutionModel]) -> SubstitutionModel:
    """A model keeps the series of its exponential, which takes a while to sum."""
    return make()


GAMMA = Bounds(meaning="Four gamma rate categories.")
_KAPPA = Bounds(meaning="HKY's transition ratio. [default: 2]")
_PAIRS = Ratios(("AC", "AG", "AT", "CG", "CT", "GT"), "GTR's six: AC, AG, AT, CG, CT, GT.")
_BASES = Shares(DNA.symbols, "Of the symbols, in the alphabet's order.")
_PUBLISHED = {"frequencies": _BASES._replace(labels=PROTEIN.symbols, fitted=False)}

MATRICES = {
    "jc69": Matrix(jc69, DNA),
    "hky": Matrix(
        hky,
        DNA,
        {"kappa": _KAPPA, "frequencies": _BASES},
        {"kappa": 2.0, "frequencies": (0.25,) * 4},
    ),
    "gtr": Matrix(
        gtr,
        DNA,
        {"exchangeabilities": _PAIRS, "frequencies": _BASES},
        {"exchangeabilities": (1.0,) * 6, "frequencies": (0.25,) * 4},
    ),
    "lg": Matrix(lg, PROTEIN, _PUBLISHED),
    "wag": Matrix(wag, PROTEIN, _PUBLISHED),
    "jtt": Matrix(jtt, PROTEIN, _PUBLISHED),
}

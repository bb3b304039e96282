"""The built-in rate matrices, and the values that each takes."""

from collections.abc import Mapping
from functools import cache
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..ehmm.arrays import Floats
from ..errors import ModelError
from . import published
from .alphabets import DNA, PROTEIN, Alphabet
from .substitution import (
    SubstitutionModel,
    checked_alphabet,
    checked_frequencies,
    checked_number,
    non_negative,
)
from .values import Bounds, Kind, Ratios

KAPPA = Bounds(meaning="The transitions' rate over the transversions'. [default: 2]")
OMEGA = Bounds(meaning="A codon model's dN/dS; several make classes. [default: 0.3]")
PAIRS = Ratios(
    ("AC", "AG", "AT", "CG", "CT", "GT"), "The upper triangle; for DNA, AC, AG, AT, CG, CT, GT."
)
_TRANSITIONS = np.array([0, 1, 0, 0, 1, 0], bool)


class Matrix(NamedTuple):
    """A reversible model: the rate from a to b is their exchangeability times b's frequency."""

    name: str
    reads: Literal["DNA", "protein", "codon"]
    parameters: Mapping[str, Kind] = {}
    """Besides the frequencies."""
    frequencies: Literal["equal", "fitted", "published", "f3x4"] = "equal"
    """Unless the model's string says otherwise."""

    @property
    def presets(self) -> dict[str, Any]:
        presets = {"kappa": 2.0, "omega": 0.3, "exchangeabilities": (1.0,) * 6}
        if self.reads == "protein" and self.parameters:
            pairs = published.matrix("lg")[0]
            presets["exchangeabilities"] = tuple((pairs / pairs[-1]).tolist())
        return {name: presets[name] for name in self.parameters}

    def own_frequencies(self, size: int) -> Floats:
        if self.frequencies == "published":
            return published.matrix("lg" if self.parameters else self.name)[1]
        return np.full(size, 1 / size)

    def exchangeabilities(self, values: Mapping[str, Any], size: int) -> Floats:
        """Symbol x symbol. `values` has each of `parameters`."""
        count = size * (size - 1) // 2
        if "kappa" in self.parameters:
            pairs = np.where(_TRANSITIONS, checked_number("kappa", values["kappa"]), 1.0)
        elif self.parameters:
            labels = f" ({', '.join(PAIRS.labels)})" * (self.reads == "DNA")
            pairs = non_negative(f"exchangeabilities{labels}", values["exchangeabilities"], count)
        elif self.name in published.MATRIX_NAMES:
            pairs = published.matrix(self.name)[0]
        else:
            pairs = np.ones(count)
        upper = np.zeros((size, size))
        upper[_upper_triangle(size)] = pairs
        return upper + upper.T

    def check_ties(self, values: Mapping[str, Any]) -> None:
        if isinstance(kind := self.parameters.get("exchangeabilities"), Ratios) and kind.ties:
            pairs = values["exchangeabilities"]
            for label, pair, leader in zip(kind.labels, pairs, kind.leaders, strict=True):
                if abs(pair - pairs[leader]) > 1e-3 * pair:
                    raise ModelError(
                        f"{self.name} has one exchangeability for {kind.labels[leader]} and "
                        f"{label}, not {pairs[leader]:g} and {pair:g}: gtr takes any six"
                    )


@cache
def _upper_triangle(size: int) -> Any:
    return np.triu_indices(size, 1)


def _dna(equal: str, unequal: str, ties: str) -> list[Matrix]:
    parameters: dict[str, Kind] = {"exchangeabilities": PAIRS._replace(ties=ties)}
    if len(set(ties)) <= 2:
        parameters = {"kappa": KAPPA} if "b" in ties else {}
    return [Matrix(equal, "DNA", parameters), Matrix(unequal, "DNA", parameters, "fitted")]


_PROTEIN_PAIRS = Ratios(list(map("".join, combinations(PROTEIN.symbols, 2))), prefix="")
MATRICES = {
    each.name: each
    for each in (
        *_dna("jc69", "f81", "aaaaaa"),
        *_dna("k80", "hky", "abaaba"),
        *_dna("tne", "tn", "abaaca"),
        *_dna("k81", "k81u", "abccba"),
        *_dna("tpm2", "tpm2u", "abacbc"),
        *_dna("tpm3", "tpm3u", "abcabc"),
        *_dna("time", "tim", "abccda"),
        *_dna("tim2e", "tim2", "abacdc"),
        *_dna("tim3e", "tim3", "abcadc"),
        *_dna("tvme", "tvm", "abcdbe"),
        *_dna("sym", "gtr", "abcdef"),
        *(Matrix(name, "protein", {}, "published") for name in published.MATRIX_NAMES),
        Matrix("poisson", "protein"),
        Matrix("gtr20", "protein", {"exchangeabilities": _PROTEIN_PAIRS}, "published"),
        *(Matrix(n, "codon", {"kappa": KAPPA, "omega": OMEGA}, "f3x4") for n in ("gy94", "mg94")),
    )
}


def jc69(alphabet: Alphabet = DNA) -> SubstitutionModel:
    """Equal rates and equal frequencies, on any alphabet."""
    size = len(checked_alphabet(alphabet))
    return SubstitutionModel(alphabet, 1 - np.eye(size), np.full(size, 1 / size), size > 1, "jc69")


def hky(kappa: float = 2, frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """DNA with transitions `kappa` times as exchangeable as transversions."""
    return _model("hky", DNA, frequencies, kappa=kappa)


def gtr(
    exchangeabilities: ArrayLike | None = None, frequencies: ArrayLike | None = None
) -> SubstitutionModel:
    """Reversible DNA, with exchangeabilities for AC, AG, AT, CG, CT and GT. Both default equal."""
    pairs = np.ones(6) if exchangeabilities is None else exchangeabilities
    return _model("gtr", DNA, frequencies, exchangeabilities=pairs)


def lg(frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """The protein model of Le and Gascuel (2008)."""
    return _model("lg", PROTEIN, frequencies)


def wag(frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """The protein model of Whelan and Goldman (2001)."""
    return _model("wag", PROTEIN, frequencies)


def jtt(frequencies: ArrayLike | None = None) -> SubstitutionModel:
    """The protein model of Jones, Taylor and Thornton (1992)."""
    return _model("jtt", PROTEIN, frequencies)


def _model(
    name: str, alphabet: Alphabet, frequencies: ArrayLike | None, **values: Any
) -> SubstitutionModel:
    matrix, size = MATRICES[name], len(alphabet)
    given = matrix.own_frequencies(size) if frequencies is None else frequencies
    shares = checked_frequencies(given, alphabet)
    return SubstitutionModel(
        alphabet, matrix.exchangeabilities(values, size) * shares, shares, name=name
    )

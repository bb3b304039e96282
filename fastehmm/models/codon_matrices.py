"""Codon models. A unit of branch length is one substitution per base, and so three per codon."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..ehmm.arrays import Floats, Integers
from ..errors import ModelError
from .alphabets import DNA
from .codons import BASES, STANDARD_CODE, Codons, codons
from .substitution import SubstitutionModel, checked_frequencies, checked_number

type Form = Literal["gy94", "mg94"]


def gy94(
    kappa: float = 2,
    omega: float = 0.3,
    frequencies: ArrayLike | None = None,
    genetic_code: int = STANDARD_CODE,
) -> SubstitutionModel:
    """One base changes at a time, at a rate that goes as the new codon's frequency.

    Transitions are `kappa` times as fast, and changes of amino acid `omega` times. `frequencies`
    are those of ACGT, of ACGT at each of the three positions (F3×4), or of the sense codons.
    Goldman and Yang (1994), in the form that PAML's codeml has.
    """
    return _model("gy94", codons(genetic_code), kappa, omega, frequencies)


def mg94(
    kappa: float = 2,
    omega: float = 0.3,
    frequencies: ArrayLike | None = None,
    genetic_code: int = STANDARD_CODE,
) -> SubstitutionModel:
    """As `gy94`, but a rate goes as the new base's frequency. Muse and Gaut (1994), with kappa."""
    return _model("mg94", codons(genetic_code), kappa, omega, frequencies)


def _model(
    form: Form, code: Codons, kappa: float, omega: float, frequencies: ArrayLike | None
) -> SubstitutionModel:
    omega = checked_number("omega", omega)
    weights, silent, replacing = codon_rates(form, code, kappa, frequencies)
    jumps = silent + omega * replacing
    if not (per_codon := weights @ jumps.sum(axis=1)):
        raise ModelError("no substitution happens at this omega and these frequencies")
    return SubstitutionModel(code, jumps * (BASES / per_codon), weights, False, form)


def codon_rates(
    form: Form, code: Codons, kappa: float, frequencies: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """The codons' frequencies, and the unscaled rates of silent and of replacing changes at ω = 1.

    Classes of ω share these, and one scale.
    """
    kappa = checked_number("kappa", kappa)
    by_position, weights = _frequencies(code, frequencies)
    old, new = code.bases[:, None], code.bases[None]
    changes = (old != new) & ((old != new).sum(axis=2, keepdims=True) == 1)
    rates = changes * np.where(abs(old - new) == 2, kappa, 1.0)  # A and G, or C and T
    if form == "gy94":
        jumps = rates.sum(axis=2) * weights
    elif by_position is None:
        raise ModelError("mg94 takes the frequencies of bases, not of codons")
    else:
        jumps = (rates * by_position[range(BASES), new]).sum(axis=2)
    meanings = np.array(list(code.amino_acids))
    is_silent = meanings[:, None] == meanings
    return weights, jumps * is_silent, jumps * ~is_silent


def _frequencies(code: Codons, given: ArrayLike | None) -> tuple[Floats | None, Floats]:
    """Of the bases at each position, unless those of the codons are given; and of the codons."""
    values = np.ravel(np.array([0.25] * len(DNA) if given is None else given, object))
    if len(values) == len(code):
        return None, checked_frequencies(values, code)
    if len(values) not in (len(DNA), BASES * len(DNA)):
        raise ModelError(
            "a codon model's frequencies are 4 for ACGT, 12 for ACGT at each position, "
            f"or {len(code)} for the sense codons, not {len(values)}"
        )
    rows = np.resize(values, (BASES, len(DNA)))
    by_position = np.array([checked_frequencies(row, DNA) for row in rows])
    weights = by_position[range(BASES), code.bases].prod(axis=1)
    if not weights.any():
        raise ModelError("these frequencies allow only stop codons")
    return by_position, weights / weights.sum()


def f3x4(code: Codons, counts: Floats | Integers) -> Floats:
    """Positions × ACGT: the bases' frequencies, from a count of each sense codon."""
    totals = np.array([np.bincount(place, counts, len(DNA)) for place in code.bases.T])
    return np.asarray(totals / totals.sum(axis=1, keepdims=True))

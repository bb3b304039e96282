"""A named substitution model with its rate variation: from its values to its arrays, and back."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError, brief
from . import published
from .alphabets import DNA, Alphabet
from .codon_matrices import codon_rates, f3x4
from .codons import BASES, Codons
from .gamma import gamma_rates
from .matrices import KAPPA, OMEGA, PAIRS
from .notation import RateModel, Structure
from .site_mixture import SiteMixture
from .substitution import (
    NO_SUBSTITUTION,
    SubstitutionModel,
    checked_frequencies,
    checked_number,
    checked_shares,
    non_negative,
)
from .values import Amounts, Bounds, Kind, Shares

type Values = Mapping[str, Any]

MATRIX_VALUES: dict[str, Kind] = {
    "kappa": KAPPA,
    "frequencies": Shares(DNA.symbols, "Of the symbols, in the alphabet's order."),
    "exchangeabilities": PAIRS,
    "profile_weights": Shares((), "Of +C10 to +C60, and last of +F."),
    "omega": OMEGA,
    "omega_weights": Shares((), "Of the classes of omega."),
}
RATE_VALUES: dict[str, Kind] = {
    "gamma": Bounds(meaning="The shape of +G, which has four categories by default."),
    "invariant": Bounds(0, 1, "The share of invariable sites, as in +I."),
    "category_rates": Amounts("category_rate", "Of +R's categories.", relative=True),
    "category_weights": Shares((), "Of +R's categories."),
}
WITHOUT_MATRICES = {*RATE_VALUES, "profile_weights"}
"""The values that leave the rate matrices as they are."""

_ABSENT = 1e-10  # the frequency of a symbol that was never counted
_COUNTING_ROUNDS = 8
_codon_rates = lru_cache(4)(codon_rates)  # most values of a fit leave these as they are


class Arrays(NamedTuple):
    """A model whose classes are each component at each rate. Or derivatives, of or by those."""

    component_weights: Floats
    rates: Floats
    weights: Floats
    rate_matrices: Floats
    frequencies: Floats
    """Component x symbol. This and the matrices are empty where they are not wanted."""


@dataclass(frozen=True)
class SiteModel:
    source: Structure | SubstitutionModel
    rate_model: RateModel
    alphabet: Alphabet

    def __post_init__(self) -> None:
        if isinstance(source := self.source, Structure):
            reads, is_same = str(source.matrix.reads), source.matrix.reads == self.alphabet.name
        else:
            reads, is_same = source.alphabet.name, source.alphabet == self.alphabet
        if not is_same:
            raise ModelError(
                f"--subst {self.name} is for {reads}, and the sequences were read "
                f"as {self.alphabet.name}: choose another model, or give --alphabet"
            )
        if self.rate_model.omegas and not (isinstance(source, Structure) and reads == "codon"):
            raise ModelError(f"{self.name} has no omega, and so takes no +W")

    @property
    def name(self) -> str:
        return str(self.source) if isinstance(self.source, Structure) else self.source.name

    @cached_property
    def counting(self) -> str:
        """How the frequencies are counted from the sequences, if they are."""
        if not isinstance(self.source, Structure):
            return ""
        mode = self.source.frequencies or self.source.matrix.frequencies
        return mode if mode in ("f", "fc", "f1x4", "f3x4") else ""

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Every value that it takes."""
        kinds, rates = self._matrix_kinds(), self.rate_model
        names = ["gamma"] * bool(rates.gamma) + ["invariant"] * rates.invariant
        kinds |= {name: RATE_VALUES[name] for name in names}
        if rates.free:
            kinds["category_rates"] = RATE_VALUES["category_rates"]
            labels = [str(n + 1) for n in range(rates.free)]
            kinds["category_weights"] = Shares(labels, prefix="category_weight")
        return kinds

    def _matrix_kinds(self) -> dict[str, Kind]:
        if not isinstance(self.source, Structure):
            return {}
        matrix, mode, profiles, fits_profiles = self.source
        kinds = dict(matrix.parameters)
        if mode != "fq" and (mode or (matrix.frequencies != "equal" and not profiles)):
            is_fitted = mode == "fo" or (not mode and matrix.frequencies == "fitted")
            kinds["frequencies"] = Shares(self.alphabet.symbols, fitted=is_fitted)
        if profiles:
            kinds["profile_weights"] = Shares((), fitted=fits_profiles or bool(mode))
        if self.rate_model.omegas:
            kinds["omega"] = Amounts()
            kinds["omega_weights"] = MATRIX_VALUES["omega_weights"]
        return kinds

    @cached_property
    def presets(self) -> dict[str, Any]:
        """For each value that can be fitted, where that starts."""
        rates, presets = self.rate_model, dict[str, Any](gamma=1.0, invariant=0.1)
        presets["category_rates"], presets["category_weights"] = _spread(rates.free, 1.0)
        if isinstance(self.source, Structure):
            presets |= self.source.matrix.presets | {"frequencies": self.own_frequencies()}
            if rates.omegas:
                presets["omega"], presets["omega_weights"] = _spread(rates.omegas, presets["omega"])
            if self.source.profiles:
                presets["profile_weights"] = self._own_profile_weights()
        return {name: presets[name] for name, kind in self.kinds.items() if kind.fitted}

    def own_frequencies(self) -> tuple[float, ...]:
        assert isinstance(self.source, Structure)
        matrix, mode = self.source[:2]
        size = len(DNA) if matrix.reads == "codon" else len(self.alphabet)
        if mode == "fq":
            return (1 / size,) * size
        return tuple(matrix.own_frequencies(size).tolist())

    def _own_profile_weights(self) -> tuple[float, ...]:
        assert isinstance(self.source, Structure)
        weights = published.profiles(self.source.profiles)[1]
        weights = np.append(weights, [weights.mean()] * bool(self.source.frequencies))
        return tuple((weights / weights.sum()).tolist())

    def counted(self, counts: Floats, profiles: Floats, gaps: float = 0) -> tuple[float, ...]:
        """The frequencies, from the count of each letter that is seen, and what each allows.

        An ambiguous letter is shared out by the frequencies so far, for eight rounds from equal
        ones. For +F a gap is such a letter too, as it is to IQ-TREE.
        """
        shares = np.full(len(self.alphabet), 1 / len(self.alphabet))
        for _ in range(_COUNTING_ROUNDS if len(counts) else 0):
            totals = shares * (
                counts / (profiles @ shares) @ profiles + gaps * (self.counting == "f")
            )
            shares = totals / totals.sum()
        if self.counting in ("f", "fc"):
            return tuple(shares.clip(_ABSENT).tolist())
        assert isinstance(self.alphabet, Codons)
        bases = f3x4(self.alphabet, shares)
        bases = bases.mean(axis=0, keepdims=True) if self.counting == "f1x4" else bases
        bases = bases.clip(0.5 / max(counts.sum(), 2))  # a base that was not seen gets half a count
        return tuple((bases / bases.sum(axis=1, keepdims=True)).ravel().tolist())

    @property
    def counted_values(self) -> int:
        """The degrees of freedom in `counted`."""
        return {"": 0, "f1x4": 3, "f3x4": 9}.get(self.counting, len(self.alphabet) - 1)

    def model(self, values: Values) -> SubstitutionModel:
        """With presets for the values that are missing."""
        values = {**self.presets, **values}
        if not isinstance(self.source, Structure) and not self.kinds:
            return self.source
        arrays = self.arrays(values)
        if isinstance(self.source, Structure):
            self.source.matrix.check_ties(values)
        stack = arrays.rate_matrices.tobytes(), arrays.frequencies.tobytes()
        components = _components(self.alphabet, self.name, *stack)
        if len(arrays.rates) > 1:
            components = [each.with_rates(arrays.rates, arrays.weights) for each in components]
        if len(components) == 1:
            return components[0]
        return SiteMixture(components, arrays.component_weights, name=self.name)

    def arrays(self, values: Values, matrices: bool = True) -> Arrays:
        """`values` has all that can be fitted."""
        shares = self._component_weights(values)
        stack = self._matrices(values, shares) if matrices else (np.empty(0), np.empty(0))
        return Arrays(shares, *self._categories(values), *stack)

    def _component_weights(self, values: Values) -> Floats:
        if not isinstance(self.source, Structure):
            return self.source.component_weights
        if count := self.source.profiles:
            given = (
                values["profile_weights"]
                if "profile_weights" in values
                else self._own_profile_weights()
            )
            return checked_shares("profile_weights", given, count + bool(self.source.frequencies))
        if count := self.rate_model.omegas:
            return checked_shares("omega_weights", values["omega_weights"], count)
        return np.ones(1)

    def _matrices(self, values: Values, shares: Floats) -> tuple[Floats, Floats]:
        if not isinstance(self.source, Structure):
            parts = self.source.with_rates([1.0]).components
            stack = [each.rates[0] * each.rate_matrix for each in parts]
            return np.array(stack), np.array([each.frequencies for each in parts])
        given = values["frequencies"] if "frequencies" in values else self.own_frequencies()
        if isinstance(self.alphabet, Codons):
            kappa = checked_number("kappa", values["kappa"])
            bases = tuple(non_negative("frequencies", given, None).tolist())
            own, silent, replacing = _codon_rates(
                self.source.matrix.name, self.alphabet, kappa, bases
            )
            jumps = silent + self._omegas(values)[:, None, None] * replacing
            frequencies = np.tile(own, (len(jumps), 1))
            scales = np.full(len(jumps), shares @ jumps.sum(axis=2) @ own / BASES)
        else:
            frequencies = checked_frequencies(given, self.alphabet)[None]
            if self.source.profiles:
                profiles = published.profiles(self.source.profiles)[0]
                frequencies = np.vstack([profiles, frequencies])[: len(shares)]
            jumps = (
                self.source.matrix.exchangeabilities(values, len(self.alphabet))
                * frequencies[:, None]
            )
            scales = np.einsum("ma,mab->m", frequencies, jumps)
        if not scales.all():
            raise ModelError(NO_SUBSTITUTION)
        jumps /= scales[:, None, None]
        np.einsum("maa->ma", jumps)[:] = -jumps.sum(axis=2)
        return jumps, frequencies

    def _omegas(self, values: Values) -> Floats:
        if count := self.rate_model.omegas:
            return non_negative(f"omega under +W{count}", values["omega"], count)
        return np.array([checked_number("omega", values["omega"])])

    def _categories(self, values: Values) -> tuple[Floats, Floats]:
        """Their rates, whose mean is 1, and their weights. The invariable one is first."""
        invariant, gamma, free, _ = self.rate_model
        rates = gamma_rates(values["gamma"], gamma) if gamma else np.ones(1)
        weights = np.full(len(rates), 1 / len(rates))
        if free:
            rates = non_negative("category_rates", values["category_rates"], free)
            weights = checked_shares("category_weights", values["category_weights"], free)
            if not (mean := weights @ rates):
                raise ModelError("category_rates must not all be 0")
            rates = rates / mean
        if invariant:
            if (share := checked_number("invariant", values["invariant"])) >= 1:
                raise ModelError(f"invariant must be below 1, not {brief(share)}")
            return np.append(0, rates / (1 - share)), np.append(share, weights * (1 - share))
        return rates, weights

    def tidied(self, values: Values, free: Mapping[str, Kind]) -> dict[str, Any]:
        """The same model, with fitted classes in order, and their rates scaled to a mean of 1."""
        tidy = dict(values)
        if "category_rates" in free:
            rates = np.array(tidy["category_rates"])
            tidy["category_rates"] = tuple((rates / (rates @ tidy["category_weights"])).tolist())
        for amounts, shares in ("category_rates", "category_weights"), ("omega", "omega_weights"):
            if amounts in free and shares in free:
                pairs = sorted(zip(tidy[amounts], tidy[shares], strict=True))
                tidy[amounts], tidy[shares] = zip(*pairs, strict=True)
        return tidy


def rise(here: Arrays, there: Arrays, step: float) -> Arrays:
    return Arrays._make((b - a) / step if b.size else b for a, b in zip(here, there, strict=True))


def along(slopes: Arrays, change: Arrays) -> float:
    """A function's derivative, from its `slopes` by the arrays and their `change`."""
    pairs = zip(slopes, change, strict=True)
    return float(sum(np.vdot(slope, own) for slope, own in pairs if own.size))


@lru_cache(3)
def _components(
    alphabet: Alphabet, name: str, rate_matrices: bytes, frequencies: bytes
) -> list[SubstitutionModel]:
    """A model keeps the series of its exponential, which takes a while to sum."""
    size = len(alphabet)
    matrices = np.frombuffer(rate_matrices).reshape(-1, size, size)
    pairs = zip(matrices, np.frombuffer(frequencies).reshape(-1, size), strict=True)
    return [SubstitutionModel(alphabet, *pair, normalise=False, name=name) for pair in pairs]


def _spread(count: int, mean: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The means of an exponential distribution's equally likely slices, and their weights."""
    above = 1 - np.arange(count) / count if count else np.empty(0)
    totals = np.append(above * (1 - np.log(above)), 0)
    return tuple((-mean * count * np.diff(totals)).tolist()), tuple(1 / count for _ in above)

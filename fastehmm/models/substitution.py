"""Substitution models: a rate matrix, frequencies and rate categories."""

import math
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..ehmm.arrays import extremes, read_only
from ..ehmm.frozen import Frozen
from ..errors import ModelError, brief
from ..system.blas import hold_new_libraries
from .alphabets import Alphabet

# Room for numbers that were rounded for print, but not for a wrong one.
_FREQUENCY_SUM_TOLERANCE = 0.02
_ROW_SUM_TOLERANCE = 1e-3

_BATCH_ENTRIES = 50_000


class SubstitutionModel(Frozen):
    """A Markov chain on an alphabet's plain symbols, which need not be reversible.

    `rate_matrix` is from × to; its rows sum to zero, or its diagonal is left at zero.
    `frequencies` default to the stationary distribution. `normalise` scales the matrix to one
    substitution per site at those frequencies.

    >>> SubstitutionModel(Alphabet("01"), [[0, 1], [3, 0]]).frequencies.tolist()
    [0.75, 0.25]
    """

    name: str
    alphabet: Alphabet
    frequencies: NDArray[np.float64]
    rate_matrix: NDArray[np.float64]
    rates: NDArray[np.float64]
    """The relative rates of equally probable categories."""
    _given: tuple[Any, ...]

    def __init__(
        self,
        alphabet: Alphabet,
        rate_matrix: ArrayLike,
        frequencies: ArrayLike | None = None,
        normalise: bool = True,
        name: str = "custom",
        rates: ArrayLike = (1.0,),
    ) -> None:
        jumps = _jump_rates(rate_matrix, checked_alphabet(alphabet))
        if frequencies is None:
            given_frequencies, weights = None, _stationary_distribution(jumps)
        else:
            weights = checked_frequencies(frequencies, alphabet)
            given_frequencies = tuple(np.asarray(frequencies, dtype=float).tolist())
        exits = jumps.sum(axis=1)
        scale = weights @ exits if normalise else 1.0
        if not scale:
            raise ModelError("cannot normalise: no substitution happens at these frequencies")
        categories = non_negative("rates", rates, None)
        self._set(
            name=name,
            alphabet=alphabet,
            frequencies=read_only(weights),
            rate_matrix=read_only((jumps - np.diag(exits)) / scale),
            rates=read_only(categories),
            # Scaling twice would change the last bits, so copies start from the same numbers.
            _given=(alphabet, tuple(map(tuple, jumps.tolist())), given_frequencies, normalise),
        )

    def transition_probabilities(self, t: float) -> NDArray[np.float64]:
        """[category, parent, child] after time `t`, with small relative error in every entry."""
        return self._chain.probabilities(checked_number("the branch length", t), self.rates)

    def transition_tables(self, lengths: NDArray[np.float64]) -> NDArray[np.float64]:
        """`transition_probabilities` of many lengths, which must be valid, at once."""
        tables = np.empty((len(lengths), len(self.rates), *self.rate_matrix.shape))
        # The longest of a batch sets how often all are squared. A small one stays in the cache.
        order = lengths.argsort()
        for start in range(
            0, len(order), size := max(1, _BATCH_ENTRIES // math.prod(tables.shape[1:]))
        ):
            batch = order[start : start + size]
            longest = lengths[batch[-1]] or 1.0
            rates = np.outer(lengths[batch] / longest, self.rates).ravel()
            tables[batch] = self._chain.probabilities(longest, rates).reshape(-1, *tables.shape[1:])
        return tables

    def length_slopes(self, tables: NDArray[np.float64]) -> NDArray[np.float64]:
        """The derivative of `transition_tables` by length."""
        return np.asarray(self.rates[:, None, None] * (tables @ self.rate_matrix))

    def with_gamma(self, shape: float, categories: int = 4) -> SubstitutionModel:
        """This model with the mean rates of equally probable slices of a gamma distribution.

        Yang Z (1994), J Mol Evol 39:306-314.
        """
        if not isinstance(shape, Real) or not 0 < float(shape) < math.inf:
            raise ModelError(f"the gamma shape must be a finite number above 0, not {brief(shape)}")
        if not isinstance(categories, int | Integral) or categories < 1:
            raise ModelError(f"categories must be an integer, 1 or more, not {brief(categories)}")
        rates = gamma_rates(float(shape), categories)
        alphabet, jumps, frequencies, normalise = self._given
        return SubstitutionModel(alphabet, jumps, frequencies, normalise, self.name, rates)

    @cached_property
    def _chain(self) -> _Uniformised:
        return _Uniformised(self.rate_matrix)

    def _arguments(self) -> tuple[Any, ...]:
        return *self._given, self.name, tuple(self.rates.tolist())

    def __repr__(self) -> str:
        categories = f", {len(self.rates)} rate categories" if len(self.rates) > 1 else ""
        return f"<SubstitutionModel {self.name}: {self.alphabet.name}{categories}>"


def gamma_rates(shape: float, categories: int) -> NDArray[np.float64]:
    from scipy.special import gammainc, gammaincinv

    hold_new_libraries()
    bounds = gammaincinv(shape, np.linspace(0, 1, categories + 1))
    return np.asarray(categories * np.diff(gammainc(shape + 1, bounds)))


def checked_alphabet(alphabet: object) -> Alphabet:
    if not isinstance(alphabet, Alphabet):
        raise ModelError(
            f"expected an Alphabet, such as DNA or Alphabet('01'), not {brief(alphabet)}"
        )
    return alphabet


def _jump_rates(rate_matrix: ArrayLike, alphabet: Alphabet) -> NDArray[np.float64]:
    """The rate matrix with a zero diagonal."""
    jumps, symbols = _floats("rate_matrix", rate_matrix), alphabet.symbols
    if jumps.shape != (len(symbols), len(symbols)):
        raise ModelError(
            f"rate_matrix has the shape {jumps.shape}, "
            f"but the {alphabet.name} alphabet has {len(symbols)} symbols"
        )
    diagonal = jumps.diagonal().copy()
    np.fill_diagonal(jumps, 0)
    for row, column in np.argwhere(jumps < 0):
        raise ModelError(f"the rate from {symbols[row]!r} to {symbols[column]!r} is negative")
    exits = jumps.sum(axis=1)
    if diagonal.any():
        for row in np.flatnonzero(abs(exits + diagonal) > _ROW_SUM_TOLERANCE * exits):
            raise ModelError(
                f"the rates from {symbols[row]!r} sum to {exits[row] + diagonal[row]:.3g}; "
                "each row of rate_matrix must sum to 0, unless the whole diagonal is left at 0"
            )
    return jumps


def checked_frequencies(values: ArrayLike, alphabet: Alphabet) -> NDArray[np.float64]:
    weights = non_negative(f"frequencies of the {alphabet.name} alphabet", values, len(alphabet))
    total = math.fsum(weights)
    if abs(total - 1) > _FREQUENCY_SUM_TOLERANCE:
        raise ModelError(f"frequencies must sum to 1, not {total:.6g}")
    return weights / total


def non_negative(what: str, values: ArrayLike, count: int | None) -> NDArray[np.float64]:
    vector = _floats(what, values)
    if vector.ndim != 1 or not vector.size or count not in (None, vector.size):
        raise ModelError(f"{what} must be a list of {count or 'one or more'} numbers")
    if vector.min() < 0:
        raise ModelError(f"{what} must not be negative, but one is {vector.min()}")
    return vector


def _floats(what: str, values: ArrayLike) -> NDArray[np.float64]:
    try:
        array = np.array(values, dtype=np.float64)
    except TypeError, ValueError:
        raise ModelError(f"{what} must be an array of numbers") from None
    if not np.isfinite(array).all():
        raise ModelError(f"{what} must be finite")
    return array


def checked_number(what: str, value: object) -> float:
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < math.inf:
        raise ModelError(f"{what} must be a finite number, 0 or more, not {brief(value)}")
    return float(value)


class _Uniformised:
    """exp(Qt) from sums and products of non-negative numbers, so that nothing cancels.

    With μ the largest exit rate, B = I + Q/μ is stochastic, and exp(Qt) is exp(μtB) with its
    rows scaled to 1. The series is summed at μt ≤ 1 and squared up to the full time.
    """

    def __init__(self, rate_matrix: NDArray[np.float64]) -> None:
        self._size = len(rate_matrix)
        self._event_rate = float(-rate_matrix.diagonal().min()) or 1.0
        terms = _series_terms(np.eye(self._size) + rate_matrix / self._event_rate)
        self._ones = np.ones((self._size, 1))  # a product sums short rows faster than `sum` does
        self._terms = np.reshape(terms, (len(terms), -1))

    def probabilities(self, t: float, rates: NDArray[np.float64]) -> NDArray[np.float64]:
        if not t:
            return np.eye(self._size)[None].repeat(len(rates), axis=0)
        speeds = self._event_rate * rates
        # Exponents are added because the product could overflow.
        squarings = max(0, math.frexp(t)[1] + math.frexp(extremes(speeds)[1])[1])
        events = speeds * math.ldexp(t, -squarings)
        powers = np.ones((len(events), len(self._terms)))
        powers[:, 1:] = events[:, None]
        np.multiply.accumulate(powers, axis=1, out=powers)
        matrices: NDArray[np.float64] = powers @ self._terms
        matrices = matrices.reshape(-1, self._size, self._size)
        matrices /= matrices @ self._ones
        for _ in range(squarings):
            matrices = matrices @ matrices
            # Left alone, the error of a row's sum would double at each squaring.
            matrices /= matrices @ self._ones
        return matrices


def _series_terms(step: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Bᵏ/k!, until the rest is negligible beside even the smallest entry of the sum."""
    terms = [np.eye(len(step))]
    total = terms[0].copy()
    while True:
        terms.append(terms[-1] @ step / len(terms))
        reached = np.count_nonzero(total)
        total += terms[-1]
        row_sum = terms[-1][0].sum()
        if np.count_nonzero(total) == reached and row_sum <= 1e-17 * total[total > 0].min():
            return terms


def _stationary_distribution(jumps: NDArray[np.float64]) -> NDArray[np.float64]:
    reaches = (jumps > 0) | np.eye(len(jumps), dtype=bool)
    for _ in range(len(jumps).bit_length()):
        reaches = reaches @ reaches
    recurrent = np.flatnonzero(reaches.all(axis=0))
    if not recurrent.size:
        raise ModelError("rate_matrix has several stationary distributions: pass frequencies")
    # Eliminating one state at a time needs no subtraction, so rare symbols stay accurate.
    reduced = jumps[np.ix_(recurrent, recurrent)]
    for n in range(len(reduced) - 1, 0, -1):
        reduced[:n, n] /= reduced[n, :n].sum()
        reduced[:n, :n] += np.outer(reduced[:n, n], reduced[n, :n])
    weights = np.ones(len(reduced))
    for n in range(1, len(reduced)):
        weights[n] = weights[:n] @ reduced[:n, n]
    distribution = np.zeros(len(jumps))
    distribution[recurrent] = weights / weights.sum()
    return distribution

"""Substitution models: a rate matrix, frequencies and rate categories."""

import math
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..ehmm.arrays import read_only
from ..ehmm.frozen import Frozen
from ..errors import ModelError, brief
from .alphabets import Alphabet
from .exponential import Exponential
from .gamma import gamma_rates

# Room for numbers that were rounded for print, but not for a wrong one.
_SHARES_SUM_TOLERANCE = 0.02
_ROW_SUM_TOLERANCE = 1e-3

_BATCH_ENTRIES = 100_000
NO_SUBSTITUTION = "cannot normalise: no substitution happens at these frequencies"


class SubstitutionModel(Frozen):
    """A Markov chain on an alphabet's plain symbols, which need not be reversible.

    `rate_matrix` is from × to; its rows sum to zero, or its diagonal is left at zero.
    `frequencies` default to the stationary distribution. `normalise` scales the matrix to one
    substitution per site at those frequencies. Each of `rates` makes a class, and the classes are
    equally likely unless they have `weights`.

    >>> SubstitutionModel(Alphabet("01"), [[0, 1], [3, 0]]).frequencies.tolist()
    [0.75, 0.25]
    """

    name: str
    alphabet: Alphabet
    frequencies: NDArray[np.float64]
    rate_matrix: NDArray[np.float64]
    rates: NDArray[np.float64]
    """Each class's factor on its rate matrix. A column belongs to one class."""
    weights: NDArray[np.float64]
    """Each class's probability."""
    _given: tuple[Any, ...]
    _given_weights: tuple[float, ...] | None

    def __init__(
        self,
        alphabet: Alphabet,
        rate_matrix: ArrayLike,
        frequencies: ArrayLike | None = None,
        normalise: bool = True,
        name: str = "custom",
        rates: ArrayLike = (1.0,),
        weights: ArrayLike | None = None,
    ) -> None:
        jumps = _jump_rates(rate_matrix, checked_alphabet(alphabet))
        if frequencies is None:
            given_frequencies, shares = None, _stationary_distribution(jumps)
        else:
            shares = checked_frequencies(frequencies, alphabet)
            given_frequencies = tuple(np.asarray(frequencies, dtype=float).tolist())
        exits = jumps.sum(axis=1)
        scale = shares @ exits if normalise else 1.0
        if not scale:
            raise ModelError(NO_SUBSTITUTION)
        self._set(
            name=name,
            alphabet=alphabet,
            frequencies=read_only(shares),
            rate_matrix=read_only((jumps - np.diag(exits)) / scale),
            # Scaling twice would change the last bits, so copies start from the same numbers.
            _given=(alphabet, jumps, given_frequencies, normalise),
            **_categories(rates, weights),
        )

    @property
    def components(self) -> tuple[SubstitutionModel, ...]:
        """The models of one matrix that this is made of: itself, unless it is a `SiteMixture`."""
        return (self,)

    @property
    def component_weights(self) -> NDArray[np.float64]:
        return np.ones(1)

    @property
    def class_frequencies(self) -> NDArray[np.float64]:
        """Class x symbol."""
        return np.vstack([np.tile(c.frequencies, (len(c.rates), 1)) for c in self.components])

    @property
    def class_rates(self) -> NDArray[np.float64]:
        """Each class's substitutions per site, in a unit of length."""
        return np.hstack(
            [c.rates * (c.frequencies @ -c.rate_matrix.diagonal()) for c in self.components]
        )

    def transition_probabilities(self, t: float) -> NDArray[np.float64]:
        """[class, parent, child] after time `t`, with small relative error in every entry."""
        lengths = np.array([checked_number("the branch length", t)])
        tables = [each.exponential.tables(lengths, each.rates)[0] for each in self.components]
        return tables[0] if len(tables) == 1 else np.concatenate(tables)

    def transition_tables(
        self, lengths: NDArray[np.float64], out: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """`transition_probabilities` of many lengths, which must be valid, at once."""
        if out is None:
            out = np.empty((len(lengths), len(self.rates), *self.rate_matrix.shape))
        transposed, first = not out.flags.c_contiguous, 0
        for each in self.components:
            classes = slice(first, first := first + len(each.rates))
            for some in batches(len(lengths), each):
                out[some, classes] = each.exponential.tables(lengths[some], each.rates, transposed)
        return out

    def joint_tables(self, lengths: NDArray[np.float64]) -> NDArray[np.float64]:
        """Length x parent x child: the probability of both symbols, in any class."""
        joint = np.zeros((len(lengths), *self.rate_matrix.shape))
        for share, each in zip(self.component_weights, self.components, strict=True):
            priors = share * each.weights[:, None] * each.frequencies
            for some in batches(len(lengths), each):
                tables = each.exponential.tables(lengths[some], each.rates)
                joint[some] += np.einsum("nkab,ka->nab", tables, priors)
        return joint

    def with_rates(self, rates: ArrayLike, weights: ArrayLike | None = None) -> SubstitutionModel:
        """This model with other rate categories, which are taken as they are."""
        changed = copy(self)
        changed._set(**_categories(rates, weights))
        return changed

    def with_gamma(self, shape: float, categories: int = 4) -> SubstitutionModel:
        """This model with the mean rates of equally probable slices of a gamma distribution."""
        return self.with_rates(gamma_rates(shape, categories))

    @cached_property
    def exponential(self) -> Exponential:
        return Exponential(self.rate_matrix)

    def __copy__(self) -> Self:
        """It shares the series of the exponential, which takes a while to sum."""
        twin = object.__new__(type(self))
        twin._set(**vars(self) | {"exponential": self.exponential})
        return twin

    def _arguments(self) -> tuple[Any, ...]:
        alphabet, jumps, frequencies, normalise = self._given
        given = alphabet, tuple(map(tuple, jumps.tolist())), frequencies, normalise
        return *given, self.name, tuple(self.rates.tolist()), self._given_weights

    def __repr__(self) -> str:
        categories = f", {len(self.rates)} rate categories" if len(self.rates) > 1 else ""
        return f"<SubstitutionModel {self.name}: {self.alphabet.name}{categories}>"


def batches(lengths: int, model: SubstitutionModel) -> Iterator[slice]:
    """Of so many lengths, whose tables stay in the cache."""
    step = max(1, _BATCH_ENTRIES // (len(model.rates) * model.rate_matrix.size))
    return (slice(start, start + step) for start in range(0, lengths, step))


def _categories(rates: ArrayLike, weights: ArrayLike | None) -> dict[str, Any]:
    checked = non_negative("rates", rates, None)
    shares = checked_shares("weights", weights, len(checked))
    given = None if weights is None else tuple(np.asarray(weights, float).tolist())
    return {"rates": read_only(checked), "weights": read_only(shares), "_given_weights": given}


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
    return checked_shares(f"frequencies of the {alphabet.name} alphabet", values, len(alphabet))


def checked_shares(what: str, values: ArrayLike | None, count: int) -> NDArray[np.float64]:
    """They are equal by default."""
    if values is None:
        return np.full(count, 1 / count)
    shares = non_negative(what, values, count)
    total = math.fsum(shares)
    if abs(total - 1) > _SHARES_SUM_TOLERANCE:
        raise ModelError(f"{what} must sum to 1, not {total:.6g}")
    return shares / total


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

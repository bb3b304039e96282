"""A clade's columns as a profile, and the pair HMM's view of it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ehmm.arrays import Floats, Integers
from ...inference.accuracy import Pairs
from ...models.alphabets import Alphabet
from ..leaves import width_of
from ..pairwise.features import Features
from ..pairwise.pair_model import pair_model
from ..pairwise.relatives import Sites
from ..pairwise.rounds import kind_of, shares_of, substitution_for, trained

_LEAST_POSTERIOR = 0.02
_TRUST = 0.8  # in a clade's own gaps, as a guide to where a relative's lie
_GOES_ON = 0.7  # a gap, where they are no guide
_FEW_GAPS = 0.02  # a share of the clade, below which the model's own extension holds


class Profile(NamedTuple):
    counts: Floats
    """Columns x symbols: the weight of the sequences that have each."""
    cover: Floats
    """By column, the weight of the sequences that reach it. An end gap is no gap."""

    def at(self, columns: Integers | slice) -> Profile:
        return Profile(self.counts[columns], self.cover[columns])


class Comparer:
    """Posteriors between profiles. A gap is cheap where a profile's own sequences have one."""

    def __init__(self, alphabet: Alphabet) -> None:
        constants, self.alphabet = trained()[f"{kind_of(alphabet)} 2"], alphabet
        self.substitution, self._shares = substitution_for(alphabet), shares_of(alphabet)
        self._features = Features(constants, self.substitution)
        self._model = pair_model(constants, len(alphabet), by_column=True)
        self._extension = math.exp(constants["extend_short"])
        self._opening = math.exp(constants["open_short"]) / (1 - self._extension)

    def alone(self, codes: Integers) -> Profile:
        return Profile(self._shares[codes], np.ones(len(codes)))

    def of_rows(
        self, codes: Sequence[Integers], columns: Sequence[Integers], weights: Floats
    ) -> Profile:
        """That of an alignment."""
        width = width_of(columns)
        counts, cover = np.zeros((width, len(self.alphabet))), np.zeros(width + 1)
        for symbols, own, weight in zip(codes, columns, weights, strict=True):
            if len(own):
                counts[own] += weight * self._shares[symbols]
                cover[[own[0], own[-1] + 1]] += weight, -weight
        return Profile(counts, cover[:-1].cumsum())

    def view(self, profile: Profile) -> Floats:
        """A gap's weight is open[first] extend[second] ... extend[last] close[last + 1].

        A state sees only the column that it emits. So every match takes its column's `close`, and
        the ratio stay / close of the next, which a gap's first column divides out again.
        """
        if not len(held := profile.counts.sum(axis=1)):
            return np.empty((0, len(self.alphabet) + 3))
        gaps = (1 - held / profile.cover).clip(0, 1)
        before = np.append(gaps[0], gaps[:-1])
        breaks = abs(gaps - before)
        breaks[:-1] += breaks[1:]
        plain = self._features.profile(Sites(profile.counts / held[:, None], gaps, breaks))
        in_short = plain[:, -2]
        opens = _TRUST * (gaps - before).clip(0) / (1 - before)
        extends = _TRUST * np.minimum(before, gaps) + (1 - _TRUST) * _GOES_ON * before
        extends = (extends + self._extension * _FEW_GAPS) / (before + _FEW_GAPS)
        ratios = (1 - opens) / (1 - extends)
        found = np.ones((len(held), plain.shape[1] + 1))
        matches = (1 - extends) * np.append(ratios[1:], 1 / (1 - self._extension))
        np.multiply(plain[:, :-2], matches[:, None], out=found[:, :-3])
        found[:, -3] = (opens + self._opening * in_short) / ratios
        found[:, -2] = extends * (1 + (in_short - 1) * (1 - gaps))
        return found

    def scores(self, view: Floats) -> NDArray[np.float32]:
        """Code x column: the log odds of a match, whatever lies beside it."""
        plain = [
            self.view(self.alone(np.array([code])))[0, :-3] for code in range(len(self._shares))
        ]
        return np.asarray(np.log(plain @ view[:, :-3].T), np.float32)

    def posteriors(self, views: Sequence[tuple[Floats, Floats]]) -> list[Pairs]:
        families = [{0: first, 1: second} for first, second in views]
        return self._model.pair_posteriors(families, threshold=_LEAST_POSTERIOR).entries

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
from ..pairwise.runs import Runs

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

    def views(self, profiles: Sequence[Profile]) -> list[Floats]:
        """A gap's weight is open[first] extend[second] ... extend[last] close[last + 1].

        A state sees only the column that it emits. So every match takes its column's `close`, and
        the ratio stay / close of the next, which a gap's first column divides out again.
        """
        runs = Runs([len(each.cover) for each in profiles])
        counts, cover = map(np.concatenate, zip(*profiles, strict=True))
        held = counts @ np.ones(counts.shape[1])
        before = np.roll(gaps := (1 - held / cover).clip(0, 1), 1)
        before[runs.firsts] = gaps[runs.firsts]
        breaks = abs(gaps - before)
        breaks += np.roll(breaks, -1)
        plain = self._features.of_runs(Sites(counts / held[:, None], gaps, breaks), runs)
        in_short = plain[:, -2]
        opens = _TRUST * (gaps - before).clip(0) / (1 - before)
        extends = _TRUST * np.minimum(before, gaps) + (1 - _TRUST) * _GOES_ON * before
        extends = (extends + self._extension * _FEW_GAPS) / (before + _FEW_GAPS)
        onward = np.roll(ratios := (1 - opens) / (1 - extends), -1)
        onward[runs.lasts] = 1 / (1 - self._extension)
        found = np.ones((len(held), plain.shape[1] + 1))
        np.multiply(plain[:, :-2], ((1 - extends) * onward)[:, None], out=found[:, :-3])
        found[:, -3] = (opens + self._opening * in_short) / ratios
        found[:, -2] = extends * (1 + (in_short - 1) * (1 - gaps))
        return runs.split(found)

    def scores(self, view: Floats) -> NDArray[np.float32]:
        """Code x column: the log odds of a match, whatever lies beside it."""
        plain = np.vstack(self.views(list(map(self.alone, np.arange(len(self._shares))[:, None]))))
        return np.asarray(np.log(plain[:, :-3] @ view[:, :-3].T), np.float32)

    def posteriors(self, views: Sequence[tuple[Floats, Floats]]) -> list[Pairs]:
        families = [{0: first, 1: second} for first, second in views]
        return self._model.pair_posteriors(families, threshold=_LEAST_POSTERIOR).entries

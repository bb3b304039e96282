"""A first alignment, from the leaves up, by the exact engine on the two-leaf composite.

An ancestor is a profile. A stretch that only one child has stays in it, with the odds that it was
an insertion, so that a later alignment can pass over it or confirm it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..ehmm import EHMM, Tree
from ..ehmm.arrays import Floats, Integers
from ..errors import TooLargeError
from ..inference.accuracy import Pairs
from ..inference.model import Model
from ..inference.posteriors import pairs_in
from ..models.alphabets import Alphabet
from ..models.emissions import Emissions
from ..models.geometric import Affine
from ..models.substitution import SubstitutionModel
from ..pruning._batches import combine, normalised_messages
from ..pruning.mixture import Mixture
from ..system.progress import Progress
from .anchors import Anchors
from .leaves import Leaves
from .merging import interleave, merge_upwards

_FULL_LATTICE = 1_000_000  # cells; a larger one gets a band
_MOST_CELLS = 3e9
_FORGOTTEN = 100.0  # odds of absence, above which a column leaves the profile
_LEAST_PAIRING = 0.15  # posterior
_LEAST_LIKELIHOOD = 1e-12


class Profile(NamedTuple):
    """The columns of a clade's alignment that its ancestor may have."""

    likelihoods: Floats
    """Columns x 1 x symbols: the classes are averaged into one."""
    doubts: Floats
    """For each column, the odds that its stretch is absent; 0 if it is surely there."""
    places: Integers
    width: int
    length: float = 0.0
    """Of the branch that it has come up."""


class Progressive:
    """`gaps` need only be roughly right: later moves use the model itself."""

    def __init__(self, substitution: SubstitutionModel, gaps: Affine) -> None:
        self._substitution, self._gaps = substitution, gaps
        self._models: dict[float, tuple[Model, float]] = {}

    def columns(self, leaves: Leaves, progress: Progress) -> dict[int, Integers]:
        """Each leaf's columns."""
        lengths = np.array([0.0, *leaves.tree.labels[1:]])
        mixture = Mixture.of(self._substitution, lengths)
        tables = np.average(mixture.tables, axis=1, weights=mixture.weights, keepdims=True)
        priors = mixture.priors.sum(axis=0, keepdims=True)
        seen = leaves.spelling.profiles[:, None]

        def leaf(n: int) -> tuple[Profile, int]:
            size = len(leaves.letters[n])
            return Profile(seen[leaves.letters[n]], np.zeros(size), np.arange(size), size), size

        def lift(profile: Profile, n: int) -> Profile:
            progress(1 - n / len(lengths))
            likelihoods = normalised_messages(
                tables[n], profile.likelihoods, priors, _LEAST_LIKELIHOOD
            )
            return profile._replace(likelihoods=likelihoods, length=lengths[n])

        return merge_upwards(leaves.tree, leaf, self._merged, lift)

    def _merged(self, first: Profile, second: Profile) -> tuple[Profile, Integers, Integers, int]:
        i, j = self._pairs(first, second)
        left, right, width = interleave(
            (first.places[i], second.places[j]), (np.zeros(first.width), np.ones(second.width))
        )
        likelihoods = np.ones((width, *first.likelihoods.shape[1:]))
        doubts = np.full(width, math.inf)
        for side, places, other in ((first, left, second), (second, right, first)):
            combine(likelihoods, places[side.places], side.likelihoods)
            inserted = side.doubts + self._gaps.ins_rate * side.length
            doubts[places[side.places]] = inserted / (self._gaps.del_rate * other.length)
        doubts[left[first.places[i]]] = 0
        kept = np.flatnonzero(doubts < _FORGOTTEN)
        length = min(first.length, second.length)
        return Profile(likelihoods[kept], doubts[kept], kept, width, length), left, right, width

    def _model(self, distance: float) -> tuple[Model, float]:
        """One serves all distances within a factor of 2, as substitution is in the profiles.

        The last symbol stands for a doubtful column, which only an insertion can emit.
        """
        length = min(max(2.0 ** round(math.log2(distance)), 1 / 32), 4.0) / 2
        if length not in self._models:
            branch = self._gaps.branch(length)
            frequencies = self._substitution.frequencies
            size = len(frequencies) + 1
            below = {"M": np.eye(size), "I": np.append(frequencies, 1)}
            emissions = Emissions(
                Alphabet(list(map(str, range(size)))),
                [{"I": np.append(frequencies, 0)}, below, below],
            )
            ehmm = EHMM(Tree([-1, 0, 0]), [self._gaps.root(), branch, branch])
            self._models[length] = (
                Model(ehmm, emissions),
                -math.expm1(-self._gaps.ins_rate * length),
            )
        return self._models[length]

    def _pairs(self, first: Profile, second: Profile) -> tuple[Integers, Integers]:
        if not len(first.doubts) or not len(second.doubts):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        model, opening = self._model(first.length + second.length)
        rows = {1: self._with_doubts(first, opening), 2: self._with_doubts(second, opening)}
        if len(first.doubts) * len(second.doubts) <= _FULL_LATTICE:
            return _likely_pairs(model, rows, None)
        frequencies, widening = self._substitution.frequencies, 1
        words = [(side.likelihoods[:, 0] * frequencies).argmax(axis=1) for side in (first, second)]
        anchors = Anchors(words[0], words[1], len(frequencies))
        while True:
            band = anchors.band(widening)
            width = (band[1] - band[0]).mean()
            if width * len(first.doubts) > _MOST_CELLS:
                raise TooLargeError(
                    f"Two clades of {len(first.doubts):,} and {len(second.doubts):,} columns share "
                    f"too few words: their band has {width * len(first.doubts):.1e} cells, and the "
                    f"limit is {_MOST_CELLS:.0e}. Split the sequences into homologous pieces."
                )
            is_quicker = width < len(second.doubts) / 3
            if not is_quicker and len(first.doubts) * len(second.doubts) <= _MOST_CELLS:
                return _likely_pairs(model, rows, None)
            pairs = _likely_pairs(model, rows, {2: band})
            if not anchors.is_near_edge(band, *pairs):
                return pairs
            widening *= 3

    def _with_doubts(self, profile: Profile, opening: float) -> Floats:
        """Refunds what an insertion would cost a doubtful stretch, at its odds."""
        starts = np.diff(profile.doubts, prepend=0) != 0
        goes_on = 1 / self._gaps.ins_extension - 1
        refunds = np.where(starts, profile.doubts / opening, goes_on * (profile.doubts > 0))
        return np.column_stack([profile.likelihoods[:, 0], refunds])


def _likely_pairs(
    model: Model, rows: dict[int, Floats], band: dict[int, tuple[Integers, Integers]] | None
) -> tuple[Integers, Integers]:
    posteriors = model.posteriors(rows, threshold=_LEAST_PAIRING / 3, band=band)
    i, j, probabilities = pairs_in(posteriors, 0, 1)
    return Pairs(i.astype(np.intp), j.astype(np.intp), probabilities - _LEAST_PAIRING).best()

"""A first alignment, from the leaves up, by the exact engine on the two-leaf composite.

An ancestor is a profile. A stretch that only one child has stays in it, with the odds that it was
an insertion, so that a later alignment can pass over it or confirm it.
"""

import math
import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...ehmm import EHMM, Tree
from ...ehmm.arrays import Bytes, Floats, Integers
from ...inference.model import Model
from ...inference.problem import Progress
from ...models.alphabets import Alphabet
from ...models.emissions import Emissions
from ...models.geometric import Affine
from ...models.substitution import SubstitutionModel
from ..observed import profile_table
from ._pairs import heaviest_chain
from .anchors import Anchors
from .merging import interleave

_FULL_LATTICE = 1_000_000  # cells; a larger one gets a band
_FORGOTTEN = float(
    os.environ.get("FORGET", 3e3)
)  # odds of absence, above which a column leaves the profile
_LEAST_PAIRING = float(os.environ.get("PAIR", 0.15))  # posterior


class Profile(NamedTuple):
    likelihoods: Floats
    """Columns x symbols."""
    doubts: Floats
    """For each column, the odds that its stretch is absent; 0 if it is surely there."""


class Progressive:
    """`gaps` need only be roughly right: later moves use the model itself."""

    def __init__(self, substitution: SubstitutionModel, gaps: Affine) -> None:
        self._substitution, self._gaps = substitution, gaps
        self._models: dict[float, Model] = {}

    def columns(
        self, tree: Tree, letters: Mapping[int, Bytes], progress: Progress
    ) -> tuple[dict[int, Integers], int]:
        """Each leaf's columns, and how many there are."""
        lengths = np.array([0.0, *tree.labels[1:]])
        tables = self._substitution.transition_tables(lengths).mean(axis=1)
        seen = profile_table(self._substitution.alphabet)
        profiles: dict[int, Profile] = {}
        places: dict[int, Integers] = {}  # of a node's columns, among its parent's
        kept: dict[int, Integers] = {}  # which of a node's columns are in its profile
        widths = {}
        for n in reversed(range(len(tree))):
            if not (children := tree.children[n]):
                own = Profile(seen[letters[n]], np.zeros(len(letters[n])))
                kept[n], widths[n] = np.arange(len(letters[n])), len(letters[n])
            else:
                first = children[0]
                own, kept[n], widths[n] = profiles.pop(first), kept.pop(first), widths[first]
                places[first] = np.arange(widths[n])
            for count, child in enumerate(children[1:], 1):
                sides = lengths[list(children[:count])].min(), lengths[child]
                other = profiles.pop(child)
                i, j = self._pairs(own, other, sum(sides))
                old, theirs = kept[n], kept.pop(child)
                left, right, widths[n] = interleave(
                    (old[i], theirs[j]), (np.zeros(widths[n]), np.ones(widths[child]))
                )
                places |= {earlier: left[places[earlier]] for earlier in children[:count]}
                places[child] = right
                own, kept[n] = self._joined(
                    (own, other), (left[old], right[theirs]), sides, widths[n]
                )
            messages = own.likelihoods @ tables[n].T
            totals = (messages @ self._substitution.frequencies).clip(1e-100)
            profiles[n] = Profile((messages / totals[:, None]).clip(1e-12), own.doubts)
            progress(1 - n / len(tree))
        return columns_at_leaves(tree, places, widths[0]), widths[0]

    def _model(self, distance: float) -> tuple[Model, float]:
        """One serves all distances within a factor of 2, as substitution is in the profiles.

        The last symbol stands for a doubtful column, which only an insertion can emit.
        """
        length = min(max(2.0 ** round(math.log2(distance)), 1 / 32), 4.0) / 2
        branch = self._gaps.branch(length)
        if length not in self._models:
            frequencies = self._substitution.frequencies
            size = len(frequencies) + 1
            below = {"M": np.eye(size), "I": [*frequencies, 1]}
            emissions = Emissions(
                Alphabet(list(map(str, range(size)))), [{"I": [*frequencies, 0]}, below, below]
            )
            ehmm = EHMM(Tree([-1, 0, 0]), [self._gaps.root(), branch, branch])
            self._models[length] = Model(ehmm, emissions)
        return self._models[length], -math.expm1(-self._gaps.ins_rate * length)

    def _pairs(self, first: Profile, second: Profile, distance: float) -> tuple[Integers, Integers]:
        if not len(first.doubts) or not len(second.doubts):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        model, opening = self._model(distance)
        rows = {1: self._with_doubts(first, opening), 2: self._with_doubts(second, opening)}
        if len(first.doubts) * len(second.doubts) <= _FULL_LATTICE:
            return _likely_pairs(model, rows, None)
        frequencies, widening = self._substitution.frequencies, 1
        words = [(side.likelihoods * frequencies).argmax(axis=1) for side in (first, second)]
        anchors = Anchors(*words, len(frequencies))
        while True:
            band = anchors.band(widening)
            pairs = _likely_pairs(model, rows, {2: band})
            if not anchors.is_near_edge(band, *pairs):
                return pairs
            widening *= 3

    def _with_doubts(self, profile: Profile, opening: float) -> Floats:
        """Refunds what an insertion would cost a doubtful stretch, at its odds."""
        starts = np.diff(profile.doubts, prepend=0) != 0
        goes_on = 1 / self._gaps.ins_extension - 1
        refunds = np.where(starts, profile.doubts / opening, goes_on * (profile.doubts > 0))
        return np.column_stack([profile.likelihoods, refunds])

    def _joined(
        self,
        sides: tuple[Profile, Profile],
        places: tuple[Integers, Integers],
        lengths: tuple[float, float],
        width: int,
    ) -> tuple[Profile, Integers]:
        likelihoods = np.ones((width, sides[0].likelihoods.shape[1]))
        doubts, holders = np.zeros(width), np.zeros(width, int)
        for side, own, near, far in zip(sides, places, lengths, lengths[::-1], strict=True):
            likelihoods[own] *= side.likelihoods
            holders[own] += 1
            doubts[own] = (side.doubts + self._gaps.ins_rate * near) / (self._gaps.del_rate * far)
        doubts[holders == 2] = 0
        kept = np.flatnonzero((holders > 0) & (doubts < _FORGOTTEN))
        return Profile(likelihoods[kept], doubts[kept]), kept


def _likely_pairs(
    model: Model, rows: dict[int, Floats], band: dict[int, tuple[Integers, Integers]] | None
) -> tuple[Integers, Integers]:
    posteriors = model.posteriors(rows, threshold=_LEAST_PAIRING / 3, band=band)
    both = posteriors.moves == 3
    i, j = posteriors.cells[both].astype(np.intp).T - 1
    chain = heaviest_chain(i, j, posteriors.probabilities[both] - _LEAST_PAIRING)
    return i[chain], j[chain]


def columns_at_leaves(tree: Tree, places: dict[int, Integers], width: int) -> dict[int, Integers]:
    """From the places of each node's columns among its parent's. Uses up `places`."""
    places[0] = np.arange(width)
    for n, children in enumerate(tree.children):
        own = places.pop(n) if children else places[n]
        places |= {child: own[places[child]] for child in children}
    return places

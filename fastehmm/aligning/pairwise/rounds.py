"""The two rounds: pairs of sequences, and then pairs of their profiles among close relatives."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...models.alphabets import DNA, PROTEIN, Alphabet
from ...models.matrices import hky, jc69, lg
from ...models.substitution import SubstitutionModel
from ...system.progress import Progress
from ...trees.distances import word_distances
from .decoding import Layout
from .evidence import Blend, Draws, Evidence, View
from .features import Features
from .guide import Guide
from .pair_model import pair_model
from .relatives import Sites, among_relatives, closeness, differences

type Constants = Mapping[str, float]

FIRST_PARTNERS, SECOND_PARTNERS = 5, 9  # for each sequence
_SHARE_OF_PLAIN, _NEARER = 0.6, 0.65  # in the second round; their distance, over the first round's
_A_FEW = 2 * FIRST_PARTNERS + 1
_MOST_CELLS = {True: 5e9, False: 4e8}  # for proteins, and for the rest, which gain less
_LONGEST = 12_000
_OUTLIERS = 0.005  # the share of a large family at each end of its lengths


@cache
def trained() -> dict[str, Constants]:
    """By kind of sequence and round. tools/train_pairs.py finds the proteins'."""
    constants: dict[str, Constants] = json.loads((files() / "constants.json").read_bytes())
    return constants


@cache
def substitution_for(alphabet: Alphabet) -> SubstitutionModel:
    return (
        lg().with_gamma(1) if alphabet == PROTEIN else hky() if alphabet == DNA else jc69(alphabet)
    )


def kind_of(alphabet: Alphabet) -> str:
    return "protein" if alphabet == PROTEIN else "other"


def shares_of(alphabet: Alphabet) -> Floats:
    """Codes x symbols: how a residue is shared among the symbols that it may be."""
    shares = alphabet.profiles * substitution_for(alphabet).frequencies
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Aligned(NamedTuple):
    columns: list[Integers]
    """Of each sequence's residues."""
    differences: Floats
    reliabilities: list[Floats]
    """For each residue, how sure the evidence is of its place."""


class Rounds:
    """For two sequences or more."""

    def __init__(
        self,
        codes: Sequence[Integers],
        alphabet: Alphabet,
        threads: int = 1,
        effort: float = 1.0,
    ) -> None:
        self.alphabet, self.codes, self._threads = alphabet, codes, threads
        self._partners = [
            max(round(each * effort), 3) for each in (FIRST_PARTNERS, SECOND_PARTNERS)
        ]
        self._first: Aligned | None = None
        self.kind = kind_of(alphabet)

    @property
    def is_affordable(self) -> bool:
        sizes = list(map(len, self.codes))
        pairs = len(sizes) * min(len(sizes) - 1, 2 * SECOND_PARTNERS) / 2
        cells = pairs * (sum(sizes) / len(sizes)) ** 2
        is_small = cells <= _MOST_CELLS[self.alphabet == PROTEIN] and max(sizes) <= _LONGEST
        return len(sizes) > 1 and is_small

    @property
    def substitution(self) -> SubstitutionModel:
        return substitution_for(self.alphabet)

    @cached_property
    def shares(self) -> list[Floats]:
        """For each sequence, residues x symbols."""
        shares = shares_of(self.alphabet)
        return [shares[own] for own in self.codes]

    def glance(self) -> Rounds:
        """These, or a few of them from the shortest to the longest."""
        if len(self.codes) <= _A_FEW or self._first:
            return self
        by_length = sorted(self.codes, key=len)
        left_out = int(_OUTLIERS * len(by_length))
        places = np.linspace(left_out, len(by_length) - 1 - left_out, _A_FEW).round().astype(int)
        return Rounds([by_length[k] for k in places], self.alphabet, self._threads)

    def start_from(self, columns: list[Integers]) -> None:
        """This alignment takes the place of the first round."""
        sure = [np.ones(len(own)) for own in columns]
        self._first = Aligned(columns, differences(columns, self.codes), sure)

    def first(self, progress: Progress | None = None) -> Aligned:
        if self._first is None:
            self._first = self.first_under(trained()[f"{self.kind} 1"], progress)
        return self._first

    def first_under(self, constants: Constants, progress: Progress | None = None) -> Aligned:
        size = len(self.alphabet)
        guide = Guide(word_distances([own.clip(max=size) for own in self.codes], size))
        sites, pairs = list(map(Sites.alone, self.shares)), guide.partners(self._partners[0])
        evidence = Evidence([self._view(constants, sites)], pairs, self._threads, progress)
        rough = Layout(evidence.direct, evidence.sizes).merged(guide)
        return self._decoded(evidence, Guide(differences(rough, self.codes)))

    def second(
        self, before: Aligned, draws: Draws, share: float, progress: Progress | None = None
    ) -> Aligned:
        """The pairs of other alignments, if there are any, have this share in the posteriors."""
        guide, constants = Guide(before.differences), trained()[f"{self.kind} 2"]
        # Profiles repeat the first round's errors, so the plain sequences get a say again.
        plain = dict(trained()[f"{self.kind} 1"])
        plain["distance"] += math.log(_NEARER)
        views = [
            self._view(constants, self.sites(before, guide, constants), 1 - _SHARE_OF_PLAIN),
            self._view(plain, list(map(Sites.alone, self.shares)), _SHARE_OF_PLAIN),
        ]
        pairs, blend = guide.partners(self._partners[1]), Blend(draws, share) if draws else None
        return self._decoded(Evidence(views, pairs, self._threads, progress, blend), guide)

    def sites(self, before: Aligned, guide: Guide, constants: Constants) -> list[Sites]:
        weights = closeness(before.differences, constants["relative"])
        np.fill_diagonal(weights, 1)
        return [
            among_relatives(n, before.columns, self.shares, own * guide.weights)
            for n, own in enumerate(weights)
        ]

    def _view(self, constants: Constants, sites: list[Sites], share: float = 1.0) -> View:
        profiles = Features(constants, self.substitution).profiles(sites)
        return View(pair_model(constants, len(self.alphabet)), profiles, share)

    def _decoded(self, evidence: Evidence, guide: Guide) -> Aligned:
        layout = Layout(evidence.consistent(guide.weights), evidence.sizes)
        layout.merged(guide)
        columns = layout.refined(guide)
        return Aligned(columns, differences(columns, self.codes), evidence.reliabilities(columns))

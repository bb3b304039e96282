"""The two rounds: pairs of sequences, and then pairs of their profiles among close relatives."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...models.alphabets import PROTEIN, Alphabet
from ...models.matrices import lg
from ...models.substitution import SubstitutionModel
from ...trees.distances import word_distances
from .decoding import Layout
from .evidence import Evidence
from .features import Features
from .guide import Guide
from .pair_model import pair_model
from .relatives import Sites, among_relatives, closeness, differences

type Constants = Mapping[str, float]

FIRST_PARTNERS, SECOND_PARTNERS = 5, 12  # for each sequence


@cache
def trained() -> dict[str, Constants]:
    """By kind of sequence and round. tools/train_pairs.py finds the proteins'."""
    constants: dict[str, Constants] = json.loads((files() / "constants.json").read_bytes())
    return constants


class Aligned(NamedTuple):
    columns: list[Integers]
    """Of each sequence's residues."""
    differences: Floats


class Rounds:
    """For two sequences or more. Proteins have LG with gamma rates, whatever `substitution` is."""

    def __init__(
        self, codes: Sequence[Integers], substitution: SubstitutionModel, threads: int
    ) -> None:
        self._alphabet: Alphabet = substitution.alphabet
        self._codes, self._threads = codes, threads
        self.kind = "protein" if self._alphabet == PROTEIN else "other"
        self.substitution = lg().with_gamma(1) if self.kind == "protein" else substitution
        shares = self._alphabet.profiles * (self.substitution.frequencies + 1e-9)
        shares /= shares.sum(axis=1, keepdims=True)
        self.shares = [shares[own] for own in codes]

    def first(self, constants: Constants | None = None) -> Aligned:
        size = len(self._alphabet)
        guide = Guide(word_distances([own.clip(max=size) for own in self._codes], size))
        sites = list(map(Sites.alone, self.shares))
        constants = constants or trained()[f"{self.kind} 1"]
        evidence = self._evidence(constants, sites, guide.partners(FIRST_PARTNERS))
        rough = Layout(evidence.direct, evidence.sizes).merged(guide)
        return self._decoded(evidence, Guide(differences(rough, self._codes)))

    def second(self, before: Aligned) -> Aligned:
        guide, constants = Guide(before.differences), trained()[f"{self.kind} 2"]
        sites = self.sites(before, guide, constants)
        return self._decoded(self._evidence(constants, sites, guide.partners(SECOND_PARTNERS)), guide)

    def sites(self, before: Aligned, guide: Guide, constants: Constants) -> list[Sites]:
        weights = closeness(before.differences, constants["relative"])
        np.fill_diagonal(weights, 1)
        return [
            among_relatives(n, before.columns, self.shares, own * guide.weights)
            for n, own in enumerate(weights)
        ]

    def _evidence(self, constants: Constants, sites: list[Sites], pairs: Integers) -> Evidence:
        profiles = list(map(Features(constants, self.substitution).profile, sites))
        return Evidence(pair_model(constants, len(self._alphabet)), profiles, pairs, self._threads)

    def _decoded(self, evidence: Evidence, guide: Guide) -> Aligned:
        layout = Layout(evidence.consistent(guide.weights), evidence.sizes)
        layout.merged(guide)
        columns = layout.refined(guide)
        return Aligned(columns, differences(columns, self._codes))

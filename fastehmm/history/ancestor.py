"""One ancestor as a sequence: how sure its sites are, and what else it might have been."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Bytes, Floats, Integers
from ..errors import EHMMError, InputError, brief, check_counts
from ..models.alphabets import PROTEIN
from ..models.codons import Codons
from .node_cells import NodeCells
from .spelling import GAP, Spelling

THRESHOLD = 0.2


class UncertainSite(NamedTuple):
    """Places count from 0."""

    site: int
    """In the ungapped sequence."""
    column: int
    included: bool
    """If not, the sequence lacks this residue, which would come before `site`."""
    present: float
    """The probability that the ancestor has a residue here."""
    residue: str
    probability: float
    """Given that there is a residue, as is `second_probability`."""
    second: str
    second_probability: float


class Sureness(NamedTuple):
    """For each of an ancestor's cells."""

    is_held: Booleans
    best: Floats
    """The probability of its residue, if it has one."""
    presence: Floats

    @classmethod
    def of(cls, cells: NodeCells, spelling: Spelling) -> Sureness:
        symbols = _chosen(cells, spelling)
        best = cells.residues[cells.places, symbols].astype(float)
        return cls(cells.letters != GAP, best, cells.presence[cells.places].astype(float))

    @property
    def mean(self) -> float:
        held = self.best[self.is_held]
        return float(held.sum()) / len(held) if len(held) else np.nan

    def doubts(self, threshold: float = THRESHOLD) -> Booleans:
        """Where other residues have more than `threshold`, or the other of residue and gap has."""
        is_unsure = _above(1 - np.minimum(self.best, self.presence), threshold)
        return np.where(self.is_held, is_unsure, _above(self.presence, threshold))


def _above(probabilities: Floats, threshold: float) -> Booleans:
    """To the files' four decimals, so that a result and its directory agree."""
    return probabilities.round(4) > threshold


def _chosen(cells: NodeCells, spelling: Spelling) -> Integers:
    """Each cell's symbol or, for a gap or an ambiguity code, its likeliest."""
    symbols = spelling.indices[cells.letters]
    if (others := np.flatnonzero(symbols == len(spelling.alphabet))).size:
        symbols[others] = cells.residues[cells.places[others]].argmax(axis=1)
    return np.asarray(symbols)


@dataclass(frozen=True, eq=False, repr=False)
class Ancestor:
    """A site is one residue of `sequence`: in coding DNA, a codon."""

    name: str
    leaves: Sequence[str]
    """Its descendants."""
    symbols: Sequence[str]
    _spelling: Spelling
    _cells: NodeCells
    _draw: Callable[[int, int], list[Bytes]]
    """From a count and a seed, the letters of so many samples."""

    @property
    def sequence(self) -> str:
        """Its row of the history, without the gaps."""
        return self._spelling.text(self._cells.letters[self._is_held])

    @property
    def columns(self) -> Integers:
        """Of each site."""
        return self._cells.columns[self._is_held]

    @property
    def probabilities(self) -> Floats:
        """Sites x `symbols`."""
        return self._cells.residues[self._cells.places[self._is_held]].astype(float)

    @property
    def mean_posterior(self) -> float:
        """Of the residues in `sequence`."""
        return Sureness.of(self._cells, self._spelling).mean

    def altall(self, threshold: float = THRESHOLD) -> str:
        """`sequence` with the second residue wherever that has a probability above `threshold`."""
        seconds, chances = self._seconds()
        is_swapped = _above(chances, _checked(threshold))
        letters = np.where(is_swapped, self._letters[seconds], self._cells.letters)
        return self._spelling.text(letters[self._is_held])

    def uncertain_sites(self, threshold: float = THRESHOLD) -> list[UncertainSite]:
        """Where what `sequence` has, a residue or none, is wrong with more than this chance."""
        cells, sureness = self._cells, Sureness.of(self._cells, self._spelling)
        is_held, (seconds, chances) = sureness.is_held, self._seconds()
        letters = np.where(is_held, cells.letters, self._letters[_chosen(cells, self._spelling)])
        fields = (
            *(is_held.cumsum() - is_held, cells.columns, is_held, sureness.presence),
            *(self._spelling.tokens[letters], sureness.best),
            *(self._spelling.tokens[self._letters[seconds]], chances),
        )
        listed = sureness.doubts(_checked(threshold))
        return list(map(UncertainSite, *(own[listed].tolist() for own in fields), strict=True))

    def samples(self, count: int, seed: int = 0) -> list[str]:
        """Ungapped sequences drawn from the posterior, in their indels as in their residues."""
        check_counts(count=count, seed=seed)
        return list(map(self._spelling.text, self._draw(count, seed))) if count else []

    def translated(self) -> Ancestor:
        """Coding DNA as its protein: an amino acid's probability is that of all its codons."""
        if not isinstance(code := self._spelling.alphabet, Codons):
            raise InputError(f"only codons can be translated, and this family is {code.name}")
        cells, translation = self._cells, self._spelling.translation
        meanings = PROTEIN.profiles[PROTEIN.encode(code.amino_acids)]
        residues = (cells.residues[cells.places] @ meanings).astype(np.float32)
        places = np.arange(len(residues), dtype=np.int32)
        tables = cells.presence[cells.places], residues
        return replace(
            self,
            symbols=(spelling := Spelling.of(PROTEIN)).symbols(),
            _spelling=spelling,
            _cells=NodeCells(translation[cells.letters], cells.columns, places, *tables),
            _draw=lambda count, seed: [translation[own] for own in self._draw(count, seed)],
        )

    @property
    def _is_held(self) -> Booleans:
        return np.asarray(self._cells.letters != GAP)

    @property
    def _letters(self) -> Bytes:
        return np.frombuffer(self._spelling.letters_of(self.symbols), np.uint8)

    def _seconds(self) -> tuple[Integers, Floats]:
        """For each cell, the likeliest symbol other than its own, and its probability."""
        others = self._cells.residues[self._cells.places].astype(float).round(4)
        others[np.arange(len(others)), _chosen(self._cells, self._spelling)] = -1
        return others.argmax(axis=1), others.max(axis=1).clip(0)

    def __repr__(self) -> str:
        return (
            f"<Ancestor {self.name!r} of {len(self.leaves):,} leaves, {len(self.columns):,} sites>"
        )


def _checked(threshold: object) -> float:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) < 1:
        raise EHMMError(f"threshold must be a number from 0 to below 1, not {brief(threshold)}")
    return float(threshold)

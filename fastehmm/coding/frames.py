"""Cuts unaligned records into codons. One that is in doubt is read beside a sound relative."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Integers
from ..models.alphabets import PROTEIN
from ..models.codon_matrices import gy94
from ..models.codons import BASES, Codons
from ..models.matrices import lg
from ._shifts import best_reading
from .genes import Gene
from .phases import Phases

# Scores are log odds, in tenths.
_STOP, _OPENING, _EXTENSION, _SHIFT, _RELATED = 70, 45, 6, 130, 120
_NEAR, _FAR = 0.15, 1.0  # the distances that the odds expect, of codons and of proteins
_GUIDES_TRIED = 2


class Reading(NamedTuple):
    gene: Gene
    frame: int
    shifts: Sequence[tuple[int, int]] = ()
    """The start and size of each partial codon within it."""
    score: int = 0

    def padded(self) -> str:
        """The text, with each partial codon filled up with gaps."""
        text, pieces, start = self.gene.text, ["-" * (-self.frame % BASES)], 0
        for at, size in self.shifts:
            pieces += text[start : at + size], "-" * (BASES - size)
            start = at + size
        whole = "".join([*pieces, text[start:]])
        return whole + "-" * (-len(whole) % BASES)


class Guides:
    """The sound records in a sample of the family."""

    def __init__(self, sample: Sequence[Gene]) -> None:
        sound = [gene for gene in sample if gene.is_open]
        self.phases = Phases(sound)
        agreeing = [gene for gene in sound if not self.phases.disagree(gene, gene.frame)]
        self._genes = agreeing or sound

    def reading(self, gene: Gene) -> Reading:
        shown = self.phases.shown_frame(gene)
        # However it differs from its relatives, a whole open reading frame makes a protein.
        if gene.is_whole and not (shown and not len(gene.stops[shown])):
            return Reading(gene, 0)
        strands = [gene] if shown is not None or gene.is_whole else [gene, gene.turned]
        readings = max(map(self._readings, strands), key=lambda each: _best(each).score)
        best = _best(readings)
        if best.score < _RELATED:
            return Reading(gene, gene.frame if shown is None else shown)
        # A shift that only one guide sees may be that guide's own.
        plain = [each for each in readings if not each.shifts and each.score >= _RELATED]
        return next((each for each in plain if not len(each.gene.stops[each.frame])), best)

    def _readings(self, gene: Gene) -> list[Reading]:
        def nearness(k: int) -> tuple[bool, int]:
            shared = np.intersect1d(words, self._distinct[k], assume_unique=True)
            return self._genes[k].is_whole, len(shared) + len(self._genes[k]) // 100

        words = np.unique(gene.words)
        others = [k for k, guide in enumerate(self._genes) if guide.text != gene.text]
        nearest = sorted(others, key=nearness, reverse=True)[:_GUIDES_TRIED]
        return [_beside(gene, self._genes[k]) for k in nearest] or [Reading(gene, gene.frame)]

    @cached_property
    def _distinct(self) -> list[Integers]:
        return [np.unique(gene.words) for gene in self._genes]


def _best(readings: Sequence[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.score)


def _beside(gene: Gene, guide: Gene) -> Reading:
    size, places = len(gene.code), np.arange(len(gene) + 1)
    # What is left unaligned pays for one stop at the most, as it may be no part of the gene.
    firsts, lasts = np.array(
        [(stops.min(initial=len(gene)), stops.max(initial=-1)) for stops in gene.stops]
    )[places % BASES].T
    before, after = (np.int32(-_STOP) * has for has in (firsts < places, lasts >= places))
    score, end, shifts = best_reading(
        np.where(guide.codons < 0, size, guide.codons.clip(max=size))[guide.frame :: BASES].copy(),
        np.where(gene.codons < 0, size + 1, gene.codons.clip(max=size)),
        _odds(gene.code),
        before,
        after,
        _OPENING,
        _EXTENSION,
        _SHIFT,
    )
    return Reading(gene, (shifts[0][0] if shifts else end) % BASES, shifts, score)


@lru_cache(4)
def _odds(code: Codons) -> NDArray[np.int32]:
    """A guide's codon x a record's. After the sense codons come any unknown one, and a stop."""
    genes, proteins = gy94(genetic_code=code.genetic_code), lg()
    near = genes.transition_probabilities(_NEAR)[0] / genes.frequencies
    far = proteins.transition_probabilities(_FAR)[0] / proteins.frequencies
    meanings = PROTEIN.encode(code.amino_acids)
    odds = np.pad(10 * np.log((near + far[np.ix_(meanings, meanings)]) / 2), ((0, 1), (0, 2)))
    odds[:, -1] = -_STOP
    return np.asarray(odds.round().astype(np.int32))

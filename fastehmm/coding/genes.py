"""One record's bases, read in each frame."""

from functools import cached_property

import numpy as np

from ..ehmm.arrays import Integers
from ..models.alphabets import DNA, other_strand
from ..models.codons import BASES, Codons

WORD = 4 * BASES
FRAMES = range(BASES)
"""How many bases come before the first whole codon."""


class Gene:
    def __init__(self, text: str, code: Codons) -> None:
        self.text, self.code, self.bases = text, code, DNA.encode(text)
        self.codons: Integers = code.from_each_base(self.bases)

    def __len__(self) -> int:
        return len(self.text)

    @cached_property
    def turned(self) -> Gene:
        return Gene(other_strand(self.text), self.code)

    @cached_property
    def stops(self) -> list[Integers]:
        """By frame, the places of those that a sense codon follows."""
        found: list[Integers] = []
        for frame in FRAMES:
            is_stop = self.codons[frame::BASES] < 0
            last = np.flatnonzero(~is_stop).max(initial=0)
            found.append(frame + BASES * np.flatnonzero(is_stop[:last]))
        return found

    @cached_property
    def frame(self) -> int:
        """The first of those with the fewest stops."""
        return min(FRAMES, key=lambda frame: len(self.stops[frame]))

    @property
    def is_open(self) -> bool:
        return not len(self.stops[self.frame])

    @property
    def is_whole(self) -> bool:
        """Whole codons from its first base to its last, with no stop among them."""
        return not len(self) % BASES and not len(self.stops[0])

    @cached_property
    def words(self) -> Integers:
        """A number for the bases from each place on, or -1 if one is ambiguous."""
        count = max(len(self) - WORD + 1, 0)
        words, is_plain = np.zeros(count, np.int32), np.ones(count, bool)
        for place in range(WORD):
            bases = self.bases[place : place + count]
            words, is_plain = len(DNA) * words + bases, is_plain & (bases < len(DNA))
        return np.where(is_plain, words, -1)

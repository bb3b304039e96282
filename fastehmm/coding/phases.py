"""The frames in which a family's open records read the words that they share."""

from collections.abc import Sequence

import numpy as np

from ..ehmm.arrays import Integers
from ..models.codons import BASES
from .genes import FRAMES, Gene

_FEWEST_WORDS = 8  # that show a frame
_FEWEST_STRAYS = 25  # words, that show a stretch to be out of frame


class Phases:
    """How often each word starts at each position of a codon."""

    def __init__(self, genes: Sequence[Gene]) -> None:
        none = np.empty(0, np.intp)
        words = np.concatenate([none, *(gene.words for gene in genes)])
        places = np.concatenate([none, *(np.arange(len(g.words)) - g.frame for g in genes)])
        distinct, which = np.unique(words, return_inverse=True)
        votes = np.bincount(which * BASES + places % BASES, minlength=BASES * len(distinct))
        self._words, self._votes = distinct[distinct >= 0], votes.reshape(-1, BASES)[distinct >= 0]

    def _votes_on(self, gene: Gene) -> Integers:
        """Words x frames: how often the sample has each in the phase that the frame gives it."""
        if not len(self._words):
            return self._votes
        found = self._words.searchsorted(gene.words).clip(max=len(self._words) - 1)
        places = np.flatnonzero(self._words[found] == gene.words)
        return np.asarray(self._votes[found[places, None], (places[:, None] - FRAMES) % BASES])

    def shown_frame(self, gene: Gene) -> int | None:
        """That in which they read most of its words, if there are enough."""
        votes = self._votes_on(gene).sum(axis=0)
        return int(votes.argmax()) if votes.max() > max(_FEWEST_WORDS, votes.sum() / 2) else None

    def disagree(self, gene: Gene, frame: int) -> bool:
        """Whether most of them read a stretch of it in another frame."""
        votes = self._votes_on(gene)
        is_stray = votes.max(axis=1) >= 2 * votes[:, frame].clip(1)
        return bool(np.count_nonzero(is_stray) >= _FEWEST_STRAYS)

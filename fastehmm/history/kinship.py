"""Names the rows that are plainly not aligned, and those that seem unrelated to the rest."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers
from ..errors import listed
from ..models.alphabets import PROTEIN
from ..models.matrices import lg
from .observed import Observed

_FEWEST_RESIDUES = 50  # a shorter row may be related, and not show it
_CLOSE = 0.5  # the identity, above that of chance, which needs no more looking into
_FEWEST_WORDS = 8
_PROTEIN_DISTANCE, _UNCHANGED = 1.5, 0.5  # what the odds expect; the latter, of other alphabets
_GAP_OPEN, _GAP_EXTEND = 4.0, 0.3
_MARGIN = 3.0


def kinship_notes(observed: Observed, aligned: bool = False) -> list[str]:
    """`aligned` says that the rows are known to come from an aligner."""
    if len(observed.tree.leaves) < 2:
        return []
    rows, shifted, unrelated = _Rows(observed), [], []
    for n, neighbours in rows.suspects():
        # Repeats can mislead an aligner, so a row that has been given gaps needs more evidence.
        enough = all if rows.has_inner_gaps(n) else any
        if not aligned and enough(rows.are_shifted(n, other) for other in neighbours):
            shifted.append(n)
        elif not (any(rows.are_related(n, other) for other in neighbours) or rows.fits_profile(n)):
            unrelated.append(n)
    findings = (
        (shifted, "not aligned, as most words that a neighbour shares lie in other columns"),
        (unrelated, "no more like the other rows than chance allows"),
    )
    remedies = "align the sequences first", "look for unrelated or misaligned records"
    return [
        f"{_subject(observed, nodes)} {finding}: {remedy}"
        for (nodes, finding), remedy in zip(findings, remedies, strict=True)
        if nodes
    ]


def _subject(observed: Observed, nodes: list[int]) -> str:
    names = listed([observed.tree.names[n] for n in nodes])
    return f"{names} {'is' if len(nodes) == 1 else 'are'}"


class _Rows:
    """An ambiguous residue has the code `size`, and odds of 1."""

    def __init__(self, observed: Observed) -> None:
        self._observed, self._size = observed, len(observed.alphabet)
        self._chance = 1 / self._size

    def _residues(self, n: int) -> tuple[Integers, Integers]:
        columns, letters = self._observed.known.row(n)
        return columns, self._observed.spelling.indices[letters]

    def suspects(self) -> Iterator[tuple[int, list[int]]]:
        """The leaves that are close to neither neighbour in the tree's order."""
        leaves, known = self._observed.tree.leaves, self._observed.known
        sizes = known.sizes.tolist()
        for k, n in enumerate(leaves):
            neighbours = [*leaves[k - 1 : k], *leaves[k + 1 : k + 2]]
            enough = sizes[n] * (self._chance + _CLOSE * (1 - self._chance))
            same = (known.identities(n, other) for other in neighbours)
            if all(count < enough for count in same) and self._plain(n) >= _FEWEST_RESIDUES:
                yield n, neighbours

    def _plain(self, n: int) -> int:
        return int(np.count_nonzero(self._residues(n)[1] < self._size))

    def has_inner_gaps(self, n: int) -> bool:
        columns = self._residues(n)[0]
        return bool(columns[-1] - columns[0] >= len(columns))

    def are_shifted(self, n: int, other: int) -> bool:
        """By the words that each has once, and that are too long to be shared by chance."""
        pair = self._residues(n), self._residues(other)
        pairs = len(pair[0][0]) * len(pair[1][0])
        length = min(math.ceil(math.log(3 * pairs + 2, max(self._size * 0.7, 2))), 24)
        if min(len(columns) for columns, _ in pair) < length:
            return False
        (first, here), (second, there) = (self._words(*each, length) for each in pair)
        _, i, j = np.intersect1d(first, second, assume_unique=True, return_indices=True)
        core = self._observed.core  # flanks are often left unaligned on purpose
        counted = (core.start <= here[i]) & (here[i] < core.stop)
        apart = int(np.count_nonzero((here[i] != there[j]) & counted))
        return apart >= max(_FEWEST_WORDS + length, int(counted.sum()) - apart)

    def _words(self, columns: Integers, codes: Integers, length: int) -> tuple[Integers, Integers]:
        windows = np.lib.stride_tricks.sliding_window_view(codes, length)
        words = windows @ (self._size + 1) ** np.arange(length)
        words, places, counts = np.unique(words, return_index=True, return_counts=True)
        return words[counts == 1], columns[places[counts == 1]]

    @cached_property
    def _counts(self) -> Floats:
        """Columns x codes."""
        counts = np.zeros((self._observed.width, self._size + 1))
        for n in self._observed.tree.leaves:
            counts[self._residues(n)] += 1
        return counts

    @cached_property
    def _odds(self) -> Floats:
        """Of two codes in one column, if related."""
        if self._observed.alphabet == PROTEIN:
            model = lg()
            odds = model.transition_probabilities(_PROTEIN_DISTANCE)[0] / model.frequencies
        else:
            counts = self._counts[:, :-1].sum(axis=0) + 1
            odds = np.diag(_UNCHANGED * counts.sum() / counts) + 1 - _UNCHANGED
        return np.pad(odds, (0, 1), constant_values=1)

    def are_related(self, n: int, other: int) -> bool:
        (columns, codes), (held, its_codes) = self._residues(n), self._residues(other)
        partner = np.full(self._observed.width, -1)
        partner[held] = its_codes
        return _beats_chance(columns, self._odds[partner[columns], codes], partner >= 0)

    def fits_profile(self, n: int) -> bool:
        """That of all the other leaves, in the columns that are fuller than a third of the most."""
        columns, codes = self._residues(n)
        others, occupancy = self._counts[columns], self._counts.sum(axis=1)
        others[np.arange(len(codes)), codes] -= 1
        occupancy[columns] -= 1
        odds = (others * self._odds[codes]).sum(axis=1) / occupancy[columns].clip(1)
        return _beats_chance(columns, odds, 3 * occupancy > occupancy.max())


def _beats_chance(columns: Integers, odds: Floats, is_held: Booleans) -> bool:
    """Whether a row's log odds beside a partner, less its gaps, are beyond what an aligner would
    find by chance: over their whole overlap, or in its best stretch.
    """
    kinds = is_held.astype(np.uint8)
    kinds[columns] += 2
    scores = np.full(len(kinds), -_GAP_EXTEND)
    scores[columns[is_held[columns]]] = np.log(odds[is_held[columns]])
    scores, kinds = scores[kinds > 0], kinds[kinds > 0]
    scores[1:] -= _GAP_OPEN * ((kinds[1:] != kinds[:-1]) & (kinds[1:] < 3))
    matches = np.flatnonzero(kinds == 3)
    if not len(matches):
        return False
    totals = np.cumsum([0, *scores[matches[0] : matches[-1] + 1]])
    best = (totals - np.minimum.accumulate(totals)).max()
    chance = math.log(len(columns) * np.count_nonzero(is_held))
    return bool(totals[-1] > chance / 2 + _MARGIN or best > chance)

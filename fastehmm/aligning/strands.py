"""Finds the nucleotide records that are on the other strand from most, and turns them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress, product

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers
from ..inference.pairs import PairBatch
from ..models.alphabets import DNA, other_strand
from ..models.flanks import Flanked
from ..models.geometric import H20
from ..models.matrices import hky

_PROFILES = np.vstack([np.eye(4), np.ones(4)])  # any ambiguous letter is code 4
_MOST_GUIDES, _MOST_WORDS = 48, 2000  # records that all are compared with; words of one pattern
_LONGEST_READ = 6000  # residues from the middle of a record, which are looked up in the guides
_SURE = 5.0  # standard deviations, in words
_SURE_ODDS = 6.0  # in log odds, summed over alignments
_ENVOYS, _LONGEST_ENVOY, _FAR = 3, 1000, 0.6  # records of a group; their residues; their distance
# The places of a word's letters. The second and third suit codons.
_PATTERNS = [
    np.flatnonzero(np.tile(np.array(mask), 16)) for mask in ([1], [1, 1, 0], [1, 0, 1, 1, 0, 0, 1])
]


def on_one_strand(sequences: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The sequences, and the names of those that were reverse-complemented."""
    names = sorted(sequences, key=lambda name: (-len(sequences[name]), sequences[name].upper()))
    codes = [DNA.encode(sequences[name], name).clip(max=4) for name in names]
    guides = np.unique(np.linspace(0, len(names) - 1, _MOST_GUIDES).round().astype(int))
    groups, is_opposed = _linked(_agreements(codes, guides), guides)
    groups, is_opposed = _joined(codes, groups, is_opposed)
    # Most of a group is taken to be the right way round, and on a tie its first record.
    place = {name: k for k, name in enumerate(sequences)}
    votes = np.where(is_opposed, 1, -1) * (1 - 1e-9 * np.array([place[name] for name in names]))
    is_turned = is_opposed != (np.bincount(groups, votes) > 0)[groups]
    turned = set(compress(names, is_turned))
    found = {
        name: other_strand(text) if name in turned else text for name, text in sequences.items()
    }
    return found, [name for name in sequences if name in turned]


def _agreements(codes: Sequence[Integers], guides: Integers) -> Floats:
    """Records x guides: by how much they share more words as they are than with one turned."""
    usual = max(float(np.median(list(map(len, codes)))), 1)
    size, step = min(math.ceil(math.log(6 * usual, 4)), 10), math.ceil(usual / _MOST_WORDS)
    shared = np.zeros((2, len(codes), len(guides)))
    for pattern in _PATTERNS:
        holders = np.zeros((4**size // step + 1, len(guides)), bool)
        for g, n in enumerate(guides):
            holders[_words(codes[n], pattern[:size], step), g] = True
        for n, whole in enumerate(codes):
            own = whole[max(len(whole) - _LONGEST_READ, 0) // 2 :][:_LONGEST_READ]
            for way, read in enumerate((own, _turned(own))):
                shared[way, n] += holders[_words(read, pattern[:size], step)].sum(axis=0)
    return np.asarray((shared[0] - shared[1]) / np.sqrt(1.5 * shared.sum(axis=0) + 4))


def _words(codes: Integers, places: Integers, step: int) -> Integers:
    """One in `step` of those without an ambiguous letter, each once."""
    count = max(len(codes) - int(places[-1]), 0)
    words, is_plain = np.zeros(count, np.intp), np.ones(count, bool)
    for place in places:
        letters = codes[place : place + count]
        words, is_plain = 4 * words + letters, is_plain & (letters < 4)
    return np.unique(words[is_plain & (words % step == 0)] // step)


def _linked(agreements: Floats, guides: Integers) -> tuple[Integers, Booleans]:
    """Each record's group, and whether it opposes the group's first.

    The guides link up, the strongest links first. Every other record follows its strongest guide.
    """
    size = len(agreements)
    groups, is_opposed = np.arange(size), np.zeros(size, bool)
    links, sources, is_open = np.zeros(size), np.zeros(size, np.intp), np.ones(size, bool)

    def follow(records: Integers) -> None:
        linked = records[abs(links[records]) >= _SURE]
        groups[linked] = groups[sources[linked]]
        is_opposed[linked] = is_opposed[sources[linked]] != (links[linked] < 0)

    for _ in guides:
        strengths = np.where(abs(links[guides]) < _SURE, 0, abs(links[guides]))
        g = int(np.where(is_open[guides], strengths, -1).argmax())
        follow(guides[g : g + 1])
        is_open[guides[g]], is_stronger = False, abs(agreements[:, g]) > abs(links)
        links[is_stronger], sources[is_stronger] = agreements[is_stronger, g], guides[g]
    follow(np.flatnonzero(is_open))
    return groups, is_opposed


def _joined(
    codes: Sequence[Integers], groups: Integers, is_opposed: Booleans
) -> tuple[Integers, Booleans]:
    """Words link only close records. Each group joins the largest, if alignments say which way."""
    largest, *others = (group for group, _ in Counter(groups.tolist()).most_common())
    if not others:
        return groups, is_opposed

    def envoys(group: int, is_turned: bool = False) -> list[Floats]:
        members: list[int] = np.flatnonzero(groups == group).tolist()
        reads = (
            _turned(codes[n][:_LONGEST_ENVOY])
            if is_opposed[n] != is_turned
            else codes[n][:_LONGEST_ENVOY]
            for n in members[:: math.ceil(len(members) / _ENVOYS)]
        )
        return [_PROFILES[read] for read in reads]

    theirs = envoys(largest)
    asked = [list(product(theirs, envoys(group, way))) for group in others for way in (False, True)]
    indel = Flanked(H20.preset(dna=True, mean_length=300))
    batch = PairBatch([read for pairs in asked for pair in pairs for read in pair], indel, hky(), 1)
    totals = batch.log_likelihoods(np.full(batch.size, _FAR))
    ways = np.split(totals, np.cumsum(list(map(len, asked)))[:-1])
    for group, same, opposite in zip(others, ways[::2], ways[1::2], strict=True):
        if abs(odds := (same - opposite).sum() / math.sqrt(len(same))) > _SURE_ODDS:
            is_opposed = is_opposed != ((odds < 0) & (groups == group))
            groups = np.where(groups == group, largest, groups)
    return groups, is_opposed


def _turned(codes: Integers) -> Integers:
    return np.where(codes < 4, 3 - codes, codes)[::-1]

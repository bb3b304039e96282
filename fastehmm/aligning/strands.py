"""Finds the nucleotide records that are on the other strand from most, and turns them."""

import math
from collections.abc import Mapping

import numpy as np

from ..ehmm.arrays import Integers
from ..errors import InputError, brief
from ..models.alphabets import DNA

_COMPLEMENTS = "ACGTURYKMBVDH", "TGCAAYRMKVBHD"
_FEWEST_WORDS, _CLEARLY_MORE = 8, 1.5
_FEWEST_BASES, _SHARE_OF_BASES = 25, 0.95  # in a record that is no protein
_MOST_RESIDUES = 100_000  # of the records that the others are compared with
# The places of a word's letters. Gaps between them suit codons, and make overlapping words differ.
_PLACES = np.flatnonzero(np.arange(48) % 3 < 2)


def on_one_strand(sequences: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The sequences, and the names of those that were reverse-complemented."""
    names = sorted(sequences, key=lambda name: (-len(sequences[name]), sequences[name].upper()))
    known = min(sum(map(len, sequences.values())), _MOST_RESIDUES + len(sequences[names[0]]))
    size = min(math.ceil(math.log(20 * known + 1, 4)), 12)
    is_seen, residues, turned = np.zeros(4**size, bool), 0, set()
    for name in names:
        codes = DNA.encode(sequences[name], name)
        words = _words(codes, size), _words(np.where(codes < 4, 3 - codes, codes)[::-1], size)
        forward, backward = (np.count_nonzero(is_seen[each]) for each in words)
        chance = is_seen.mean() * len(words[0]) if backward > forward else 0.0
        noise = _FEWEST_WORDS + 6 * math.sqrt(max(forward, chance))
        if backward > max(_CLEARLY_MORE * forward, max(forward, chance) + noise):
            turned.add(name)
        if residues < _MOST_RESIDUES:
            is_seen[words[name in turned]], residues = True, residues + len(codes)
    if 2 * len(turned) > len(names) or (
        2 * len(turned) == len(names) and next(iter(sequences)) in turned
    ):
        turned = set(names) - turned
    found = {name: _turned(text) if name in turned else text for name, text in sequences.items()}
    return found, [name for name in sequences if name in turned]


def _words(codes: Integers, size: int) -> Integers:
    """Those without an ambiguous letter, each once."""
    count = max(len(codes) - int(_PLACES[size - 1]), 0)
    words, is_plain = np.zeros(count, np.intp), np.ones(count, bool)
    for place in _PLACES[:size]:
        letters = codes[place : place + count]
        words, is_plain = 4 * words + letters, is_plain & (letters < 4)
    return np.unique(words[is_plain])


def _turned(text: str) -> str:
    letters, partners = _COMPLEMENTS
    partners = partners.replace("T", "U") if "U" in text.upper() else partners
    return text.translate(str.maketrans(letters + letters.lower(), partners + partners.lower()))[
        ::-1
    ]


def refuse_nucleotides(proteins: Mapping[str, str], source: str) -> None:
    for name, text in proteins.items():
        letters = text.upper()
        bases = sum(map(letters.count, "ACGTUN"))
        if bases >= max(_FEWEST_BASES, _SHARE_OF_BASES * len(text)) and all(
            b in letters for b in "ACG"
        ):
            raise InputError(
                f"{source}: {brief(name)} is DNA or RNA, and the other records are proteins. "
                "Translate it or remove it; if it is a protein, give --alphabet protein"
            )

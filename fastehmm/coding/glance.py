"""A first look at DNA, which spares most that is not coding the imports of a closer one."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..ehmm import Tree
from ..models.alphabets import other_strand
from ..models.codons import BASES

SAMPLE = 48  # records, which decide for the family
FEWEST_CODONS = 30
_ONLY_BASES = str.maketrans("", "", "-*")
# Each code that is tried unasked has one of these stops. A sense codon must follow it.
_STOPS = [
    re.compile(f"(?:...)*?{stop}(?![TU][AGR]{{2}})...", re.IGNORECASE)
    for stop in ("[TU]A[AG]", "[TU]GA")
]


def sample_of(tree: Tree, rows: Mapping[int, str]) -> list[str]:
    """Without gaps. It must not depend on the records' order."""
    leaves = sorted((n for n in rows if not tree.children[n]), key=lambda n: str(tree.names[n]))
    places = np.unique(np.linspace(0, len(leaves) - 1, SAMPLE).round().astype(int)).tolist()
    return list(filter(None, (rows[leaves[k]].translate(_ONLY_BASES) for k in places)))


def may_be_coding(sample: Sequence[str], may_turn: bool) -> bool:
    if max(map(len, sample), default=0) < BASES * FEWEST_CODONS:
        return False
    strands = [sample, *[list(map(other_strand, sample))] * may_turn]
    return any(2 * sum(map(_may_be_open, texts)) >= len(sample) for texts in strands)


def _may_be_open(text: str) -> bool:
    return not all(stop.match(text, frame) for stop in _STOPS for frame in range(BASES))

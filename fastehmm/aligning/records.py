"""From the records that `align` is given to the residues that it aligns."""

from collections.abc import Mapping

import numpy as np

from ..ehmm import Tree
from ..history.observed import Observed
from ..history.rows import MISSING
from ..models.alphabets import DNA, Alphabet
from .leaves import Columns, Leaves
from .strands import on_one_strand


def leaves_of(
    tree: Tree, alphabet: Alphabet, rows: Mapping[int, str], aligned: bool
) -> tuple[Leaves, Columns | None, list[str]]:
    """With their columns if they are `aligned`, and the names of those that were turned."""
    names = {n: str(tree.names[n]) for n in rows}
    if not aligned:
        texts = {names[n]: text for n, text in rows.items()}
        texts, turned = on_one_strand(texts) if alphabet == DNA else (texts, [])
        return Leaves.of(tree, alphabet, {n: texts[names[n]] for n in rows}), None, turned
    observed = Observed.from_rows(tree, alphabet, rows)
    cells = observed.known
    residues = {n: [part[cells.row(n)[1] != MISSING] for part in cells.row(n)] for n in rows}
    leaves = Leaves(tree, observed.spelling, {n: own[1] for n, own in residues.items()}).checked()
    used = np.unique(np.concatenate([own[0] for own in residues.values()]))
    return leaves, {names[n]: used.searchsorted(own[0]) for n, own in residues.items()}, []

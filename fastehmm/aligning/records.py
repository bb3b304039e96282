"""From the records that `align` is given to the residues that it aligns."""

import numpy as np

from ..ehmm import Tree
from ..history.lettering import TokenRows
from ..history.observed import Observed
from ..history.rows import MISSING
from ..models.alphabets import Alphabet
from .leaves import Columns, Leaves


def leaves_of(
    tree: Tree, alphabet: Alphabet, rows: TokenRows, aligned: bool
) -> tuple[Leaves, Columns | None]:
    """With their columns, if they are `aligned`."""
    if not aligned:
        return Leaves.of(tree, alphabet, rows), None
    observed = Observed.from_rows(tree, alphabet, rows)
    cells = observed.known
    residues = {n: [part[cells.row(n)[1] != MISSING] for part in cells.row(n)] for n in rows}
    leaves = Leaves(tree, observed.spelling, {n: own[1] for n, own in residues.items()}).checked()
    used = np.unique(np.concatenate([own[0] for own in residues.values()]))
    return leaves, {leaves.key(n): used.searchsorted(own[0]) for n, own in residues.items()}

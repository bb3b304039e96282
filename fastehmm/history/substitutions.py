"""The substitutions on a history's branches, with their joint posteriors."""

from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ._cells import Cells
from ._differences import differences
from .node_cells import cells_by_node
from .observed import Observed
from .residues import Residues
from .results import Reconstruction
from .spelling import MISSING

_LEAST_SHARE = 1e-8  # of a class in a column; the posteriors are in single precision


class Substitution(NamedTuple):
    """A column in which `node` and its parent have different residues. Places count from 0."""

    node: str
    parent: str
    column: int
    parent_site: int
    """In the parent's ungapped sequence."""
    site: int
    parent_residue: str
    residue: str
    probability: float
    """That the two have exactly these residues."""
    changed: float
    """That they have any two that differ."""


class Changes(NamedTuple):
    """`Substitution`s as arrays, by node and column. Residues are indices of symbols."""

    nodes: Integers
    columns: Integers
    parent_sites: Integers
    sites: Integers
    parent_residues: Integers
    residues: Integers
    probabilities: Floats
    changed: Floats


def substitutions_of(result: Reconstruction) -> list[Substitution]:
    names, parents, symbols = result.history.names, result.history.tree.parents, result.symbols
    return [
        Substitution(names[n], names[parents[n]], column, above, own, symbols[a], symbols[b], *rest)
        for n, column, above, own, a, b, *rest in zip(
            *(field.tolist() for field in changes_of(result)), strict=True
        )
    ]


def changes_of(result: Reconstruction) -> Changes:
    cells, indices = result.history.cells, result.history.spelling.indices
    starts, places, presence, table = result.posteriors
    next(cells_by_node(result))  # which checks those
    parents = np.array(result.history.tree.parents, np.intp)
    symbols = np.where(indices < len(result.symbols), indices, -1)
    nodes, above, own, parent_sites, sites = differences(cells, parents, symbols)
    a, b = symbols[cells.letters[above]], symbols[cells.letters[own]]
    to_places, is_inner = starts - cells.starts, starts[nodes + 1] > starts[nodes]
    upper = places[above + to_places[parents[nodes]]]
    lower = b.copy()  # a leaf's residue is certain, as in the table's first rows
    lower[is_inner] = places[(own + to_places[nodes])[is_inner]]
    first, second = table[upper, a].astype(float), table[lower, b].astype(float)
    # Where either end is certain, the two are independent.
    exact, same = (
        first * second,
        np.where(first < 1, table[upper, b], table[lower, a]).astype(float),
    )
    if (both := np.flatnonzero((first < 1) & (second < 1))).size:
        pairs = np.column_stack([a[both], b[both]])
        exact[both], same[both] = _joint(result, nodes[both], cells.columns[own[both]], pairs).T
    # A column's residues are connected, so one end's having a residue implies the other's.
    matched = np.minimum(presence[upper], presence[lower])
    changed = np.maximum(1 - same, exact)
    columns = cells.columns[own]
    return Changes(nodes, columns, parent_sites, sites, a, b, matched * exact, matched * changed)


def _joint(result: Reconstruction, nodes: Integers, columns: Integers, pairs: Integers) -> Floats:
    """As `Pruner.pairs`, over these columns alone."""
    history, indices = result.history, result.history.spelling.indices
    cells, size = history.cells, len(result.symbols)
    # An ancestor keeps a letter that was given, or that is certain and so as good as given.
    unknown = Cells(cells.starts, cells.columns, cells.letters.copy(), cells.width)
    for n, own in enumerate(cells_by_node(result)):
        if own is not None:
            symbols = indices[own.letters]
            is_open = (symbols < size) & (own.residues[own.places, symbols % size] < 1)
            unknown.row(n)[1][is_open] = MISSING
    is_asked = np.zeros(cells.width, bool)
    is_asked[columns] = True
    unknown = unknown.in_columns(is_asked)
    nothing = unknown.in_columns(np.zeros(unknown.width, bool))
    tree = Observed(history.tree, history.spelling, nothing, np.zeros(len(history), bool))
    model = result.model.substitution_model(result.alphabet)
    residues = Residues(tree, model, present=unknown, least_share=_LEAST_SHARE)
    return residues.pairs(unknown.find(nodes, is_asked.cumsum()[columns] - 1), pairs)

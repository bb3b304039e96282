"""Ancestors and substitutions, from a result or from its directory."""

import os
from functools import partial

import numpy as np

from ..ehmm.arrays import Bytes
from ..errors import InputError, brief, listed
from ..history.ancestor import Ancestor
from ..history.node_cells import NodeCells, cells_by_node
from ..history.results import Reconstruction, Simulation
from ..history.rows import Rows
from ..history.substitutions import Substitution, substitutions_of
from ..io.saved import Saved
from ..io.text import FilePath
from ..system.blas import one_blas_thread
from ..trees.clades import Names, checked_names, common_ancestor, hint, leaves_named

type Source = Reconstruction | Simulation | FilePath


def ancestor(source: Source, name: str | None = None, *, mrca: Names | None = None) -> Ancestor:
    """The ancestor with this name, or the last that these leaves have in common.

    >>> from fastehmm import reconstruct
    >>> result = reconstruct({"a": "AC-T", "b": "AC-T", "c": "ACGT"}, "((a:.1,b:.1):.2,c:.1);")
    >>> ancestor(result, mrca=["a", "b"]).sequence
    'ACT'
    """
    found = _opened(source)
    history = found.history
    n, tree = _node(history, name, mrca), history.tree
    leaves = tuple(history.names[k] for k in tree.leaves if n < k < tree.subtree_ends[n])
    made = partial(Ancestor, history.names[n], leaves)
    if isinstance(found, Simulation):
        columns, letters = history.cells.row(n)
        symbols = history.spelling.symbols(found.model.is_rna)
        places, identity = history.spelling.indices[letters], np.eye(len(symbols), dtype=np.float32)
        known = NodeCells(letters, columns, places.astype(np.int32), identity.sum(0), identity)
        return made(symbols, history.spelling, known, lambda count, _: [letters] * count)
    cells = found.cells_of(n) if isinstance(found, Saved) else next(cells_by_node(found, n))
    assert cells is not None
    return made(found.symbols, history.spelling, cells, partial(_drawn, found, n))


@one_blas_thread()
def substitutions(source: Reconstruction | FilePath) -> list[Substitution]:
    """Wherever a node's residue in the history is not its parent's, by node and column."""
    return substitutions_of(_reconstruction(_opened(source)))


def _opened(source: object) -> Reconstruction | Simulation | Saved:
    if isinstance(source, str | os.PathLike):
        return saved.result() if (saved := Saved(source)).is_simulation else saved
    if not isinstance(source, Reconstruction | Simulation):
        raise InputError(f"give a Reconstruction or its directory, not {type(source).__name__}")
    return source


def _reconstruction(found: Reconstruction | Simulation | Saved) -> Reconstruction:
    result = found.result() if isinstance(found, Saved) else found
    if not isinstance(result, Reconstruction):
        raise InputError("a simulation has no posteriors: reconstruct its alignment")
    return result


@one_blas_thread()
def _drawn(found: Reconstruction | Saved, n: int, count: int, seed: int) -> list[Bytes]:
    from ..history.redrawing import drawn_letters

    return drawn_letters(_reconstruction(found), n, count, seed)


def _node(history: Rows, name: object, mrca: Names | None) -> int:
    tree, leaves = history.tree, checked_names(mrca, "mrca")
    if (name is None) != bool(leaves):
        raise InputError("give either an ancestor's name or --mrca with some leaves")
    if leaves:
        n = common_ancestor(tree, leaves_named(tree, leaves, "--mrca"))
    elif isinstance(name, str) and name in history:
        n = history.nodes[name]
    else:
        inner = [own for own, below in zip(history, tree.children, strict=True) if below]
        remedy = hint(str(name), inner) or f"; give --mrca, or one of {listed(inner)}" * bool(inner)
        raise InputError(f"no ancestor is named {brief(name)}{remedy}")
    if not tree.children[n]:
        raise InputError(
            f"{brief(history.names[n])} is a leaf: name an ancestor, or give --mrca two leaves"
        )
    return n

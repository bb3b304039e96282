"""A reconstruction's posteriors, node by node, as the kernels that write them take them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Integers
from ..errors import InputError
from .results import Reconstruction


class NodeCells(NamedTuple):
    letters: Bytes
    columns: Integers
    places: NDArray[np.int32]
    presence: NDArray[np.float32]
    residues: NDArray[np.float32]


def cells_by_node(result: Reconstruction, first: int = 0) -> Iterator[NodeCells | None]:
    """Each node's from the `first` on, checked so that a kernel may trust them. A leaf has none."""
    starts, places, presence, residues = result.posteriors
    cells, is_inner = result.history.cells, list(map(bool, result.history.tree.children))
    if (
        not np.array_equal(starts, np.append(0, np.cumsum(cells.sizes * is_inner)))
        or places.shape != (starts[-1],)
        or residues.shape != (*presence.shape, len(result.symbols))
        or (len(places) and not 0 <= places.min() <= places.max() < len(presence))
    ):
        raise InputError("the posteriors do not have the shape of the history")
    places, bounds = np.ascontiguousarray(places, np.int32), starts.tolist()
    tables = np.ascontiguousarray(presence, np.float32), np.ascontiguousarray(residues, np.float32)
    for n in range(first, cells.nodes):
        if is_inner[n]:
            columns, letters = cells.row(n)
            yield NodeCells(letters, columns, places[bounds[n] : bounds[n + 1]], *tables)
        else:
            yield None

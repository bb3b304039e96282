"""A reconstruction's posteriors, node by node, as the kernels that write them take them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes
from ..errors import InputError
from .results import Reconstruction


class NodeCells(NamedTuple):
    letters: Bytes
    columns: NDArray[np.int32]
    presence: NDArray[np.float32]
    residues: NDArray[np.float32]


def cells_by_node(result: Reconstruction) -> Iterator[NodeCells]:
    """Every node's row and entries, checked so that a kernel may trust them."""
    starts, columns, presence, residues = result.cells
    letters = result.history.letters
    if (
        starts.shape != (len(letters) + 1,)
        or starts[0] != 0
        or (starts[1:] < starts[:-1]).any()
        or not columns.shape == presence.shape == (starts[-1],)
        or residues.shape != (len(columns), len(result.symbols))
    ):
        raise InputError("the posteriors do not have the shape of the history")
    bounds = starts.tolist()
    for name, row, start, stop in zip(result.history, letters, bounds, bounds[1:], strict=False):
        own = np.ascontiguousarray(columns[start:stop], np.int32)
        if start < stop and (own[0] < 0 or own[-1] >= len(row) or (own[1:] <= own[:-1]).any()):
            raise InputError(f"the posteriors of {name!r} are not in the history's columns")
        yield NodeCells(
            np.ascontiguousarray(row, np.uint8),
            own,
            np.ascontiguousarray(presence[start:stop], np.float32),
            np.ascontiguousarray(residues[start:stop], np.float32),
        )

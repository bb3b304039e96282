"""Sums exactly over the paths through null states, cycles included."""

from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..system.limits import SMALLER, require_memory
from .arrays import Booleans, Integers, Sparse
from .reach import between

DIVERGENT = "the null states form cycles of total weight 1 or more, so their sum is infinite"
_COLUMNS_AT_ONCE = 256


class Reduced(NamedTuple):
    """A transition matrix over the kept states, and their indices in `EHMM.states()`."""

    matrix: Sparse
    kept: Integers


def require_room(states: int, transitions: int, kept: int) -> None:
    """Refuse an `eliminate` that would not fit: it copies the matrix, and its result is dense."""
    require_memory(
        48 * (states + transitions) + 36 * kept**2,
        f"Eliminating the null states among {states:,}",
        SMALLER,
    )


def eliminate(matrix: Sparse, keep: Booleans) -> Reduced:
    """T_kk + T_kn (1 - T_nn)^-1 T_nk, where k are the kept states and n the rest."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    # Only a cycle on some path between kept states can make a sum diverge.
    kept = np.flatnonzero(keep)
    sources, targets = matrix.nonzero()
    null = np.flatnonzero(between(len(keep), sources, targets, kept, kept) & ~keep)
    from_kept, from_null = matrix[kept], matrix[null]
    if not len(null):
        return Reduced(from_kept[:, kept], kept)
    system = sparse.eye_array(len(null), format="csc") - from_null[:, null].tocsc()
    try:
        # With pivots on the diagonal no sum cancels, so zeros and tiny weights stay exact.
        factors = splu(
            system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:
        raise ModelError(DIVERGENT) from None
    if not (factors.solve(np.ones(len(null))) > 0).all():
        raise ModelError(DIVERGENT)
    entering, leaving = from_kept[:, null], from_null[:, kept].tocsc()
    blocks = [
        sparse.csr_array(entering @ factors.solve(leaving[:, j : j + _COLUMNS_AT_ONCE].toarray()))
        for j in range(0, len(kept), _COLUMNS_AT_ONCE)
    ]
    return Reduced(from_kept[:, kept] + sparse.hstack(blocks, format="csr"), kept)

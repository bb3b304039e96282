"""A model as a plain HMM, in which every state emits to some observed node."""

from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Integers, Sparse
from ..ehmm.null_states import eliminate, require_room
from ..ehmm.reach import between, sources_of
from ..errors import ModelError
from ..models.emissions import Tables
from .columns import Column, columns_of, kinds_of, steps_of


class NullFree(NamedTuple):
    """`kept` are places in `EHMM.states()`. Each but Start and End has one of `columns`."""

    matrix: Sparse
    kept: Integers
    columns: list[Column]


def without_null_states(tables: Tables, axes: tuple[int, ...]) -> NullFree:
    ehmm = tables.ehmm
    ehmm.check_matrix_fits()
    size = ehmm.count_states()
    require_room(size, ehmm.count_transitions(), size)
    matrix = ehmm.transition_matrix()
    used = between(size, sources_of(matrix.indptr), matrix.indices, [0], [-1])
    kinds, column_of = kinds_of(ehmm, steps_of(ehmm, ehmm.state_array()), used, axes)
    columns = columns_of(tables, kinds)

    # A column that no observed node sees still has a weight. The last entries are for no column.
    keep = np.array([*(column.move > 0 for column in columns), False])[column_of]
    keep[[0, -1]] = True
    unseen = np.array([*(1.0 if c.move else float(c.tensor) for c in columns), 1.0])[column_of]
    matrix.data *= (unseen * used)[matrix.indices]
    reduced, kept = eliminate(matrix, keep)
    if not np.isfinite(reduced.data).all():
        raise ModelError("a transition's weight is beyond the range of a double")
    reduced.sort_indices()
    return NullFree(reduced, kept, [columns[k] for k in column_of[kept[1:-1]]])

"""The transition matrix as CSR arrays, each row written in order, straight into its place."""

from libc.stdint cimport int32_t, int64_t

from . cimport _blocks, _runs
from ._rows cimport CHUNK, Rows
from ._rule cimport WAIT, Tables, states_of
from ._states cimport StateSpace

import numpy as np


def scratch_bytes(StateSpace space not None, object entries):
    """Roughly the memory that `csr_arrays` needs beside its result."""
    if has_one_wait(&space.rule.tables):
        return _runs.scratch_bytes(space)
    return _blocks.scratch_bytes(space, entries)


def csr_arrays(StateSpace space not None, Py_ssize_t entries):
    """The data, indices and pointers, given the exact count of entries."""
    arrays = (
        np.empty(entries + CHUNK), np.empty(entries + CHUNK, np.int32),
        np.zeros(space.size + 1, np.int64),
    )
    cdef double[::1] weights = arrays[0]
    cdef int32_t[::1] indices = arrays[1]
    cdef int64_t[::1] pointers = arrays[2]
    cdef Rows out = Rows(&pointers[0], &indices[0], &weights[0])
    if has_one_wait(&space.rule.tables):
        _runs.fill_matrix(space, out)
    else:
        _blocks.fill_matrix(space, out)
    return arrays[0][:entries], arrays[1][:entries], arrays[2]


def extreme_weights(StateSpace space not None):
    """Whether a partial product could leave the range of a double, and come back."""
    return space.rule.tables.floor > 0


cdef bint has_one_wait(const Tables* t) noexcept:
    cdef Py_ssize_t n
    for n in range(1, t.branches):
        if states_of(&t.branch[n], WAIT) != 1:
            return False
    return True

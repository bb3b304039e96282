"""One aligned row against many."""

from libc.stdint cimport uint8_t

from ..ehmm._hints cimport cloned

import numpy as np


def mismatches(const uint8_t[:, ::1] rows, const uint8_t[::1] row, uint8_t symbols):
    """For each of `rows`: the columns in which the two have unequal symbols, and any symbols."""
    if rows.shape[1] != row.shape[0]:
        raise ValueError("the rows are not aligned")
    cdef int[:, ::1] counts = np.zeros((2, rows.shape[0]), np.intc)
    with nogil:
        count(rows, row, symbols, counts)
    return counts.base


cdef cloned count(
    const uint8_t[:, ::1] rows, const uint8_t[::1] row, uint8_t symbols, int[:, ::1] counts
) noexcept nogil:
    cdef Py_ssize_t n, i
    cdef int unequal, compared
    cdef uint8_t both
    for n in range(rows.shape[0]):
        unequal = compared = 0
        for i in range(row.shape[0]):
            both = (rows[n, i] < symbols) & (row[i] < symbols)
            compared += both
            unequal += both & (rows[n, i] != row[i])
        counts[0, n], counts[1, n] = unequal, compared
    return 0

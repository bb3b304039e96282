"""Which ancestors must hold a residue in each column, and what each branch does there.

A column's residues form a connected subtree. Arrays are nodes x columns.
"""

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from ..ehmm._buffer cimport Buffer, reserved

import numpy as np

cdef enum:  # children with a residue below
    ONE = 4
    SEVERAL = 8


def connect(const Py_ssize_t[::1] parents, uint8_t[:, ::1] status):
    """Mark the nodes between residues as present, and an empty column as absent throughout.

    Returns each column's highest such node or -1, and the first gap found between residues.
    """
    cdef Py_ssize_t n, columns = status.shape[1]
    tops = np.full(columns, -1, np.int32)
    cdef int32_t[::1] top = tops
    broken = None
    if not columns:
        return tops, broken
    # A node gains ONE from its first child with a residue at or below it, and SEVERAL from another.
    # `top` is the highest node that is present or has SEVERAL.
    for n in range(status.shape[0] - 1, -1, -1):
        pass_up(&status[n, 0], &status[parents[n], 0] if n else NULL, &top[0], n, columns)
    # A node with ONE, from `top` down, lies between two residues.
    for n in range(status.shape[0]):
        if broken is None and has_break(&status[n, 0], &top[0], n, columns):
            broken = n, int(np.argmax((status.base[n] & (ONE | STATUS) == ONE) & (tops <= n)))
        fill_in(&status[n, 0], &top[0], n, columns)
    return tops, broken


cdef void pass_up(
    const uint8_t* row, uint8_t* above, int32_t* top, int32_t n, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(columns):
        top[c] = n if row[c] & (PRESENT | SEVERAL) else top[c]
    if above == NULL:
        return
    for c in range(columns):
        above[c] |= (ONE | (above[c] & ONE) << 1) * ((row[c] & (PRESENT | ONE)) != 0)


cdef uint8_t has_break(
    const uint8_t* row, const int32_t* top, int32_t n, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t c
    cdef uint8_t found = 0
    for c in range(columns):
        found |= ((row[c] & (ONE | STATUS)) == ONE) & (top[c] <= n)
    return found


cdef void fill_in(uint8_t* row, const int32_t* top, int32_t n, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t c
    cdef uint8_t cell
    for c in range(columns):
        cell = PRESENT if ((row[c] & ONE) != 0) & (top[c] <= n) else row[c] & STATUS
        row[c] = cell if top[c] >= 0 else ABSENT


cdef struct Letter:
    int32_t column, letter


def branch_steps(const Py_ssize_t[::1] parents, const uint8_t[:, ::1] present, bint matches):
    """Each branch's letters M, D and I, with their columns and where each branch starts.

    Without `matches`, a run of M is listed once, as it only parts two events.
    """
    cdef Py_ssize_t n, c, size = 0, columns = present.shape[1]
    cdef int letter, last
    cdef const uint8_t* row
    cdef const uint8_t* above
    cdef Py_ssize_t[::1] starts = np.zeros(present.shape[0] + 1, np.intp)
    if not columns:
        return np.empty(0, np.uint8), np.empty(0, np.int32), starts.base
    cdef Buffer found = Buffer(NULL, 0)
    cdef Letter* letters = <Letter*>reserved(&found, 0)
    try:
        # A branch has a letter in each column where either of its ends has a residue.
        for n in range(present.shape[0]):
            row, above, last = &present[n, 0], &present[max(parents[n], 0), 0], 0
            letters = <Letter*>reserved(&found, (size + columns) * sizeof(Letter))
            c = next_cell(row, above, PRESENT, 0, columns)
            while c < columns:
                letter = event(n and above[c], row[c])
                if matches or letter != MATCH or last != MATCH:
                    letters[size], size, last = Letter(c, letter), size + 1, letter
                c = next_cell(row, above, PRESENT, c + 1, columns)
            starts[n + 1] = size
        pairs = np.frombuffer((<char*>letters)[:size * sizeof(Letter)], np.int32).reshape(-1, 2)
    finally:
        free(found.data)
    return pairs[:, 1].astype(np.uint8), pairs[:, 0].copy(), starts.base

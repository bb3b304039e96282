"""The alignment columns of a history, in the composite's order."""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t

import numpy as np

from ..errors import InputError, TooLargeError, TreeError

cdef enum Fault:
    NONE
    NOT_PREORDER
    BAD_LETTER
    BAD_LENGTH


def column_order(
    const Py_ssize_t[::1] parents, const uint8_t[::1] steps, const Py_ssize_t[::1] starts
):
    """The column of every step, and the number of columns.

    Branch n has the steps, M, D or I in ASCII, from `starts[n]` to `starts[n + 1]`.
    """
    cdef Py_ssize_t nodes = parents.shape[0], total = steps.shape[0]
    if not nodes or parents[0] != -1:
        raise TreeError("branch 0 must be the root, with parent -1", 0)
    if (
        starts.shape[0] != nodes + 1 or starts[0] != 0 or starts[nodes] != total
        or (np.diff(starts) < 0).any()
    ):
        raise InputError(f"starts must be {nodes + 1} positions that rise from 0 to {total}")
    cdef Py_ssize_t i, n = 0, width = starts[1]
    with nogil:
        for i in range(starts[1], total):
            width += steps[i] == c"I"
    if width >= INT32_MAX:
        raise TooLargeError(f"a history has {width:,} columns, and the limit is {INT32_MAX - 1:,}")

    result = np.empty(total, np.int32)
    cdef int32_t[::1] columns = result
    # A linked list of the columns, numbered from 1 as they are met. 0 is its head and its end.
    cdef int32_t[::1] following = np.zeros(width + 1, np.int32)
    # A stack of the columns in which each node of the current lineage has its residues.
    cdef int32_t[::1] residues = np.empty(total, np.int32)
    cdef Py_ssize_t[:, ::1] held = np.empty((nodes, 2), np.intp)
    cdef Py_ssize_t above, taken = 0, end = 0, top
    cdef int32_t column, place, met = 0
    cdef uint8_t step
    cdef Fault fault = NONE
    with nogil:
        # Invariant: the list holds the columns of the branches before n, in order, and
        # residues[held[m, 0]:held[m, 1]] those of each ancestor m's residues. An M or D takes
        # the column of the parent's next residue, and an I makes a new one.
        for n in range(nodes):
            if n:
                above = n - 1
                while above > 0 and above != parents[n]:
                    above = parents[above]
                if above != parents[n]:
                    fault = NOT_PREORDER
                    break
                taken, end = held[above, 0], held[above, 1]
            column, top = 0, end
            for i in range(starts[n], starts[n + 1]):
                step = steps[i]
                if step != c"M" and step != c"D" and step != c"I":
                    fault = BAD_LETTER
                    break
                if step == c"I" or not n:
                    # Right after the last step's column, so the highest branch inserts first.
                    met += 1
                    following[met] = following[column]
                    following[column] = met
                    column = met
                elif taken < end:
                    column = residues[taken]
                    taken += 1
                else:
                    fault = BAD_LENGTH
                    break
                columns[i] = column
                if step != c"D":
                    residues[top] = column
                    top += 1
            if fault == NONE and taken != end:
                fault = BAD_LENGTH
            if fault != NONE:
                break
            held[n, 0], held[n, 1] = end, top
        else:
            column = following[0]
            for place in range(<int32_t>width):
                met = following[column]
                following[column] = place
                column = met
            for i in range(total):
                columns[i] = following[columns[i]]

    if fault == NOT_PREORDER:
        raise TreeError(f"branch {n}: parents are not in preorder", n)
    if fault == BAD_LETTER:
        raise InputError(f"branch {n}: step {i - starts[n] + 1} is none of M, D and I", n)
    if fault == BAD_LENGTH:
        absorbed = np.count_nonzero(np.asarray(steps[starts[n] : starts[n + 1]]) != ord("I"))
        raise InputError(
            f"branch {n}: its path absorbs {absorbed} residues, "
            f"and its parent has {end - held[parents[n], 0]}",
            n,
        )
    return result, width

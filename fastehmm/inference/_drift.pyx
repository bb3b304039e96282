"""How fast the values of neighbouring cells can part, which limits coasting."""

from libc.math cimport INFINITY, M_LN2, fabs, log

import numpy as np

cdef enum:  # the columns of `terms`
    TARGET
    SOURCE
    MOVE
    EMISSION
    ENTRY

cdef enum:
    RUN = 6  # residues


def gap_bits(
    const long long[:, ::1] terms, Py_ssize_t nodes, const double[::1] logs,
    const double[::1] rarest, long long move,
):
    """What each residue of a long gap by this move costs, if it is its emission's rarest."""
    cdef double[:, ::1] best = np.full((RUN + 1, nodes), -INFINITY)
    cdef Py_ssize_t n, k
    cdef double way, top = -INFINITY
    best[0, :] = 0
    # best[n, v] is the log weight of the best way into v that has made the move n times.
    for n in range(1, RUN + 1):
        for k in range(terms.shape[0]):
            if terms[k, MOVE] == 0:
                way = best[n, terms[k, SOURCE]]
            elif terms[k, MOVE] == move:
                way = best[n - 1, terms[k, SOURCE]] + log(rarest[terms[k, EMISSION]])
            else:
                continue
            best[n, terms[k, TARGET]] = max(best[n, terms[k, TARGET]], way + logs[terms[k, ENTRY]])
    for k in range(nodes):
        top = max(top, best[RUN, k])
    return fabs(top) / <double>RUN / M_LN2

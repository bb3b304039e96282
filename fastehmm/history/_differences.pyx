"""Where a history's nodes differ from their parents."""

from ._cells cimport GAP, MISSING, Cells, Row

import numpy as np

cdef enum:
    FIELDS = 5


def differences(Cells cells not None, const Py_ssize_t[::1] parents, const Py_ssize_t[::1] symbols):
    """The cells whose symbol is not their parent's. `symbols` has each letter's, or -1.

    Returns five arrays: the node, the index in `cells` of the parent's cell and of the node's,
    and the number of residues before each of those in its row.
    """
    cdef Py_ssize_t n
    if parents.shape[0] != cells.nodes or symbols.shape[0] != 256:
        raise ValueError("the arrays do not fit together")
    for n in range(1, cells.nodes):
        if not 0 <= parents[n] < n:
            raise ValueError("the parents are not in preorder")
    found = np.empty((FIELDS, listed(cells, parents, symbols, None)), np.intp)
    listed(cells, parents, symbols, found)
    return found


cdef Py_ssize_t listed(
    Cells cells, const Py_ssize_t[::1] parents, const Py_ssize_t[::1] symbols,
    Py_ssize_t[:, ::1] found,
) noexcept:
    cdef Py_ssize_t n, i, j, a, b, sites, sites_above, count = 0
    cdef Row own, above
    for n in range(1, cells.nodes):
        own, above = cells.row_of(n), cells.row_of(parents[n])
        j = sites = sites_above = 0
        for i in range(own.size):
            while j < above.size and above.columns[j] < own.columns[i]:
                j, sites_above = j + 1, sites_above + is_site(above.letters[j])
            if j < above.size and above.columns[j] == own.columns[i]:
                a, b = symbols[above.letters[j]], symbols[own.letters[i]]
                if a != b and a >= 0 and b >= 0:
                    if found is not None:
                        found[0, count] = n
                        found[1, count] = cells.first[parents[n]] + j
                        found[2, count] = cells.first[n] + i
                        found[3, count], found[4, count] = sites_above, sites
                    count += 1
            sites += is_site(own.letters[i])
    return count


cdef inline bint is_site(int letter) noexcept:
    return letter != GAP and letter != MISSING

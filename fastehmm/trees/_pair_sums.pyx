"""Sparse products for the distances. Importing SciPy's would take most of a small family's run."""

from ..pruning._vectors cimport add_multiple

import numpy as np


def add_shared(double[:, ::1] shared, owners, words):
    """shared[a, b] += the distinct words that both a and b own. Entry k is `owners[k]`'s."""
    cdef Py_ssize_t size = shared.shape[0], k, other, word
    if shared.shape[1] != size or len(owners) and not 0 <= owners.min() <= owners.max() < size:
        raise ValueError("the owners do not fit the table")
    order = np.lexsort([owners, words])
    owners, words = owners[order], words[order]
    is_first = np.ones(len(words), bool)  # of its word
    is_first[1:] = words[1:] != words[:len(words) - 1]
    is_new = is_first.copy()
    is_new[1:] |= owners[1:] != owners[:len(words) - 1]
    owners, is_first = owners[is_new].astype(np.intp), is_first[is_new]
    cdef const Py_ssize_t[::1] holders = owners, by_owner = owners.argsort(kind="stable")
    cdef const Py_ssize_t[::1] numbers = is_first.cumsum(dtype=np.intp) - 1
    cdef const Py_ssize_t[::1] starts = np.append(np.flatnonzero(is_first), len(owners))
    cdef double* row
    with nogil:
        for k in range(holders.shape[0]):
            row, word = &shared[holders[by_owner[k]], 0], numbers[by_owner[k]]
            for other in range(starts[word], starts[word + 1]):
                row[holders[other]] += 1


def weighed(const Py_ssize_t[:, ::1] counts, const double[:, ::1] table):
    """counts @ table, summed in order: BLAS's sums depend on its threads."""
    if counts.shape[1] != table.shape[0] or not table.shape[1]:
        raise ValueError("the counts do not fit the table")
    cdef double[:, ::1] sums = np.zeros((counts.shape[0], table.shape[1]))
    cdef Py_ssize_t n, k
    with nogil:
        for n in range(counts.shape[0]):
            for k in range(counts.shape[1]):
                if counts[n, k]:
                    add_multiple(table.shape[1], &sums[n, 0], <double>counts[n, k], &table[k, 0])
    return sums.base

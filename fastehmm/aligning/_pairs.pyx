"""The best set of pairs that do not cross."""

from libc.stdint cimport int64_t

import numpy as np


def heaviest_chain(first, second, gains):
    """The indices, in order, of the pairs with the most gain in which both sides increase."""
    order = np.lexsort((-second, first))
    order = order[gains[order] > 0]
    if len(order) and second[order].min() < 0:
        raise ValueError("a position is negative")
    cdef const int64_t[::1] place = second[order].astype(np.int64)
    cdef const double[::1] gain = gains[order].astype(float)
    cdef Py_ssize_t size = second[order].max(initial=0) + 2, k, node, best
    cdef Py_ssize_t[::1] tree = np.zeros(size, np.intp)  # Fenwick's; pairs count from 1
    cdef Py_ssize_t[::1] previous = np.zeros(len(order) + 1, np.intp)
    cdef double[::1] total = np.zeros(len(order) + 1)
    with nogil:
        for k in range(1, place.shape[0] + 1):
            node, best = place[k - 1], 0
            while node:
                best = tree[node] if total[tree[node]] > total[best] else best
                node &= node - 1
            total[k], previous[k], node = total[best] + gain[k - 1], best, place[k - 1] + 1
            while node < size:
                tree[node] = k if total[k] > total[tree[node]] else tree[node]
                node += node & -node
    chain, k = [], np.argmax(total)
    while k:
        chain.append(k - 1)
        k = previous[k]
    return order[np.array(chain[::-1], np.intp)]

"""Neighbour joining (Saitou and Nei 1987), among clusters that may have depths of their own."""

from libc.math cimport INFINITY

import numpy as np


def neighbour_joins(distances, depths, bint clock=False):
    """For each join in turn: its two clusters, their branches' lengths, and its own depth.

    A depth is the mean distance from a cluster's top to its leaves, and `distances` are between
    leaves. The first of a pair stands for both from then on. Among n clusters, with r the sums of
    the rows, the pair joined has the least (n - 2) d[i, j] - r[i] - r[j]. With a `clock`, r is
    zero, so that the closest two are joined.
    """
    cdef double[:, ::1] d = np.array(distances, float, order="C")
    cdef double[::1] depth = np.array(depths, float)
    cdef Py_ssize_t size = d.shape[0], n, i, j, k, last
    if not 0 < size == d.shape[1] == depth.shape[0] or not np.isfinite(d).all():
        raise ValueError("the distances must be finite, and fit the depths")
    np.fill_diagonal(d.base, 0)
    cdef double[::1] sums = d.base.sum(axis=1) * (not clock), joined = np.empty(size - 1)
    cdef Py_ssize_t[::1] names = np.arange(size, dtype=np.intp)
    cdef Py_ssize_t[:, ::1] pairs = np.empty((size - 1, 2), np.intp)
    cdef double[:, ::1] lengths = np.empty((size - 1, 2))
    cdef double least, value, lean, half
    with nogil:
        for n in range(size, 1, -1):
            least, i, j, last = INFINITY, 0, 1, n - 1
            for k in range(1, n):
                value = least_in_row(&d[k, 0], &sums[0], k, n - 2) - sums[k]
                if value < least:
                    least, j = value, k
            least = INFINITY
            for k in range(j):
                value = (n - 2) * d[j, k] - sums[k]
                if value < least:
                    least, i = value, k
            half = d[i, j] / 2
            lean = (sums[i] - sums[j]) / (2 * (n - 2)) if n > 2 else (depth[i] - depth[j]) / 2
            pairs[size - n, 0], pairs[size - n, 1] = names[i], names[j]
            lengths[size - n, 0] = half + lean - depth[i]
            lengths[size - n, 1] = half - lean - depth[j]
            joined[size - n] = depth[i] = half
            sums[i] = 0
            for k in range(n):
                if k != i and k != j:
                    d[i, k] = d[k, i] = value = (d[i, k] + d[j, k]) / 2
                    sums[k] -= value * (not clock)
                    sums[i] += value * (not clock)
            for k in range(last):
                d[j, k] = d[k, j] = d[last, k]
            d[j, j], sums[j], names[j], depth[j] = 0, sums[last], names[last], depth[last]
    return pairs.base, lengths.base, joined.base


cdef inline double least_in_row(
    const double* row, const double* sums, Py_ssize_t size, double factor
) noexcept nogil:
    """Four minima at a time, as each waits for the last."""
    cdef double[4] least = [INFINITY, INFINITY, INFINITY, INFINITY]
    cdef Py_ssize_t k, lane
    for k in range(0, size - 3, 4):
        for lane in range(4):
            least[lane] = min(factor * row[k + lane] - sums[k + lane], least[lane])
    for k in range(size - size % 4, size):
        least[0] = min(factor * row[k] - sums[k], least[0])
    return min(least[0], least[1], least[2], least[3])

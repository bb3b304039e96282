"""Tallies: rows of (key, column, count), sorted. A key is a sample and one of its columns."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from ..ehmm._buffer cimport Buffer, reserved

import numpy as np


cdef struct Pair:
    int64_t first, second, shared
    Py_ssize_t next  # with the same first


def shared_pairs(const int64_t[:, ::1] first, const int64_t[:, ::1] second):
    """Rows of (a column of each side, the pairs of their residues that the samples align)."""
    cdef Py_ssize_t[::1] heads = np.full(np.asarray(first)[:, 1].max(initial=0) + 1, -1, np.intp)
    cdef Buffer buffer = Buffer(NULL, 0)
    cdef Pair* pairs = NULL
    cdef Py_ssize_t i, j, at, start = 0, count = 0
    cdef int64_t[:, ::1] out
    try:
        with nogil:
            for i in range(first.shape[0]):
                while start < second.shape[0] and second[start, 0] < first[i, 0]:
                    start += 1
                j = start
                while j < second.shape[0] and second[j, 0] == first[i, 0]:
                    at = heads[first[i, 1]]
                    while at >= 0 and pairs[at].second != second[j, 1]:
                        at = pairs[at].next
                    if at < 0:
                        pairs = <Pair*>reserved(&buffer, (count + 1) * sizeof(Pair))
                        pairs[count] = Pair(first[i, 1], second[j, 1], 0, heads[first[i, 1]])
                        at = heads[first[i, 1]] = count
                        count += 1
                    pairs[at].shared += first[i, 2] * second[j, 2]
                    j += 1
        out = found = np.empty((count, 3), np.int64)
        for i in range(count):
            out[i, 0], out[i, 1], out[i, 2] = pairs[i].first, pairs[i].second, pairs[i].shared
        return found
    finally:
        free(buffer.data)


def added(const int64_t[:, ::1] first, const int64_t[:, ::1] second):
    """Their sum, once both count the same columns."""
    total = np.empty((first.shape[0] + second.shape[0], 3), np.int64)
    cdef int64_t[:, ::1] out = total
    cdef Py_ssize_t i = 0, j = 0, size = 0
    cdef const int64_t* entry
    with nogil:
        while i < first.shape[0] or j < second.shape[0]:
            if j == second.shape[0] or i < first.shape[0] and (
                first[i, 0] < second[j, 0]
                or first[i, 0] == second[j, 0] and first[i, 1] <= second[j, 1]
            ):
                entry, i = &first[i, 0], i + 1
            else:
                entry, j = &second[j, 0], j + 1
            if size and out[size - 1, 0] == entry[0] and out[size - 1, 1] == entry[1]:
                out[size - 1, 2] += entry[2]
            else:
                out[size, 0], out[size, 1], out[size, 2] = entry[0], entry[1], entry[2]
                size += 1
    return total[:size]

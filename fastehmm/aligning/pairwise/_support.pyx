"""Loops over the evidence: for each residue, the others that it may share a column with."""

cimport cython
from libc.math cimport powf
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from ...ehmm._buffer cimport Buffer, reserved

import numpy as np


cdef struct Entry:
    int32_t other
    float gain  # above zero


ENTRY = np.dtype([("other", "i4"), ("gain", "f4")])


cdef struct Gain:
    Py_ssize_t first, second
    double value


@cython.final
cdef class Support:
    """A symmetric sparse matrix over the residues, which are numbered from sequence to sequence."""

    cdef const Py_ssize_t[::1] starts
    cdef const Entry[::1] entries

    def __cinit__(self, const Py_ssize_t[::1] sizes, const Entry[::1] entries):
        """`sizes` are those of the rows."""
        self.starts, self.entries = np.append(0, np.cumsum(sizes)), entries

    @staticmethod
    def of_pairs(list matches, const Py_ssize_t[:, ::1] offsets, Py_ssize_t size):
        """`matches[k]` is (i, j, gain), where i and j count from the two `offsets[k]`."""
        cdef const int32_t[::1] i, j
        cdef const float[::1] gains
        cdef Py_ssize_t k, e, u, v
        cdef Py_ssize_t[::1] sizes = np.zeros(size, np.intp)
        for k in range(len(matches)):
            i, j, gains = matches[k]
            for e in range(i.shape[0]):
                sizes[offsets[k, 0] + i[e]] += 1
                sizes[offsets[k, 1] + j[e]] += 1
        cdef Py_ssize_t[::1] at = np.cumsum(sizes) - sizes
        cdef Entry[::1] entries = np.empty(np.sum(sizes), ENTRY)
        for k in range(len(matches)):
            i, j, gains = matches[k]
            for e in range(i.shape[0]):
                u, v = offsets[k, 0] + i[e], offsets[k, 1] + j[e]
                entries[at[u]], entries[at[v]] = Entry(v, gains[e]), Entry(u, gains[e])
                at[u] += 1
                at[v] += 1
        return Support(sizes, entries)

    def relayed(
        self, Py_ssize_t first, Py_ssize_t stop, const int32_t[::1] owners, float directness,
        const float[::1] faintest, const float[::1] floors, const float[::1] weights,
    ):
        """The sizes and entries of these rows of directness · A + A A, where A is this matrix.

        The last three go by the sequence that `owners` gives for a residue. An entry of A is passed
        on only if above `faintest`. A sum is kept if above its floor, and is then weighted.
        """
        cdef Py_ssize_t[::1] sizes = np.zeros(stop - first, np.intp)
        cdef float[::1] sums = np.zeros(owners.shape[0], np.float32)
        cdef int32_t[::1] touched = np.empty(owners.shape[0] + 1, np.int32)
        cdef Buffer buffer = Buffer(NULL, 0)
        cdef Entry* found = NULL
        cdef Entry step, onward
        cdef Py_ssize_t u, e, f, v, count, size = 0
        try:
            with nogil:
                for u in range(first, stop):
                    count = 0
                    for e in range(self.starts[u], self.starts[u + 1]):
                        step = self.entries[e]
                        touched[count] = step.other
                        count += sums[step.other] == 0
                        sums[step.other] += directness * step.gain
                        if step.gain > faintest[owners[step.other]]:
                            for f in range(self.starts[step.other], self.starts[step.other + 1]):
                                onward = self.entries[f]
                                touched[count] = onward.other
                                count += sums[onward.other] == 0
                                sums[onward.other] += step.gain * onward.gain
                    found = <Entry*>reserved(&buffer, (size + count + 1) * sizeof(Entry))
                    sizes[u - first] = -size
                    for e in range(count):
                        v = touched[e]
                        found[size] = Entry(v, sums[v] * weights[owners[v]])
                        size += sums[v] > floors[owners[v]]
                        sums[v] = 0
                    sizes[u - first] += size
            return sizes.base, np.frombuffer((<char*>found)[:size * sizeof(Entry)], ENTRY)
        finally:
            free(buffer.data)

    def reliabilities(
        self, const Py_ssize_t[::1] columns, const int32_t[::1] owners, const float[:, ::1] trust,
        float power,
    ):
        """See `Evidence`. An entry is its pair's `trust`, times its posterior to 1 / `power`."""
        cdef const Py_ssize_t[::1] members = np.argsort(columns, kind="stable")
        cdef const Py_ssize_t[::1] firsts = np.append(0, np.bincount(columns).cumsum())
        cdef const Py_ssize_t[::1] partners = np.count_nonzero(trust, axis=1)
        cdef double[::1] found = np.empty(columns.shape[0])
        cdef Py_ssize_t u, e, paired
        cdef double here
        cdef Entry entry
        for u in range(columns.shape[0]):
            paired, here = 0, 0
            for e in range(firsts[columns[u]], firsts[columns[u] + 1]):
                paired += trust[owners[u], owners[members[e]]] > 0
            for e in range(self.starts[u], self.starts[u + 1]):
                entry = self.entries[e]
                if not paired or columns[entry.other] == columns[u]:
                    here += powf(entry.gain / trust[owners[u], owners[entry.other]], power)
            found[u] = here / paired if paired else 1 - here / partners[owners[u]]
        return found.base.clip(0, 1)

    def between(
        self, const Py_ssize_t[::1] residues, const int32_t[::1] own,
        const int32_t[::1] columns, Py_ssize_t width,
    ):
        """The sums (i, j, gain) between the columns of two groups, by rising i.

        `residues` are the first group's, by rising column, which is `own`. `columns` gives that of
        every residue in the second group, and -1 for the rest.
        """
        cdef double[::1] sums = np.zeros(width + 1)
        cdef int32_t[::1] touched = np.empty(width + 2, np.int32)
        cdef Buffer buffer = Buffer(NULL, 0)
        cdef Gain* found = NULL
        cdef Py_ssize_t k, e, j, count = 0, size = 0
        try:
            with nogil:
                for k in range(residues.shape[0]):
                    # Place 0 of `sums` takes what is not in the second group, to spare a branch.
                    for e in range(self.starts[residues[k]], self.starts[residues[k] + 1]):
                        j = columns[self.entries[e].other] + 1
                        touched[count] = j
                        count += sums[j] == 0
                        sums[j] += self.entries[e].gain
                    if k + 1 == residues.shape[0] or own[k + 1] != own[k]:
                        found = <Gain*>reserved(&buffer, (size + count + 1) * sizeof(Gain))
                        for e in range(count):
                            found[size] = Gain(own[k], touched[e] - 1, sums[touched[e]])
                            size += touched[e] > 0
                            sums[touched[e]] = 0
                        count = 0
            return as_arrays(found, size)
        finally:
            free(buffer.data)


cdef tuple as_arrays(const Gain* found, Py_ssize_t size):
    arrays = np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size)
    cdef Py_ssize_t[::1] first = arrays[0], second = arrays[1]
    cdef double[::1] values = arrays[2]
    cdef Py_ssize_t k
    for k in range(size):
        first[k], second[k], values[k] = found[k].first, found[k].second, found[k].value
    return arrays

"""Redraws a stretch of the composite path at one node, from its exact conditional distribution.

The alignment of all but one of the node's neighbours is held: its columns are the rows of a small
lattice, and the free neighbour's residues run across. Few states are possible in any one row.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from ...ehmm._buffer cimport reserved
from ...ehmm._random cimport drawn

import numpy as np


@cython.final
cdef class Window:
    """For one `Shape`. A row's values have a leading zero, so cell j - 1 can always be read."""

    def __cinit__(self, shape):
        self.size, self.columns = len(shape.columns), shape.columns
        if self.size >= MOST or shape.columns.max() >= 16:
            raise ValueError("the shape is too large")
        self.sources, self.targets = shape.sources.astype(np.intp), shape.targets.astype(np.intp)
        self.into = np.zeros((self.size, self.size))
        self.follow = follow = np.full((self.size, 16), -1, np.int16)
        follow[shape.sources, shape.columns[shape.targets]] = shape.targets

    def __dealloc__(self):
        free(self.rows.data)
        free(self.states.data)
        free(self.values.data)
        free(self.terms.data)

    cdef void load(self, const double* weights) noexcept nogil:
        cdef Py_ssize_t e
        for e in range(self.sources.shape[0]):
            self.into[self.targets[e], self.sources[e]] = weights[e]

    cdef void release(self, int neighbour) noexcept nogil:
        cdef int state, held, null
        self.free = 1 << neighbour
        memset(self.counts, 0, sizeof(self.counts))
        for null in range(2):
            for state in range(1, self.size - 1):
                if (self.columns[state] == OWN) == null:
                    held = self.columns[state] & 7 & ~self.free
                    self.taking[held][self.counts[held]] = state
                    self.counts[held] += 1

    cdef Py_ssize_t redraw(
        self, int start, int end, const uint8_t* held, Py_ssize_t height, Py_ssize_t width,
        const float* odds, uint64_t* random, Buffer* path, Py_ssize_t at,
    ) except -2 nogil:
        """Writes the states between `start` and `end` from `at` on, and returns where they stop.

        `odds` is height x width: the weight of pairing, over that of leaving both unpaired.
        Returns -1 if the weights leave the range of a double.
        """
        cdef Row* rows = <Row*>reserved(&self.rows, (height + 1) * sizeof(Row))
        cdef Py_ssize_t i, j, stride = width + 2
        cdef double* values
        cdef double top
        cdef bint settled = False
        rows[0] = Row(0, 0, 1, 1)
        (<uint8_t*>reserved(&self.states, 1))[0] = start
        for i in range(height + 1):
            if i and settled and held[i - 1] == held[i - 2]:
                rows[i] = rows[i - 1]
            else:
                if i:
                    rows[i] = Row(rows[i - 1].states + rows[i - 1].size, 0, 0, 0)
                settled = self._plan(&rows[i], &rows[i - 1] if i else NULL, held[i - 1] if i else 0, stride)
            rows[i].values = rows[i - 1].values + rows[i - 1].size * stride if i else 0
            values = <double*>reserved(&self.values, 8 * (rows[i].values + rows[i].size * stride))
            values += rows[i].values
            memset(values, 0, 8 * rows[i].size * stride)
            if i:
                self._fill(&rows[i], &rows[i - 1], width, odds + (i - 1) * width)
            else:
                values[1] = 1
                self._fill(&rows[i], NULL, width, NULL)
            if i % 16 == 15:  # a draw compares values of one row only, so the scale is not kept
                top = 1e-300
                for j in range(rows[i].size * stride):
                    top = max(top, values[j])
                top = 1 / top
                for j in range(rows[i].size * stride):
                    values[j] *= top
        return self._trace(end, height, width, random, path, at)

    cdef int _plan(self, Row* row, const Row* before, int held, Py_ssize_t stride) except -1 nogil:
        """Lists the row's states and terms. Returns whether they are those of the row before."""
        cdef uint8_t* own = <uint8_t*>reserved(&self.states, row.states + MOST) + row.states
        cdef const uint8_t* earlier = <uint8_t*>self.states.data + (before.states if before else 0)
        cdef Py_ssize_t most = (before.size if before else 0) + self.counts[held] + self.counts[0] + 1
        cdef Term* terms = <Term*>reserved(&self.terms, most * most * sizeof(Term))
        cdef uint8_t[MOST] possible
        cdef int k, s, t, state, shift, count = 0, first, checked = 0, size
        cdef double weight, loop
        for k in range(self.counts[held] if before else 0):
            state, first = self.taking[held][k], count
            shift = (self.columns[state] & self.free) != 0
            for s in range(before.size):
                weight = self.into[state, earlier[s]]
                if weight > 0:
                    terms[count] = Term(row.size * stride, s * stride - shift, weight)
                    count += 1
            if count > first:
                own[row.size] = state
                row.size += 1
        row.arrived, self.arrivals, size = row.size, count, row.size
        memset(possible, 0, self.counts[0])
        while checked < size:
            for k in range(self.counts[0]):
                if not possible[k] and self.into[self.taking[0][k], own[checked]] > 0:
                    possible[k], own[size], size = True, self.taking[0][k], size + 1
            checked += 1
        for k in range(self.counts[0]):
            if possible[k]:
                own[row.size] = self.taking[0][k]
                row.size += 1
        for k in range(2):
            for t in range(row.arrived, row.size):
                state = own[t]
                shift = self.columns[state] != OWN
                loop = 0 if shift else self.into[state, state]  # null columns, summed
                for s in range(row.arrived if k else 0, row.size if k else row.arrived):
                    weight = self.into[state, own[s]]
                    if weight > 0 and (shift or s < t):
                        terms[count] = Term(t * stride, s * stride - shift, weight / (1 - loop))
                        count += 1
            self.joins, self.runs = self.joins if k else count, count
        return before != NULL and before.size == row.size and not memcmp(own, earlier, row.size)

    cdef void _fill(
        self, const Row* row, const Row* before, Py_ssize_t width, const float* odds
    ) noexcept nogil:
        cdef double* values = <double*>self.values.data + row.values + 1
        cdef const Term* terms = <Term*>self.terms.data
        cdef const uint8_t* states = <uint8_t*>self.states.data + row.states
        cdef double* paired
        cdef Py_ssize_t k, j
        if before:
            add_terms(terms, self.arrivals, values - row.values + before.values, values, width + 1)
            for k in range(row.arrived):
                if self.columns[states[k]] & self.free:
                    paired = values + k * (width + 2) + 1
                    for j in range(width):
                        paired[j] *= odds[j]
        add_terms(terms + self.arrivals, self.joins - self.arrivals, values, values, width + 1)
        for j in range(width + 1):
            for k in range(self.joins, self.runs):
                values[terms[k].target] += terms[k].weight * values[terms[k].source]
            values += 1

    cdef Py_ssize_t _trace(
        self, int end, Py_ssize_t height, Py_ssize_t width, uint64_t* random, Buffer* path,
        Py_ssize_t at,
    ) except -2 nogil:
        cdef const Row* row = <Row*>self.rows.data + height
        cdef Py_ssize_t s, j = width, stop = at
        cdef const uint8_t* states
        cdef const double* values
        cdef double[MOST] weights
        cdef int state = end
        cdef uint8_t* out = <uint8_t*>reserved(path, at)
        while True:
            states = <uint8_t*>self.states.data + row.states
            values = <double*>self.values.data + row.values + 1 + j
            for s in range(row.size):
                weights[s] = values[s * (width + 2)] * self.into[state, states[s]]
            s = drawn(weights, row.size, random)
            if s < 0 or not 1e-290 < weights[s] < 1e300:
                return -1
            if s == 0 and row == <Row*>self.rows.data:
                break
            state = states[s]
            out = <uint8_t*>reserved(path, stop + 1)
            out[stop], stop = state, stop + 1
            j -= (self.columns[state] & self.free) != 0
            row -= s < row.arrived
        for s in range((stop - at) // 2):
            out[at + s], out[stop - 1 - s] = out[stop - 1 - s], out[at + s]
        return stop


cdef inline void add_terms(
    const Term* terms, Py_ssize_t count, const double* sources, double* targets, Py_ssize_t cells
) noexcept nogil:
    cdef Py_ssize_t k, j
    cdef double weight
    cdef double* target
    cdef const double* source
    for k in range(count):
        target, source, weight = targets + terms[k].target, sources + terms[k].source, terms[k].weight
        for j in range(cells):
            target[j] += weight * source[j]

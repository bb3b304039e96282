"""Redraws a stretch of the composite path at one node, from its exact conditional distribution.

The alignment of all but one of the node's neighbours is held: its columns are the rows of a small
lattice, and the free neighbour's residues run across. Few states are possible in any one row.

With i held columns and j free residues behind it, a path that ends in state t has the weight

    F[i, j, t] = odds x the sum over s of F[i - h, j - f, s] into[t, s]

where h is 1 if t takes a held column, f is 1 if it takes a free residue, and the odds count only if
it takes both. F[0, 0, start] = 1. The draw goes back from the end, choosing s by its term.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from ..ehmm._buffer cimport reserved
from ..ehmm._hints cimport cloned
from ..ehmm._random cimport drawn
from ._rows cimport Term, add_terms, padded, rescale, run_along

import numpy as np

MOST_STATES = MOST

cdef enum:
    LEAD = 2  # zeros before a state's values, so that cell j - 1 can always be read


@cython.final
cdef class Window:
    """For one `Shape`."""

    def __cinit__(self, shape):
        self.size, self.columns, self.steps = len(shape.columns), shape.columns, shape.steps
        if self.size > MOST or shape.columns.max() >= 16 or len(shape.steps) != self.size:
            raise ValueError("the shape is too large")
        self.sources, self.targets = shape.sources.astype(np.intp), shape.targets.astype(np.intp)
        self.first_edges = shape.sources.searchsorted(np.arange(self.size + 1))
        self.nulls = np.flatnonzero(shape.columns == OWN)
        self.into, self.through = np.zeros((2, self.size, self.size))
        self.allowed = allowed = np.zeros((self.size, self.size), np.uint8)
        allowed[shape.sources, shape.targets] = 1

    def __dealloc__(self):
        free(self.rows.data)
        free(self.states.data)
        free(self.values.data)
        free(self.terms.data)
        free(self.run.data)

    cdef void load(self, const double* weights) noexcept nogil:
        cdef Py_ssize_t e, s, p, q, count = self.nulls.shape[0]
        cdef double* pivot
        cdef double* other
        cdef double factor
        for e in range(self.sources.shape[0]):
            self.into[self.targets[e], self.sources[e]] = weights[e]
        for p in range(count):
            memcpy(&self.through[self.nulls[p], 0], &self.into[self.nulls[p], 0], 8 * self.size)
        # Kleene's closure: each null state p in turn may lie on the way, any number of times.
        # through[q, s] += through[q, p] through[p, s] / (1 - through[p, p])
        for p in range(count):
            pivot = &self.through[self.nulls[p], 0]
            factor = 1 - pivot[self.nulls[p]]
            for s in range(self.size):
                pivot[s] /= factor
            for q in range(count):
                other = &self.through[self.nulls[q], 0]
                factor = other[self.nulls[p]]
                if q != p and factor > 0:
                    for s in range(self.size):
                        other[s] += factor * pivot[s]

    cdef int follow(self, int state, uint32_t steps) except -1 nogil:
        """The state after `state` in which the branches take these steps. Mostly, it stays."""
        cdef int target
        if self.steps[state] == steps and self.allowed[state, state]:
            return state
        for target in range(self.size):
            if self.steps[target] == steps and self.allowed[state, target]:
                return target
        raise ValueError("the model forbids this history")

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
        cdef Py_ssize_t i, stride = LEAD + padded(width + 1)
        cdef double* values
        cdef bint settled = False
        rows[0], self.stride = Row(0, 0, 1, 1), stride
        reserved_states(&self.states, 1)[0] = start
        for i in range(height + 1):
            if i and settled and held[i - 1] == held[i - 2]:
                rows[i] = rows[i - 1]
            elif i:
                rows[i] = Row(rows[i - 1].states + rows[i - 1].size, 0, 0, 0)
                settled = self._plan(&rows[i], &rows[i - 1], held[i - 1])
            else:
                self._plan(&rows[0], NULL, 0)
            rows[i].values = rows[i - 1].values + rows[i - 1].size * stride if i else 0
            values = <double*>reserved(&self.values, 8 * (rows[i].values + rows[i].size * stride))
            values += rows[i].values
            memset(values, 0, 8 * rows[i].size * stride)
            if i:
                fill(self, &rows[i], &rows[i - 1], width, odds + (i - 1) * width)
            else:
                values[LEAD] = 1
                fill(self, &rows[i], NULL, width, NULL)
            if i % 32 == 31:  # a draw compares values of one row only, so the scale is not kept
                rescale(values, rows[i].size * stride)
        return self._trace(end, height, width, random, path, at)

    cdef int _plan(self, Row* row, const Row* before, int held) except -1 nogil:
        """Lists the row's states and terms. Returns whether they are those of the row before."""
        cdef State* own = reserved_states(&self.states, row.states + self.size) + row.states
        cdef const State* earlier = <State*>self.states.data + (before.states if before else 0)
        cdef int k, s, null, first, most = self.counts[held] + self.counts[0] + 1
        most += before.size if before else 0
        reserved(&self.terms, most * most * sizeof(Term))
        self.count = 0
        if before:
            for k in range(self.counts[held]):
                own[row.size], first = self.taking[held][k], self.count
                self._add(row.size, own[row.size], earlier, 0, before.size)
                row.size += self.count > first
        row.arrived, self.arrivals = row.size, self.count
        self._add_runners(row, own)

        # A null column is reached from within its own cell, so it is folded into the run.
        for k in range(self.running, row.size):
            self._add(k, own[k], own, 0, row.arrived)
        for k in range(row.arrived, self.running):
            self._add(k, own[k], own, 0, row.arrived)
            self._add(k, own[k], own, self.running, row.size)
        self.joins = self.count
        for k in range(self.running, row.size):
            self._add(k, own[k], own, row.arrived, self.running)
        cdef int size = self.running - row.arrived
        cdef const State* runners = own + row.arrived
        cdef double* run = <double*>reserved(&self.run, 8 * size * size)
        cdef double weight
        for k in range(row.arrived, self.running):
            for s in range(size):
                run[s] = self.into[own[k], runners[s]]
            for null in range(self.running, row.size):
                weight = self.into[own[k], own[null]]
                if weight > 0:
                    for s in range(size):
                        run[s] += weight * self.through[own[null], runners[s]]
            run += size
        return before != NULL and before.size == row.size and not memcmp(
            own, earlier, row.size * sizeof(State)
        )

    cdef void _add_runners(self, Row* row, State* own) noexcept nogil:
        """The states that follow without a held column: those with a free residue, then null."""
        cdef uint8_t[MOST] possible
        cdef Py_ssize_t k, e, target, checked = 0, size = row.size
        cdef const Py_ssize_t* targets = &self.targets[0]
        cdef const uint8_t* columns = &self.columns[0]
        cdef int held = 7 & ~self.free
        memset(possible, 0, self.size)
        possible[self.size - 1] = True  # so End is never added
        while checked < size:
            for e in range(self.first_edges[own[checked]], self.first_edges[own[checked] + 1]):
                target = targets[e]
                if not (columns[target] & held or possible[target]):
                    possible[target], own[size], size = True, target, size + 1
            checked += 1
        self.running = row.size
        for k in range(self.counts[0]):
            if possible[self.taking[0][k]]:
                own[row.size] = self.taking[0][k]
                self.running += self.columns[own[row.size]] != OWN
                row.size += 1

    cdef inline void _add(
        self, int place, int state, const State* sources, int first, int last
    ) noexcept nogil:
        cdef int s, shift = (self.columns[state] & self.free) != 0
        cdef const double* weights = &self.into[state, 0]
        if self.columns[state] == OWN:
            weights = &self.through[state, 0]
        for s in range(first, last):
            if weights[sources[s]] > 0:
                (<Term*>self.terms.data)[self.count] = Term(
                    place * self.stride, s * self.stride - shift, weights[sources[s]]
                )
                self.count += 1

    cdef void _fill(
        self, const Row* row, const Row* before, Py_ssize_t width, const float* odds
    ) noexcept nogil:
        """One row of F, in the order that its terms need.

        First come the states with h = 1, from the row before. Those with f = 1 alone take their
        terms from these, and then from each other, cell by cell. Null columns, h = f = 0, are last.
        """
        cdef double* values = <double*>self.values.data + row.values + LEAD
        cdef const Term* terms = <Term*>self.terms.data
        cdef const State* states = <State*>self.states.data + row.states
        cdef double* paired
        cdef const double* earlier
        cdef Py_ssize_t k, j, cells = self.stride - LEAD
        if before:
            earlier = values - row.values + before.values
            add_terms(terms, terms + self.arrivals, earlier, values, cells)
            for k in range(row.arrived):
                if self.columns[states[k]] & self.free:
                    paired = values + k * self.stride + 1
                    for j in range(width):
                        paired[j] *= odds[j]
        add_terms(terms + self.arrivals, terms + self.joins, values, values, cells)
        run_along(
            self.running - row.arrived, <double*>self.run.data, values + row.arrived * self.stride,
            self.stride, width + 1,
        )
        add_terms(terms + self.joins, terms + self.count, values, values, cells)

    cdef Py_ssize_t _trace(
        self, int end, Py_ssize_t height, Py_ssize_t width, uint64_t* random, Buffer* path,
        Py_ssize_t at,
    ) except -2 nogil:
        cdef const Row* row = <Row*>self.rows.data + height
        cdef Py_ssize_t s, j = width, stop = at
        cdef const State* states
        cdef const double* values
        cdef double[MOST] weights
        cdef int state = end
        cdef State* out = reserved_states(path, at)
        while True:
            states = <State*>self.states.data + row.states
            values = <double*>self.values.data + row.values + LEAD + j
            for s in range(row.size):
                weights[s] = values[s * self.stride] * self.into[state, states[s]]
            s = drawn(weights, row.size, random)
            if s < 0 or not 1e-290 < weights[s] < 1e300:
                return -1
            if s == 0 and row == <Row*>self.rows.data:
                break
            state = states[s]
            out = reserved_states(path, stop + 1)
            out[stop], stop = state, stop + 1
            j -= (self.columns[state] & self.free) != 0
            row -= s < row.arrived
        for s in range((stop - at) // 2):
            out[at + s], out[stop - 1 - s] = out[stop - 1 - s], out[at + s]
        return stop


cdef cloned fill(
    Window window, const Row* row, const Row* before, Py_ssize_t width, const float* odds
) noexcept nogil:
    window._fill(row, before, width, odds)
    return 0

"""Felsenstein's pruning over an alignment's columns, a few at a time.

Each rate category has a scale of its own. A node with many children, or tied to others by branches
of length zero, adds logs instead: a symbol can fall far behind there and still win.
"""

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport uint8_t, uint64_t

from ..ehmm._buffer cimport heed_interrupt
from ..ehmm._random cimport drawn, mixed
from ._cells cimport PRESENT
from ._vectors cimport dot, times_matrix

import numpy as np

cdef enum:
    LANES = 32
    MOST_SYMBOLS = 64
    MOST_MULTIPLIED = 4  # children


@cython.final
cdef class Pruner:
    """Over the cells that `present` marks. `tables` is (node, category, parent, child).

    `profiles` has a row for each byte of `letters`. Not for several threads at once.
    """

    cdef const Py_ssize_t[::1] parents
    cdef const uint8_t[:, ::1] letters, present
    cdef const double[:, ::1] profiles
    cdef const double[:, :, :, ::1] tables, transposed
    cdef const double[::1] frequencies
    cdef const uint8_t[::1] tied, logged
    cdef const Py_ssize_t[::1] place  # among the inner nodes, or -1
    cdef double[:, :, :, ::1] inside  # inner node, lane, category, symbol; then the posterior
    cdef double[:, ::1] scales  # lane, category: logs; then the categories' posteriors
    cdef Py_ssize_t nodes, categories, symbols, start, lanes

    def __cinit__(self, parents, letters, present, profiles, tables, frequencies):
        self.nodes, self.categories, self.symbols = tables.shape[:3]
        if (
            not letters.shape == present.shape == (len(parents), letters.shape[1])
            or (len(parents), len(frequencies)) != (self.nodes, self.symbols)
            or profiles.shape != (256, self.symbols)
            or self.symbols > MOST_SYMBOLS
        ):
            raise ValueError("the arrays do not fit together")
        self.parents, self.letters, self.present = parents, letters, present
        self.profiles, self.frequencies = profiles, frequencies
        self.tables, self.transposed = tables, np.ascontiguousarray(tables.mT)
        children = np.bincount(parents[1:], minlength=self.nodes)
        # Below this, a few changes in a row would leave the range of a product.
        extreme = tables.min(axis=(1, 2, 3)) < 1e-30
        extreme[0] = False
        tied = (tables == np.eye(self.symbols)).all(axis=(1, 2, 3)) & extreme
        logged = (children > MOST_MULTIPLIED) | extreme & (children > 0)
        logged[parents[extreme]] = True
        self.tied, self.logged = tied.view(np.uint8), logged.view(np.uint8)
        self.place = np.where(children > 0, np.cumsum(children > 0) - 1, -1)
        self.inside = np.empty((np.count_nonzero(children), LANES, self.categories, self.symbols))
        self.scales = np.empty((LANES, self.categories))

    def sweep(
        self, double[:, :, :, ::1] slopes=None, double[::1] origins=None,
        float[:, ::1] posteriors=None, Py_ssize_t[::1] cursors=None,
        uint8_t[:, ::1] choices=None, seed=None,
    ):
        """Each column's log likelihood. The arguments are filled too, where given.

        `slopes` gets the tables' derivatives, transposed, and `origins` the symbols that start
        columns. Each present ancestor gets a row of `posteriors` from its cursor on, and in
        `choices` the index of its likeliest symbol or, with a seed, of one from a joint draw.
        """
        cdef Py_ssize_t columns = self.letters.shape[1], n, block = 0
        cdef double[::1] logs = np.zeros(columns)
        cdef bint draws = seed is not None, counts = slopes is not None
        cdef bint descends = counts or posteriors is not None or choices is not None
        cdef uint64_t stream = mixed(seed or 0)
        cdef uint64_t* random = &stream if draws else NULL
        with nogil:
            while block * LANES < columns:
                self.start = block * LANES
                self.lanes = min(LANES, columns - self.start)
                self._begin()
                for n in range(self.nodes - 1, -1, -1):
                    self._up(n)
                self._weigh(&logs[self.start], random)
                for n in range(self.nodes if descends else 0):
                    if counts:
                        self._down(n, &slopes[n, 0, 0, 0], &origins[0], NULL)
                    elif self.place[n] >= 0:
                        self._down(n, NULL, NULL, random)
                        self._report(n, posteriors, cursors, choices)
                block += 1
                if block % (1 + 20000 // self.nodes) == 0:
                    heed_interrupt()
        return logs.base

    cdef inline bint _has(self, Py_ssize_t n, Py_ssize_t lane) noexcept nogil:
        return n >= 0 and self.present[n, self.start + lane] & PRESENT

    cdef inline const double* _seen(self, Py_ssize_t n, Py_ssize_t lane) noexcept nogil:
        return &self.profiles[self.letters[n, self.start + lane], 0]

    cdef void _begin(self) noexcept nogil:
        cdef Py_ssize_t n, lane, k, a
        cdef const double* seen
        cdef double* own
        for lane in range(self.lanes):
            for k in range(self.categories):
                self.scales[lane, k] = 0
        for n in range(self.nodes):
            for lane in range(self.lanes if self.place[n] >= 0 else 0):
                if self._has(n, lane):
                    seen = self._seen(n, lane)
                    for k in range(self.categories):
                        own = &self.inside[self.place[n], lane, k, 0]
                        for a in range(self.symbols):
                            own[a] = seen[a]
                        for a in range(self.symbols if self.logged[n] else 0):
                            own[a] = 0 if seen[a] == 1 else log(seen[a])

    cdef void _up(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t lane, k, a, size = self.symbols, parent = self.parents[n]
        cdef double[MOST_SYMBOLS] message
        cdef double* own
        cdef double* above
        cdef bint inner = self.place[n] >= 0, joined
        for lane in range(self.lanes):
            if not self._has(n, lane):
                continue
            joined = self._has(parent, lane)
            for k in range(self.categories):
                own = &self.inside[self.place[n], lane, k, 0] if inner else <double*>self._seen(
                    n, lane
                )
                above = &self.inside[self.place[parent], lane, k, 0] if joined else NULL
                if inner and joined and self.tied[n]:
                    for a in range(size):
                        above[a] += own[a]
                    continue
                if inner:
                    self.scales[lane, k] += rescale(own, size, self.logged[n], &self.frequencies[0])
                if not joined:
                    self.scales[lane, k] += log(dot(size, own, &self.frequencies[0]))
                    continue
                times_matrix(size, <const double*>own, &self.transposed[n, k, 0, 0], message)
                if self.logged[parent]:
                    for a in range(size):
                        above[a] += log(message[a])
                else:
                    for a in range(size):
                        above[a] *= message[a]

    cdef void _weigh(self, double* logs, uint64_t* random) noexcept nogil:
        cdef Py_ssize_t lane, k, chosen
        cdef double* shares
        cdef double total
        for lane in range(self.lanes):
            shares, total = &self.scales[lane, 0], 0
            logs[lane] = rescale(shares, self.categories, True, NULL)
            for k in range(self.categories):
                total += shares[k]
            logs[lane] += log(total / self.categories)
            chosen = drawn(shares, self.categories, random) if random != NULL else -1
            for k in range(self.categories):
                shares[k] = k == chosen if random != NULL else shares[k] / total

    cdef void _down(
        self, Py_ssize_t n, double* slopes, double* origins, uint64_t* random
    ) noexcept nogil:
        """Turns the node's inside vectors into posteriors, joint with the category."""
        cdef Py_ssize_t lane, k, a, b, size = self.symbols, parent = self.parents[n]
        cdef double[MOST_SYMBOLS] ratios, outside
        cdef double* own
        cdef const double* above
        cdef double share
        cdef bint inner = self.place[n] >= 0, joined
        for lane in range(self.lanes):
            if not self._has(n, lane):
                continue
            joined = self._has(parent, lane)
            for k in range(self.categories):
                own = &self.inside[self.place[n], lane, k, 0] if inner else <double*>self._seen(
                    n, lane
                )
                above = &self.inside[self.place[parent], lane, k, 0] if joined else NULL
                if joined and self.tied[n]:
                    for a in range(size if inner else 0):
                        own[a] = above[a]
                    continue
                if joined:
                    times_matrix(size, <const double*>own, &self.transposed[n, k, 0, 0], ratios)
                    for a in range(size):
                        ratios[a] = above[a] / max(ratios[a], 1e-305)
                    for b in range(size if slopes != NULL else 0):
                        for a in range(size if own[b] != 0 else 0):
                            slopes[(k * size + b) * size + a] += ratios[a] * own[b]
                    if inner:
                        times_matrix(size, <const double*>ratios, &self.tables[n, k, 0, 0], outside)
                else:
                    share = self.scales[lane, k] / max(dot(size, own, &self.frequencies[0]), 1e-305)
                    for a in range(size):
                        outside[a] = self.frequencies[a] * share
                    for a in range(size if origins != NULL else 0):
                        origins[a] += outside[a] * own[a]
                for a in range(size if inner else 0):
                    own[a] *= outside[a]
                if random != NULL:
                    b = drawn(own, size, random)
                    for a in range(size):
                        own[a] = a == b

    cdef void _report(
        self, Py_ssize_t n, float[:, ::1] posteriors, Py_ssize_t[::1] cursors,
        uint8_t[:, ::1] choices,
    ) noexcept nogil:
        cdef Py_ssize_t lane, k, a, best
        cdef double[MOST_SYMBOLS] total
        for lane in range(self.lanes):
            if not self._has(n, lane):
                continue
            best = 0
            for a in range(self.symbols):
                total[a] = self.inside[self.place[n], lane, 0, a]
                for k in range(1, self.categories):
                    total[a] += self.inside[self.place[n], lane, k, a]
                best = a if total[a] > total[best] else best
            if choices is not None:
                choices[n, self.start + lane] = best
            if posteriors is not None:
                for a in range(self.symbols):
                    posteriors[cursors[n], a] = total[a]
                cursors[n] += 1


cdef inline double rescale(
    double* values, Py_ssize_t size, bint logged, const double* frequencies
) noexcept nogil:
    """Leaves plain numbers of a safe size, and returns the log of the factor taken out."""
    cdef Py_ssize_t a
    cdef double top = -INFINITY
    if logged:
        for a in range(size):
            top = max(top, values[a])
        for a in range(size):
            values[a] = exp(values[a] - top) if top > -INFINITY else 0
        return top
    top = dot(size, <const double*>values, frequencies)
    if top > 1e-30 or top == 0:
        return 0
    for a in range(size):
        values[a] /= top
    return log(top)

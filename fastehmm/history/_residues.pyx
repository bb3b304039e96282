"""Felsenstein's pruning over the cells that have a residue, a block of columns at a time.

Each rate category has a scale of its own. A node with many children, or tied to others by branches
of length zero, adds logs instead: a symbol can fall far behind there and still win.
"""

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..ehmm._buffer cimport heed_interrupt
from ..ehmm._hints cimport cloned
from ..ehmm._random cimport drawn, mixed
from ._cells cimport PRESENT, next_cell
from ._vectors cimport add_multiple, dot, multiply, times_matrix

import numpy as np

cdef enum:
    FULL_COLUMNS = 24  # a block has as many cells as so many columns without gaps
    WIDEST = 2048
    MOST_SYMBOLS = 64
    MOST_MULTIPLIED = 4  # children


cdef struct Cell:
    int32_t lane  # its column in the block
    int32_t own, above  # its place in `inside` and its parent's, or -1
    int32_t letter


@cython.final
cdef class Pruner:
    """Over the cells that `present` marks. `tables` is (node, category, parent, child).

    `profiles` has a row for each byte of `letters`. Not for several threads at once.
    """

    cdef const Py_ssize_t[::1] parents, children
    cdef const uint8_t[:, ::1] letters, present
    cdef const double[:, ::1] profiles
    cdef const Py_ssize_t[::1] only_symbol  # of each letter, or -1
    cdef const double[:, :, :, ::1] tables, transposed
    cdef const double[::1] frequencies
    cdef const uint8_t[::1] tied, logged
    cdef Cell[::1] cells  # the block's, by node
    cdef Py_ssize_t[::1] first  # of each node's cells
    cdef double[:, :, ::1] inside  # inner cell, category, symbol; then the posterior
    cdef double[:, ::1] scales  # lane, category: logs; then the categories' posteriors
    cdef Py_ssize_t nodes, categories, symbols, start, lanes
    cdef double[::1] logs, origins  # these and the rest are a sweep's
    cdef double[:, :, :, ::1] slopes
    cdef float[:, ::1] posteriors
    cdef Py_ssize_t[::1] cursors
    cdef uint8_t[:, ::1] choices
    cdef uint64_t random
    cdef bint draws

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
        is_plain = (profiles.sum(axis=1) == 1) & (profiles.max(axis=1) == 1)
        self.only_symbol = np.where(is_plain, profiles.argmax(axis=1), -1)
        self.tables, self.transposed = tables, np.ascontiguousarray(tables.mT)
        self.children = children = np.bincount(parents[1:], minlength=self.nodes)
        # Below this, a few changes in a row would leave the range of a product.
        extreme = tables.min(axis=(1, 2, 3)) < 1e-30
        extreme[0] = False
        tied = extreme.copy()
        tied[extreme] = (tables[extreme] == np.eye(self.symbols)).all(axis=(1, 2, 3))
        logged = (children > MOST_MULTIPLIED) | extreme & (children > 0)
        logged[parents[extreme]] = True
        self.tied, self.logged = tied.view(np.uint8), logged.view(np.uint8)
        self.cells = np.empty(FULL_COLUMNS * self.nodes, "i4,i4,i4,i4")
        self.first = np.zeros(self.nodes + 1, np.intp)
        inner_cells = FULL_COLUMNS * np.count_nonzero(children)
        self.inside = np.empty((inner_cells, self.categories, self.symbols))
        self.scales = np.empty((WIDEST, self.categories))

    def sweep(
        self, slopes=None, origins=None, posteriors=None, cursors=None, chooses=False, seed=None
    ):
        """Each column's log likelihood. The arguments are filled too, where given.

        `slopes` gets the tables' derivatives, transposed, and `origins` the symbols that start
        columns. Each present ancestor gets a row of `posteriors` from its cursor on, and if
        `chooses`, its 1 in `present` becomes 1 + 2 x the index of its likeliest symbol or, with a
        seed, of one from a joint draw.
        """
        cdef Py_ssize_t columns = self.letters.shape[1], work = 0
        self.logs, self.slopes, self.origins = np.zeros(columns), slopes, origins
        self.posteriors, self.cursors = posteriors, cursors
        self.choices = self.present.base if chooses else None
        self.draws, self.random = seed is not None, mixed(seed or 0)
        self.start, self.lanes = 0, FULL_COLUMNS
        with nogil:
            while self.start < columns:
                self.lanes = min(self.lanes, columns - self.start)
                while not self._list_cells():
                    self.lanes = max(self.lanes // 2, FULL_COLUMNS)
                sweep_block(self)
                self.start, work = self.start + self.lanes, work + self.nodes
                if 2 * self.first[self.nodes] < self.cells.shape[0]:
                    self.lanes = min(self.lanes * 3 // 2, WIDEST)
                if work > 20000:
                    work = heed_interrupt()
        return self.logs.base

    cdef bint _list_cells(self) noexcept nogil:
        """False if they do not fit."""
        cdef Py_ssize_t n, lane, parent, cursor, size = 0, inner = 0, room = self.inside.shape[0]
        cdef const uint8_t* row
        cdef Cell* cell
        for n in range(self.nodes):
            row, parent = &self.present[n, self.start], max(self.parents[n], 0)
            lane, cursor = next_cell(row, row, PRESENT, 0, self.lanes), self.first[parent]
            while lane < self.lanes:
                if size == self.cells.shape[0] or inner + (self.children[n] > 0) > room:
                    return False
                cell, size = &self.cells[size], size + 1
                cell[0] = Cell(lane, -1, -1, self.letters[n, self.start + lane])
                if self.children[n]:
                    cell.own, inner = inner, inner + 1
                if n and self.present[parent, self.start + lane] & PRESENT:
                    while self.cells[cursor].lane < lane:
                        cursor += 1
                    cell.above = self.cells[cursor].own
                lane = next_cell(row, row, PRESENT, lane + 1, self.lanes)
            self.first[n + 1] = size
        return True

    cdef inline void _block(self, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t n
        cdef bint reports = self.posteriors is not None or self.choices is not None
        self._begin(size)
        for n in range(self.nodes - 1, -1, -1):
            self._up(n, size)
        self._weigh()
        for n in range(self.nodes):
            if self.slopes is not None or reports and self.children[n]:
                self._down(n, size)
            if reports and self.children[n]:
                self._report(n, size)

    cdef inline double* _vector(self, Cell cell, Py_ssize_t k) noexcept nogil:
        if cell.own >= 0:
            return &self.inside[cell.own, k, 0]
        return <double*>&self.profiles[cell.letter, 0]

    cdef inline const double* _message(
        self, Py_ssize_t n, Cell cell, Py_ssize_t k, Py_ssize_t size, double* room
    ) noexcept nogil:
        """The likelihood of what is below the branch, for each of the parent's symbols."""
        if cell.own < 0 and self.only_symbol[cell.letter] >= 0:
            return &self.transposed[n, k, self.only_symbol[cell.letter], 0]
        times_matrix(size, <const double*>self._vector(cell, k), &self.transposed[n, k, 0, 0], room)
        return room

    cdef inline void _begin(self, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t n, i, k, a
        cdef const double* seen
        cdef double* own
        for i in range(self.lanes):
            for k in range(self.categories):
                self.scales[i, k] = 0
        for n in range(self.nodes):
            for i in range(self.first[n], self.first[n + 1] if self.children[n] else 0):
                seen = &self.profiles[self.cells[i].letter, 0]
                for k in range(self.categories):
                    own = &self.inside[self.cells[i].own, k, 0]
                    for a in range(size):
                        own[a] = seen[a]
                    for a in range(size if self.logged[n] else 0):
                        own[a] = 0 if seen[a] == 1 else log(seen[a])

    cdef inline void _up(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t i, k, a
        cdef double[MOST_SYMBOLS] room
        cdef const double* message
        cdef const double* frequencies = &self.frequencies[0]
        cdef double* own
        cdef double* above
        cdef Cell cell
        for k in range(self.categories):
            for i in range(self.first[n], self.first[n + 1]):
                cell = self.cells[i]
                own = self._vector(cell, k)
                above = &self.inside[cell.above, k, 0] if cell.above >= 0 else NULL
                if cell.own >= 0 and above != NULL and self.tied[n]:
                    for a in range(size):
                        above[a] += own[a]
                    continue
                if cell.own >= 0:
                    self.scales[cell.lane, k] += rescale(own, size, self.logged[n], frequencies)
                if above == NULL:
                    self.scales[cell.lane, k] += log(dot(size, own, frequencies))
                    continue
                message = self._message(n, cell, k, size, room)
                if self.logged[self.parents[n]]:
                    for a in range(size):
                        above[a] += log(message[a])
                else:
                    multiply(size, above, message)

    cdef inline void _weigh(self) noexcept nogil:
        cdef Py_ssize_t lane, k, chosen
        cdef double* shares
        cdef double total, top
        for lane in range(self.lanes):
            shares, total = &self.scales[lane, 0], 0
            top = rescale(shares, self.categories, True, NULL)
            for k in range(self.categories):
                total += shares[k]
            self.logs[self.start + lane] = top + log(total / self.categories)
            chosen = drawn(shares, self.categories, &self.random) if self.draws else -1
            for k in range(self.categories):
                shares[k] = k == chosen if self.draws else shares[k] / total

    cdef inline void _down(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        """Turns the node's inside vectors into posteriors, joint with the category."""
        cdef Py_ssize_t i, k, a, chosen
        cdef double[MOST_SYMBOLS] ratios, outside, room
        cdef double* own
        cdef const double* above
        cdef const double* message
        cdef const double* frequencies = &self.frequencies[0]
        cdef double share
        cdef Cell cell
        for k in range(self.categories):
            for i in range(self.first[n], self.first[n + 1]):
                cell = self.cells[i]
                own = self._vector(cell, k)
                above = &self.inside[cell.above, k, 0] if cell.above >= 0 else NULL
                if above != NULL and self.tied[n]:
                    for a in range(size if cell.own >= 0 else 0):
                        own[a] = above[a]
                    continue
                if above != NULL:
                    message = self._message(n, cell, k, size, room)
                    for a in range(size):
                        ratios[a] = above[a] / (message[a] + 1e-305)
                    if self.slopes is not None:
                        self._count(&self.slopes[n, k, 0, 0], cell, own, ratios, size)
                    if cell.own >= 0:
                        times_matrix(size, <const double*>ratios, &self.tables[n, k, 0, 0], outside)
                else:
                    share = self.scales[cell.lane, k] / max(dot(size, own, frequencies), 1e-305)
                    for a in range(size):
                        outside[a] = frequencies[a] * share
                    for a in range(size if self.origins is not None else 0):
                        self.origins[a] += outside[a] * own[a]
                if cell.own >= 0:
                    multiply(size, own, outside)
                    if self.draws:
                        chosen = drawn(own, size, &self.random)
                        for a in range(size):
                            own[a] = a == chosen

    cdef inline void _count(
        self, double* slopes, Cell cell, const double* own, const double* ratios, Py_ssize_t size
    ) noexcept nogil:
        cdef Py_ssize_t b, only = self.only_symbol[cell.letter] if cell.own < 0 else -1
        if only >= 0:
            add_multiple(size, slopes + only * size, 1, ratios)
        else:
            for b in range(size):
                add_multiple(size, slopes + b * size, own[b], ratios)

    cdef inline void _report(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t i, k, a, best
        cdef double[MOST_SYMBOLS] total
        cdef double top
        cdef const double* own
        cdef float* row
        for i in range(self.first[n], self.first[n + 1]):
            own, best = &self.inside[self.cells[i].own, 0, 0], 0
            for a in range(size):
                total[a] = own[a]
            for k in range(1, self.categories):
                for a in range(size):
                    total[a] += own[k * size + a]
            if self.choices is not None:
                top = total[0]
                for a in range(1, size):
                    best, top = a if total[a] > top else best, max(top, total[a])
                self.choices[n, self.start + self.cells[i].lane] = PRESENT + 2 * best
            if self.posteriors is not None:
                row = &self.posteriors[self.cursors[n], 0]
                for a in range(size):
                    row[a] = total[a]
                self.cursors[n] += 1


cdef cloned sweep_block(Pruner pruner) noexcept nogil:
    """With a constant size, the loops over symbols unroll."""
    if pruner.symbols == 4:
        pruner._block(4)
    elif pruner.symbols == 20:
        pruner._block(20)
    else:
        pruner._block(pruner.symbols)
    return 0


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

"""Runs a sweep's steps in reverse, for the posterior use of every term and emission."""

cimport cython
from libc.string cimport memcpy, memset

from ..ehmm._memory cimport allocate
from ._lattice cimport MOST_MOVES, MOST_SEQUENCES, Lattice, coordinate, last_lane, residue
from ._steps cimport CELL, HISTORY, MARGIN, Code, at
from ._sweep cimport Sweep

import numpy as np

cdef double NEGLIGIBLE = 1e-16  # of an emission count

cdef enum:  # the columns of the layout's `labels`
    MOVE
    TENSOR_START
    COUNTS_START


@cython.final
cdef class Adjoint:
    """Gathers, strip by strip from the last, whatever it is given room for.

    `uses` is by instruction and term. Columns above `threshold` go to `cells` (the cell's flat
    index, then 8 bits of move) and `probabilities`; when those fill up, the threshold rises.
    `emitted` takes each label's counts, laid out like its tensor, and `residues` each axis's
    posterior symbols. `sole` is each residue's one possible symbol, or -1.
    """

    cdef Sweep sweep
    cdef Lattice lattice
    cdef double* base[HISTORY + MOST_MOVES]
    cdef double** entry
    cdef double* ring
    cdef double* sink
    cdef double* posteriors
    cdef double* by_move
    cdef double* scratch
    cdef Py_ssize_t ring_size, cell_size
    cdef double[:, ::1] from_below, for_above  # the adjoints of the seams
    cdef Py_ssize_t below, above
    cdef const long long[:, ::1] labels
    cdef const double[::1] tensors
    cdef double[:, :, ::1] uses
    cdef long long[::1] cells
    cdef double[::1] probabilities, emitted
    cdef const Py_ssize_t[:, ::1] sole
    cdef double[:, :, ::1] residues
    cdef readonly double threshold
    cdef readonly Py_ssize_t size
    cdef list _owner

    def __cinit__(
        self, Sweep sweep not None, *, double[:, :, ::1] uses=None, long long[::1] cells=None,
        double[::1] probabilities=None, double threshold=0, double[::1] emitted=None,
        const Py_ssize_t[:, ::1] sole=None, double[:, :, ::1] residues=None,
    ):
        cdef Lattice lattice = sweep.lattice
        self.sweep, self.lattice, self.uses, self._owner = sweep, lattice, uses, []
        self.cells, self.probabilities, self.threshold = cells, probabilities, threshold
        self.emitted, self.sole, self.residues = emitted, sole, residues
        layout = lattice.loaded.program.layout
        self.labels, self.tensors = layout.labels, lattice.tensors
        self.ring_size = min(sweep.capacity, lattice.depth)
        self.cell_size = (lattice.cell_rows + self.labels.shape[0]) * lattice.pitch + MARGIN
        self.base[CELL] = <double*>allocate(self._owner, 8 * self.cell_size)
        self.posteriors = self.base[CELL] + lattice.cell_rows * lattice.pitch + MARGIN
        self.ring = <double*>allocate(self._owner, 8 * (self.ring_size + 1) * sweep.entry_size)
        self.sink = self.ring + self.ring_size * sweep.entry_size
        memset(self.ring, 0, 8 * (self.ring_size + 1) * sweep.entry_size)
        self.by_move = <double*>allocate(self._owner, 8 * MOST_MOVES * lattice.width)
        self.scratch = <double*>allocate(self._owner, 8 * layout.largest_tensor)
        self.entry = <double**>allocate(
            self._owner, (lattice.steps + 2) * sizeof(double*)
        ) + 1
        self.from_below = np.zeros((0, 1))

    def cross_strip(self, Py_ssize_t first, Py_ssize_t stop):
        """Run back over the held steps `first` to `stop`; each call takes the next ones down."""
        cdef Sweep sweep = self.sweep
        cdef const Py_ssize_t* steps = sweep.step_of + sweep.first_entry
        cdef Py_ssize_t k
        if stop == sweep.kept:
            self.for_above = np.zeros((sweep.top.size, self.lattice.crossing_rows + 1))
            self.below, self.above = sweep.bottom.size - 1, sweep.top.size - 1
            for k in range(sweep.kept):
                self.entry[steps[k]] = self.ring + k % self.ring_size * sweep.entry_size
        with nogil:
            # With F as in _steps.pxd and A = d log(total) / dF: A[End, last cell] = 1 / total, and
            #     A[source, c - move] += weight · emission[label, c] · A[v, c]
            # for each term of each node v. What is added, times F[source, c - move], is the
            # term's posterior at c. Only later steps read a step, so its A is whole in its turn.
            for k in range(stop - 1, first - 1, -1):
                self.reverse(steps[k])
        if first == 0:
            self.from_below = self.for_above

    def unpack(self, int[:, ::1] cells, unsigned char[::1] moves):
        """Write where each column ends, in sequences read the other way than by this sweep."""
        cdef Py_ssize_t i, d, move, cell, position, times = self.lattice.last_time + 1
        with nogil:
            for i in range(self.size):
                cell, move = self.cells[i] // MOST_MOVES, self.cells[i] % MOST_MOVES
                moves[i] = move
                for d in range(self.lattice.axes):
                    position = cell // times
                    if d:
                        position = coordinate(&self.lattice.axis[d], cell % times)
                    cells[i, d] = self.lattice.axis[d].length - position + (move >> d & 1)

    cdef void reverse(self, Py_ssize_t step) noexcept nogil:
        cdef Py_ssize_t row, m, move, earlier
        cdef Py_ssize_t width = self.lattice.width, pitch = self.lattice.pitch
        cdef double* rows = self.entry[step]
        cdef Code code = self.lattice.whole
        if self.below >= 0 and self.sweep.bottom.time[self.below] == step - width + 1:
            for row in range(self.lattice.crossing_rows):
                rows[row * pitch + MARGIN + width - 1] += self.from_below[self.below, row]
            self.below -= 1
        if self.above >= 0 and self.sweep.top.time[self.above] == step + 1:
            for row in range(self.lattice.crossing_rows):
                self.for_above[self.above, row] = rows[row * pitch + MARGIN - 1]
            self.above -= 1
        if not (self.sweep.is_last(step) or any_nonzero(rows, self.sweep.entry_size)):
            return

        self.sweep.recompute(step, True)
        memset(self.base[CELL], 0, 8 * self.cell_size)
        self.base[HISTORY] = rows
        for m in range(self.lattice.moves):
            move, earlier = self.lattice.move[m], step - self.lattice.delay[m]
            self.base[HISTORY + move] = (
                self.sink if self.sweep.entry[earlier] == self.sweep.nothing
                else self.entry[earlier]
            ) - (move & 1)
        if self.sweep.is_last(step):
            m = last_lane(self.lattice)
            at(self.base, self.lattice.end)[m] = 1 / at(self.sweep.base, self.lattice.end)[m]
        else:
            code.size = self.lattice.reversing
        self.lattice.kernels.adjoint(
            &code, self.sweep.base, self.base,
            NULL if self.uses is None else &self.uses[0, 0, 0], self.posteriors,
        )
        memset(rows, 0, 8 * self.sweep.entry_size)
        if self.cells is not None:
            self.note_columns(step)
        if self.emitted is not None:
            self.note_emissions(step)

    cdef inline Py_ssize_t position(self, Py_ssize_t lane) noexcept nogil:
        return self.sweep.strip * self.lattice.width + lane - self.lattice.first_lane

    cdef void note_columns(self, Py_ssize_t step) noexcept nogil:
        cdef Py_ssize_t label, m, lane, width = self.lattice.width
        cdef double* total
        cdef const double* row
        for m in range(self.lattice.moves):
            memset(self.by_move + self.lattice.move[m] * width, 0, 8 * width)
        # P(a column with this move ends at this cell) = Σ of the posteriors of the move's labels.
        for label in range(self.labels.shape[0]):
            total = self.by_move + self.labels[label, MOVE] * width
            row = self.posteriors + label * self.lattice.pitch
            for lane in range(width):
                total[lane] += row[lane]
        for m in range(self.lattice.moves):
            total = self.by_move + self.lattice.move[m] * width
            for lane in range(width):
                if total[lane] > self.threshold:
                    self.cells[self.size] = self.lattice.move[m] + MOST_MOVES * (
                        self.position(lane) * (self.lattice.last_time + 1) + step - lane
                    )
                    self.probabilities[self.size] = total[lane]
                    self.size += 1
                    while self.size == self.cells.shape[0]:
                        self.raise_threshold()

    cdef void raise_threshold(self) noexcept nogil:
        cdef Py_ssize_t i, kept = 0
        self.threshold = max(4 * self.threshold, 1e-24)
        for i in range(self.size):
            if self.probabilities[i] > self.threshold:
                self.cells[kept], self.probabilities[kept] = self.cells[i], self.probabilities[i]
                kept += 1
        self.size = kept

    cdef void note_emissions(self, Py_ssize_t step) noexcept nogil:
        cdef Py_ssize_t place[MOST_SEQUENCES]
        cdef Py_ssize_t label, lane, d
        cdef double posterior
        cdef Py_ssize_t width = self.lattice.width, pitch = self.lattice.pitch
        cdef double* total = self.by_move
        cdef const double* rows = self.posteriors
        memset(total, 0, 8 * width)
        for label in range(self.labels.shape[0]):
            for lane in range(width):
                total[lane] += rows[label * pitch + lane]
        for lane in range(width):
            if total[lane] > NEGLIGIBLE:
                place[0] = self.position(lane)
                for d in range(1, self.lattice.axes):
                    place[d] = coordinate(&self.lattice.axis[d], step - lane)
                for label in range(self.labels.shape[0]):
                    posterior = rows[label * pitch + lane]
                    if posterior > NEGLIGIBLE:
                        self.share(label, place, posterior)

    cdef inline void share(
        self, Py_ssize_t label, const Py_ssize_t* place, double posterior
    ) noexcept nogil:
        """Split a column's posterior among the symbols that its residues may be.

        The share of (a, b, ...) is in proportion to tensor[a, b, ...] profile[a] profile[b] ...
        """
        cdef Py_ssize_t move = self.labels[label, MOVE], symbols = self.lattice.symbols
        cdef double* counts = &self.emitted[self.labels[label, COUNTS_START]]
        cdef const double* profile
        cdef Py_ssize_t d, i, a, index = 0, size = 1, stride
        cdef double total = 0
        cdef bint certain = self.residues is None
        for d in range(self.lattice.axes):
            if move >> d & 1:
                certain &= self.sole[d, place[d]] >= 0
                index += self.sole[d, place[d]] * size
                size *= symbols
        if certain:
            counts[index] += posterior
            return
        memcpy(self.scratch, &self.tensors[self.labels[label, TENSOR_START]], 8 * size)
        stride = 1
        for d in range(self.lattice.axes):
            if move >> d & 1:
                profile = residue(&self.lattice.axis[d], place[d])
                for index in range(size // stride // symbols):
                    for a in range(symbols):
                        for i in range(stride):
                            self.scratch[(index * symbols + a) * stride + i] *= profile[a]
                stride *= symbols
        for i in range(size):
            total += self.scratch[i]
        for i in range(size):
            self.scratch[i] *= posterior / total
            counts[i] += self.scratch[i]
        if self.residues is None:
            return
        stride = 1
        for d in range(self.lattice.axes):
            if move >> d & 1:
                for i in range(size):
                    self.residues[d, place[d], i // stride % symbols] += self.scratch[i]
                stride *= symbols


cdef inline bint any_nonzero(const double* values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        if values[i] != 0:
            return True
    return False

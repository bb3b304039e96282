"""Which of the open cells are in real doubt. Arrays are nodes x columns."""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from ..ehmm._buffer cimport heed_interrupt
from ._cells cimport ABSENT, OPEN, PRESENT, STATUS, next_cell, on_line

import numpy as np

cdef enum:
    LANES = 128  # columns screened together
    BEFORE = 2  # shifts to the events next to a cell on its branch, in the sparest history
    AFTER = 4
    NEIGHBOURS = 15 << BEFORE
    DELETED = 1
    INSERTED = 2
    # Below most cells are only gaps with no event beside them, which is alike in every column.
    SPECIAL = 64
    WEIGHED = 128  # the cell has gains of its own

cdef enum:  # the columns of `costs`
    MATCH_COST
    DELETE_COST
    INSERT_COST
    INSERT_AFTER_DELETE_COST

cdef double KNOWN = 1e12
FORBIDDEN = 1e6  # the cost of a step with no weight
cdef double NEVER = FORBIDDEN


def screen(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, const int32_t[::1] top,
    const double[:, ::1] costs, double cutoff, uint8_t[:, ::1] status,
):
    """Settle each open cell whose other value costs `cutoff` more than the best pattern does.

    `costs[n]` is -log weight of M, D and I, and of I straight after D. A cell stays open unless
    two views agree: each column alone, and with the events beside it free to extend into it.
    Returns whether only impossible patterns were lost.
    """
    cdef Screen own = Screen()
    own.begin(parents, ends, top, costs, cutoff, status)
    cdef Py_ssize_t n, block, nodes = status.shape[0], columns = status.shape[1]
    if not columns:
        return True
    with nogil:
        for n in range(nodes - 1, -1, -1):
            own.mark(n)
        for block in range((columns + LANES - 1) // LANES):
            own.start, own.lanes = block * LANES, min(LANES, columns - block * LANES)
            for n in range(nodes - 1, -1, -1):
                own.up(n)
            for n in range(nodes):
                own.down(n)
            if block % (1 + 100000 // nodes) == 0:
                heed_interrupt()
        clear_marks(&status[0, 0], nodes * columns)
    return own.exact


@cython.final
cdef class Screen:
    """Min-sum up the tree and down. A gain is the cost with a residue less the cost without."""

    cdef const Py_ssize_t[::1] parents, ends
    cdef const int32_t[::1] top
    cdef const double[:, ::1] costs
    cdef uint8_t[:, ::1] status
    cdef double[:, :, ::1] gains  # node, lane, view
    cdef double[::1] plain_gains  # of cells that are not special
    cdef double cutoff
    cdef Py_ssize_t start, lanes
    cdef bint exact

    cdef int begin(
        self, const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, const int32_t[::1] top,
        const double[:, ::1] costs, double cutoff, uint8_t[:, ::1] status,
    ) except -1:
        self.parents, self.ends, self.top, self.costs = parents, ends, top, costs
        self.cutoff, self.status, self.exact = cutoff, status, True
        self.gains, self.plain_gains = np.empty((len(parents), LANES, 2)), np.zeros(len(parents))
        return 0

    cdef void mark(self, Py_ssize_t n) noexcept nogil:
        """After the node's children."""
        cdef Py_ssize_t c, columns = self.status.shape[1], parent = self.parents[n]
        cdef uint8_t* row = &self.status[n, 0]
        cdef uint8_t plain = OPEN if self.ends[n] > n + 1 else ABSENT
        if not n:
            for c in range(columns):
                row[c] |= SPECIAL
            return
        cdef uint8_t* above = &self.status[parent, 0]
        mark_neighbours(row, above, columns)
        for c in range(columns):
            row[c] |= SPECIAL * (row[c] != plain)
            above[c] |= row[c] & SPECIAL
        self.plain_gains[parent] += min(
            self.costs[n, MATCH_COST] + (self.plain_gains[n] if plain else KNOWN),
            self.costs[n, DELETE_COST],
        )

    cdef inline void weigh(self, Py_ssize_t n, Py_ssize_t lane, Branch* out) noexcept nogil:
        """The branch's costs, the gains from below it, and what those tell its parent."""
        cdef uint8_t cell = self.status[n, self.start + lane]
        cdef int view
        cdef bint line = on_line(n, self.ends[n], self.top[self.start + lane])
        step_costs(&self.costs[n, 0], cell, line, out)
        for view in range(2):
            if not cell & OPEN:
                out.gain[view] = -KNOWN if cell & PRESENT else KNOWN
            elif cell & SPECIAL:
                out.gain[view] = self.gains[n, lane, view]
            else:
                out.gain[view] = self.plain_gains[n]
            out.message[view] = min(self.costs[n, MATCH_COST] + out.gain[view], out.delete[view])
            out.message[view] -= min(out.insert[view] + out.gain[view], 0)

    cdef void up(self, Py_ssize_t n) noexcept nogil:
        cdef const uint8_t* row = &self.status[n, self.start]
        cdef Py_ssize_t child, lane = next_cell(row, row, SPECIAL, 0, self.lanes)
        cdef Branch branch
        # With M, D and I the costs on a child's branch, and a known cell's gain infinite:
        #     gain(n) = Σ message(child),  message = min(M + gain, D) - min(I + gain, 0)
        while lane < self.lanes:
            if row[lane] & OPEN:
                self.gains[n, lane, 0] = self.gains[n, lane, 1] = 0
                child = n + 1
                while child < self.ends[n]:
                    self.weigh(child, lane, &branch)
                    self.gains[n, lane, 0] += branch.message[0]
                    self.gains[n, lane, 1] += branch.message[1]
                    child = self.ends[child]
            lane = next_cell(row, row, SPECIAL, lane + 1, self.lanes)

    cdef void down(self, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t lane, lanes = self.lanes, parent = max(self.parents[n], 0)
        cdef uint8_t* row = &self.status[n, self.start]
        cdef const uint8_t* over = &self.status[parent, self.start]
        cdef double* gain
        cdef double above
        cdef int view
        cdef Branch branch
        for lane in range(lanes):  # a plain cell under a gap is a gap
            row[lane] *= (row[lane] != OPEN) | ((over[lane] & STATUS) != ABSENT)
        lane = next_cell(row, row, OPEN, 0, lanes)
        # The rest of the tree adds its part. With above = whole gain(parent) - message(n):
        #     whole gain(n) = gain(n) + min(above + M, I) - min(above + D, 0)
        while lane < lanes:
            self.weigh(n, lane, &branch)
            gain = &self.gains[n, lane, 0]
            for view in range(2):
                if n and over[lane] & WEIGHED:
                    above = self.gains[parent, lane, view] - branch.message[view]
                else:
                    above = -KNOWN if n and over[lane] & PRESENT else KNOWN
                gain[view] = branch.gain[view] + (
                    min(above + self.costs[n, MATCH_COST], branch.insert[view])
                    - min(above + branch.delete[view], 0)
                )
            if min(gain[0], gain[1]) > self.cutoff or max(gain[0], gain[1]) < -self.cutoff:
                self.exact &= max(gain[0], -gain[0]) > NEVER / 2
                row[lane] = WEIGHED | (ABSENT if gain[0] > 0 else PRESENT)
            else:
                row[lane] = WEIGHED | OPEN
            lane = next_cell(row, row, OPEN, lane + 1, lanes)


cdef struct Branch:  # in both views
    double[2] delete, insert, gain, message


cdef inline void step_costs(
    const double* costs, uint8_t cell, bint line, Branch* out
) noexcept nogil:
    """Only off the line can a branch delete, and only on it insert."""
    cdef int before = cell >> BEFORE & 3, after = cell >> AFTER & 3
    out.delete[0] = out.delete[1] = KNOWN * KNOWN if line else costs[DELETE_COST]
    out.insert[0] = out.insert[1] = costs[INSERT_COST] if line else KNOWN * KNOWN
    if line and cell & NEIGHBOURS:
        if before == DELETED and costs[INSERT_AFTER_DELETE_COST] >= NEVER:
            out.insert[1] = NEVER
        elif before == INSERTED or after == INSERTED:
            out.insert[1] = 0
    elif cell & NEIGHBOURS:
        if after == INSERTED and costs[INSERT_AFTER_DELETE_COST] >= NEVER:
            out.delete[1] = NEVER
        elif before == DELETED or after == DELETED:
            out.delete[1] = 0


cdef void mark_neighbours(uint8_t* row, const uint8_t* above, Py_ssize_t columns) noexcept nogil:
    """An event is a neighbour of each cell as far as the branch's next step, on either side."""
    cdef Py_ssize_t k, last = -1, c = next_cell(row, above, PRESENT, 0, columns)
    cdef uint8_t own, earlier = 0
    while last < columns:
        own = 0
        if c < columns and (above[c] ^ row[c]) & PRESENT:
            own = INSERTED if row[c] & PRESENT else DELETED
        if own | earlier:
            for k in range(max(last, 0), c):
                row[k] |= own << AFTER
            for k in range(last + 1, min(c + 1, columns)):
                row[k] |= earlier << BEFORE
        last, earlier, c = c, own, next_cell(row, above, PRESENT, c + 1, columns)


cdef void clear_marks(uint8_t* cells, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        cells[i] &= STATUS

"""Which of the open cells are in real doubt.

Most open cells lie in clades with no residue in their column. What such a clade tells its parent is
alike in long runs of columns, so it is found once for each run. A column then costs only its line,
and the cells next to its residues.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free

from ..ehmm._buffer cimport Buffer, heed_interrupt, reserved
from ._cells cimport ABSENT, IN_DOUBT, MISSING, OPEN, PRESENT, Cells, Row
from ._paths cimport Paths, Stretch

import numpy as np

cdef enum:
    BEFORE = 2  # shifts to the events next to a cell on its branch, in the sparest history
    AFTER = 4
    NEIGHBOURS = 15 << BEFORE
    DELETED = 1
    INSERTED = 2
    WORK_UNHEEDED = 1 << 20  # cells

cdef enum:  # the columns of `costs`
    MATCH_COST
    DELETE_COST
    INSERT_COST
    INSERT_AFTER_DELETE_COST

cdef double KNOWN = 1e12
FORBIDDEN = 1e6  # the cost of a step with no weight
cdef double NEVER = FORBIDDEN


def screen(observed, const double[:, ::1] costs, double cutoff, check_memory):
    """Settle each open cell whose other value costs `cutoff` more than the best pattern does.

    `costs[n]` is -log weight of M, D and I, and of I straight after D. A cell stays open unless
    two views agree: each column alone, and with the events beside it free to extend into it.
    Returns the open cells that are not gaps, as MISSING or IN_DOUBT, and whether only impossible
    patterns were lost.
    """
    cdef Screen own = Screen(observed, costs, cutoff)
    cdef Py_ssize_t n, c
    with nogil:
        for n in range(own.known.nodes - 1, -1, -1):
            own.lay_out(n)
        for c in range(own.paths.start, own.paths.stop):
            if own.top[c] >= 0:
                own.sweep(c)
            if own.work > WORK_UNHEEDED:
                own.work = heed_interrupt()
                with gil:
                    check_memory(4 * own.kept.size * sizeof(Kept))
    data = (<char*>own.kept.buffer.data)[:own.kept.size * sizeof(Kept)] if own.kept.size else b""
    nodes, columns, letters = np.frombuffer(data, np.int32).reshape(-1, 3).T
    return Cells.at(nodes, columns, letters, own.known.shape), own.exact


cdef struct Run:  # of a node's columns, as they would be with no residue at or below it
    int32_t stop
    uint8_t cell  # its status and neighbours
    double[2] gain


cdef struct Kept:
    int32_t node, column, letter


cdef struct Loss:  # an open cell under a known residue
    Py_ssize_t node, next  # the column's next loss, or -1


cdef struct List:
    Buffer buffer
    Py_ssize_t size


cdef inline void* appended(List* items, Py_ssize_t each) except NULL nogil:
    items.size += 1
    return <char*>reserved(&items.buffer, items.size * each) + (items.size - 1) * each


cdef inline Run* runs_of(List* runs) noexcept nogil:
    return <Run*>runs.buffer.data


cdef inline int extend(
    List* runs, Py_ssize_t first, int32_t stop, uint8_t cell, double alone, double helped
) except -1 nogil:
    """Takes the row that begins at `first` as far as `stop`, with these gains in the two views."""
    cdef Run* run
    if runs.size > first:
        run = runs_of(runs) + runs.size - 1
        if stop == run.stop or run.cell == cell and run.gain[0] == alone and run.gain[1] == helped:
            run.stop = stop
            return 0
    run = <Run*>appended(runs, sizeof(Run))
    run.stop, run.cell, run.gain[0], run.gain[1] = stop, cell, alone, helped
    return 0


@cython.final
cdef class Screen:
    """Min-sum up the tree and down. A gain is the cost with a residue less the cost without."""

    cdef const Py_ssize_t[::1] parents, ends
    cdef const int32_t[::1] top
    cdef const double[:, ::1] costs
    cdef Cells known, open_bounds
    cdef Py_ssize_t work
    cdef double cutoff
    cdef bint exact
    cdef List runs, losses, kept
    cdef List marks, sums, next_sums  # the runs from which one node's are made
    cdef Paths paths
    cdef Buffer line
    cdef Py_ssize_t[::1] cursors  # each node's run at the column in hand
    cdef Py_ssize_t[::1] first_loss  # by column
    cdef double[:, ::1] whole_gains  # node, view

    def __cinit__(self, observed, costs, cutoff):
        self.parents, self.ends, self.top = observed.parents, observed.ends, observed.top
        self.known, self.open_bounds = observed.known, observed.open_bounds
        self.costs, self.cutoff, self.exact = costs, cutoff, True
        nodes, width = self.known.shape
        if costs.shape[0] != nodes or costs.shape[1] != 4:
            raise ValueError("each branch must have four costs")
        self.cursors, self.first_loss = np.empty(nodes, np.intp), np.full(width, -1, np.intp)
        self.whole_gains = np.empty((nodes, 2))
        self.paths = Paths(observed)
        reserved(&self.line, self.known.nodes * sizeof(Branch))

    def __dealloc__(self):
        free(self.runs.buffer.data)
        free(self.losses.buffer.data)
        free(self.kept.buffer.data)
        free(self.marks.buffer.data)
        free(self.sums.buffer.data)
        free(self.next_sums.buffer.data)
        free(self.line.data)

    cdef int lay_out(self, Py_ssize_t n) except -1 nogil:
        """The node's runs, after its children's."""
        cdef Row bounds = self.open_bounds.row_of(n)
        cdef Py_ssize_t child = n + 1, passed = 0, first = self.runs.size
        cdef int32_t stop = 0, width = self.known.width
        self.mark_neighbours(n, bounds.size > 0)
        self.sums.size = 0
        extend(&self.sums, 0, width, 0, 0, 0)
        while bounds.size and child < self.ends[n]:
            self.add_messages(child)
            child = self.ends[child]
        cdef Run* mark = runs_of(&self.marks)
        cdef Run* total = runs_of(&self.sums)
        self.cursors[n] = first
        while stop < width:
            mark, total = at_column(mark, stop), at_column(total, stop)
            passed += passed < bounds.size and bounds.columns[passed] == stop
            stop = min(mark.stop, total.stop)
            if passed < bounds.size:
                stop = min(stop, bounds.columns[passed])
            if passed % 2:
                extend(&self.runs, first, stop, mark.cell | OPEN, total.gain[0], total.gain[1])
            else:
                extend(&self.runs, first, stop, mark.cell | ABSENT, 0, 0)
        return 0

    cdef int mark_neighbours(self, Py_ssize_t n, bint may_be_open) except -1 nogil:
        """An event is a neighbour of each cell as far as the branch's next step, on either side."""
        cdef const Stretch* steps = self.paths.stretches
        cdef Py_ssize_t k, count = self.paths.follow(n) if n else 0
        cdef int32_t first, last
        cdef uint8_t own, later, earlier = 0
        cdef Loss* loss
        self.marks.size = 0
        for k in range(count):
            first, last = steps[k].columns[0], steps[k].columns[steps[k].size - 1]
            own, later = event_of(steps[k]), event_of(steps[k + 1]) if k + 1 < count else 0
            extend(&self.marks, 0, first, earlier << BEFORE | own << AFTER, 0, 0)
            if last > first:
                extend(&self.marks, 0, first + 1, earlier << BEFORE, 0, 0)
                extend(&self.marks, 0, last, 0, 0, 0)
                earlier = 0
            extend(&self.marks, 0, last + 1, earlier << BEFORE | later << AFTER, 0, 0)
            earlier = own
            if own == DELETED and may_be_open:
                loss = <Loss*>appended(&self.losses, sizeof(Loss))
                loss.node, loss.next = n, self.first_loss[first]
                self.first_loss[first] = self.losses.size - 1
        return extend(&self.marks, 0, self.known.width, earlier << BEFORE, 0, 0)

    cdef int add_messages(self, Py_ssize_t child) except -1 nogil:
        cdef Run* run = runs_of(&self.runs) + self.cursors[child]
        cdef Run* total = runs_of(&self.sums)
        cdef int32_t stop = 0
        cdef Branch branch
        self.next_sums.size = 0
        while stop < self.known.width:
            run, total = at_column(run, stop), at_column(total, stop)
            stop = min(run.stop, total.stop)
            self.weigh(child, run.cell, run.gain, False, &branch)
            extend(
                &self.next_sums, 0, stop, 0,
                total.gain[0] + branch.message[0], total.gain[1] + branch.message[1],
            )
        if stop:
            self.sums, self.next_sums = self.next_sums, self.sums
        return 0

    cdef inline Run* run_at(self, Py_ssize_t n, Py_ssize_t c) noexcept nogil:
        """Columns are taken in order."""
        cdef Run* run = at_column(runs_of(&self.runs) + self.cursors[n], c)
        self.cursors[n], self.work = run - runs_of(&self.runs), self.work + 1
        return run

    cdef inline void weigh(
        self, Py_ssize_t n, uint8_t cell, const double* gain, bint line, Branch* out
    ) noexcept nogil:
        """The branch's costs, the gains from below it, and what those tell its parent."""
        cdef int view
        out.node, out.cell = n, cell
        step_costs(&self.costs[n, 0], cell, line, out)
        # With M, D and I the costs on a child's branch, and a known cell's gain infinite:
        #     gain(n) = Σ message(child),  message = min(M + gain, D) - min(I + gain, 0)
        for view in range(2):
            out.gain[view] = gain[view] if cell & OPEN else -KNOWN if cell & PRESENT else KNOWN
            out.message[view] = min(self.costs[n, MATCH_COST] + out.gain[view], out.delete[view])
            out.message[view] -= min(out.insert[view] + out.gain[view], 0)

    cdef int sweep(self, Py_ssize_t c) except -1 nogil:
        """Up the column's line and down it, and into the clades beside it and its residues."""
        cdef Branch* line = <Branch*>self.line.data
        cdef const Loss* losses = <Loss*>self.losses.buffer.data
        cdef Branch beside
        cdef const Branch* branch
        cdef double[2] gain
        cdef Py_ssize_t k, child, n = self.top[c], height = 0
        cdef Run* run = self.run_at(n, c)
        cdef uint8_t cell
        self.weigh(n, run.cell & NEIGHBOURS | PRESENT, run.gain, True, line)
        while n:
            n, gain[0], gain[1] = self.parents[n], 0, 0
            cell, child = self.run_at(n, c).cell, n + 1
            while cell & OPEN and child < self.ends[n]:
                branch = line + height
                if child != branch.node:
                    run, branch = self.run_at(child, c), &beside
                    self.weigh(child, run.cell, run.gain, False, &beside)
                gain[0], gain[1] = gain[0] + branch.message[0], gain[1] + branch.message[1]
                child = self.ends[child]
            height += 1
            self.weigh(n, cell, gain, True, line + height)
        for k in range(height, 0, -1):
            if not line[k].cell & OPEN:
                continue
            if self.settle(line + k, c, ABSENT if k == height else line[k + 1].cell):
                n = line[k].node
                self.descend(n + 1, line[k - 1].node, c, OPEN)
                self.descend(self.ends[line[k - 1].node], self.ends[n], c, OPEN)
        k = self.first_loss[c]
        while k >= 0:
            n, k = losses[k].node, losses[k].next
            self.descend(n, self.ends[n], c, PRESENT)
        return 0

    cdef int descend(
        self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t c, uint8_t above
    ) except -1 nogil:
        """Through the clades from `first` to `stop`, which are off the line, under a cell that
        was `above`. All below a gap is a gap.
        """
        cdef Py_ssize_t n = first
        cdef Branch branch
        cdef Run* run
        while n < stop:
            run = self.run_at(n, c)
            if run.cell & OPEN:
                self.weigh(n, run.cell, run.gain, False, &branch)
                if self.settle(&branch, c, above if self.parents[n] < first else OPEN):
                    n += 1
                    continue
            n = self.ends[n]
        return 0

    cdef inline int settle(self, const Branch* branch, Py_ssize_t c, uint8_t over) except -1 nogil:
        """An open cell, under one that was `over`. Returns whether it may have a residue."""
        cdef Py_ssize_t n = branch.node
        cdef double* gain = &self.whole_gains[n, 0]
        cdef double above
        cdef int view, letter = IN_DOUBT
        # The rest of the tree adds its part. With above = whole gain(parent) - message(n):
        #     whole gain(n) = gain(n) + min(above + M, I) - min(above + D, 0)
        for view in range(2):
            if over & OPEN:
                above = self.whole_gains[self.parents[n], view] - branch.message[view]
            else:
                above = -KNOWN if over & PRESENT else KNOWN
            gain[view] = branch.gain[view] + (
                min(above + self.costs[n, MATCH_COST], branch.insert[view])
                - min(above + branch.delete[view], 0)
            )
        if min(gain[0], gain[1]) > self.cutoff or max(gain[0], gain[1]) < -self.cutoff:
            self.exact &= max(gain[0], -gain[0]) > NEVER / 2
            if gain[0] > 0:
                return False
            letter = MISSING
        (<Kept*>appended(&self.kept, sizeof(Kept)))[0] = Kept(n, c, letter)
        return True


cdef inline Run* at_column(Run* run, Py_ssize_t c) noexcept nogil:
    while run.stop <= c:
        run += 1
    return run


cdef inline uint8_t event_of(Stretch step) noexcept nogil:
    return 0 if step.above == step.own else INSERTED if step.own else DELETED


cdef struct Branch:
    int32_t node
    uint8_t cell
    double[2] delete, insert, gain, message  # in both views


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

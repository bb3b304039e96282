"""Fills a lattice, strip by strip and step by step.

A step whose cells are all zero, or all negligible, is dropped, and one with nothing to read
is skipped: so a band or a posterior region costs only its own cells.
"""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock, PyThread_type_lock,
)
from libc.math cimport INFINITY, log2
from libc.string cimport memset

from ..ehmm._memory cimport PREFETCH, allocate
from ._guide cimport Guide, guide_row
from ._lattice cimport Lattice, last_lane
from ._seams cimport Seams
from ._steps cimport (
    BLOCK, CELL, HISTORY, LANE, MARGIN, TIME, Code, at, larger, no_exponent, ratio, steepest,
)

cdef extern from "<fenv.h>" nogil:
    int FE_UNDERFLOW, FE_OVERFLOW
    int feclearexcept(int)
    int fetestexcept(int)

cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int interruptible)

cdef enum:
    IRRELEVANT
    RELEVANT
    CROSSING  # its last lane matters too

cdef enum:
    STEPS_BETWEEN_SHARES = 256
    FAR = 1 << 16  # doubles

cdef double ALARM = 2.0 ** -150  # for a stand-in value, beside the largest in its cell
cdef Py_ssize_t NEVER = <Py_ssize_t>1 << 60


@cython.final
cdef class Sweep:
    """One thread's work on a lattice.

    Given a `guide`, it writes to it or, with a finite `threshold`, drops the steps where no cell's
    exponent plus the guide's reaches that. Its pool is a ring of `capacity` steps,
    by default just those that the longest move goes back.
    """

    def __cinit__(
        self, Lattice lattice not None, Seams seams not None, Py_ssize_t strip,
        Guide guide=None, double threshold=-INFINITY, Py_ssize_t capacity=0,
    ):
        cdef Py_ssize_t row, i, cell_size = lattice.cell_rows * lattice.pitch + MARGIN
        self.lattice, self.seams, self.guide, self._owner = lattice, seams, guide, []
        self.pruned, self.threshold = threshold > -INFINITY, threshold
        self.entry_size = lattice.history_rows * lattice.pitch
        self.capacity = capacity or lattice.depth
        self.base[CELL] = <double*>allocate(
            self._owner, 8 * (cell_size + (self.capacity + 1) * self.entry_size)
        )
        memset(self.base[CELL], 0, 8 * cell_size)
        self.nothing = self.base[CELL] + cell_size
        self.pool = self.nothing + self.entry_size
        for row in range(lattice.history_rows):
            is_exponent = lattice.exponent_rows[row] == row
            for i in range(lattice.pitch):
                self.nothing[row * lattice.pitch + i] = no_exponent() if is_exponent else 0
        self.entry = <double**>allocate(
            self._owner, (lattice.steps + lattice.depth + 2) * sizeof(double*)
        ) + lattice.depth + 1
        self.step_of = <Py_ssize_t*>allocate(self._owner, self.capacity * sizeof(Py_ssize_t))
        self.log2_total = -INFINITY
        self.restart(strip)

    def restart(self, Py_ssize_t strip):
        self.strip = strip
        if strip < self.lattice.strips:
            self.begin(strip)

    def recall(self, Py_ssize_t strip, Py_ssize_t first, Py_ssize_t kept):
        """Take up a strip again, whose steps the pool still has from entry `first` on."""
        cdef Py_ssize_t k, m, size = self.seams.seam[strip + 1].size
        self.restart(strip)
        self.bottom.size, self.first_entry, self.kept = size, first, kept
        for k in range(first, first + kept):
            for m in range(self.lattice.moves):
                self.entry[self.step_of[k] - self.lattice.delay[m]] = self.nothing
        for k in range(first, first + kept):
            self.entry[self.step_of[k]] = self.pool + k * self.entry_size

    def rewind(self):
        """Fill the pool from its start."""
        self.next_entry = self.first_entry = 0

    def advance(self, Py_ssize_t workers, Py_ssize_t budget):
        """Take every `workers`-th strip, or with 0 only this one. False once they are done."""
        with nogil:
            run_watched(self, workers, budget)
        return self.strip < self.lattice.strips and self.step < self.lattice.steps

    cdef void run(self, Py_ssize_t workers, Py_ssize_t budget) noexcept nogil:
        cdef Py_ssize_t size, known, done
        # Step s reads the top seam at time s + 1, so with several workers it waits until the
        # thread above has settled that time: every time before `known` is settled.
        while budget > 0 and self.strip < self.lattice.strips:
            size, known = self.top.size if workers < 2 else 0, NEVER
            if workers > 1 and self.strip > self.lattice.first_strip:
                PyThread_acquire_lock(self.seams.lock, WAIT_LOCK)
                size = self.top.shared_size
                known = self.top.shared_known if self.top.shared_strip == self.strip - 1 else 0
                PyThread_release_lock(self.seams.lock)
                if known <= self.step + 1 + self.lattice.coast:
                    PyThread_acquire_lock_timed(self.seams.never, 20, 0)
                    budget -= 1 + budget // 16
                    continue
            done = self.fill(size, known, min(budget, <Py_ssize_t>STEPS_BETWEEN_SHARES))
            budget -= done + 1
            if workers > 1:
                PyThread_acquire_lock(self.seams.lock, WAIT_LOCK)
                self.bottom.shared_strip, self.bottom.shared_size = self.strip, self.bottom.size
                self.bottom.shared_known = (
                    self.step - self.lattice.width + 1 if self.step < self.lattice.steps else NEVER
                )
                PyThread_release_lock(self.seams.lock)
            if self.step >= self.lattice.steps:
                if workers == 0:
                    return
                self.strip += workers
                if self.strip < self.lattice.strips:
                    self.begin(self.strip)

    cdef void begin(self, Py_ssize_t strip) noexcept nogil:
        self.top = &self.seams.seam[strip % self.seams.count]
        self.bottom = &self.seams.seam[(strip + 1) % self.seams.count]
        self.bottom.size = self.cursor = self.kept = 0
        self.step, self.last_kept = -1, -NEVER
        self.next_rebase = 3
        self.base[LANE] = (
            self.lattice.lane_tables + strip * self.lattice.lane_rows * self.lattice.pitch
        )

    cdef bint is_origin(self, Py_ssize_t step) noexcept nogil:
        return self.strip == self.lattice.first_strip and (
            step == self.lattice.first_lane % self.lattice.width
        )

    cdef bint is_last(self, Py_ssize_t step) noexcept nogil:
        return self.strip == self.lattice.strips - 1 and (
            step == self.lattice.last_time + last_lane(self.lattice)
        )

    cdef void aim(self, Py_ssize_t step) noexcept nogil:
        """Point the bases at a step's own rows, and at those that its moves come from."""
        cdef Py_ssize_t m, move
        self.base[TIME] = self.lattice.time_tables + self.lattice.steps - step
        self.base[HISTORY] = self.entry[step]
        for m in range(self.lattice.moves):
            move = self.lattice.move[m]
            self.base[HISTORY + move] = self.entry[step - self.lattice.delay[m]] - (move & 1)

    cdef void recompute(self, Py_ssize_t step, bint filled) noexcept nogil:
        """Work out a step's nodes, Start and End too, and its exports unless it is `filled`."""
        cdef Code code = self.lattice.whole
        cdef Py_ssize_t lane
        cdef double* start = at(self.base, self.lattice.start)
        cdef double* exponent = at(self.base, self.lattice.start_exponent)
        self.aim(step)
        for lane in range(self.lattice.width):
            start[lane], exponent[lane] = 0, no_exponent()
        if self.is_origin(step):
            start[step], exponent[step] = 1, 0
        if filled and not self.is_last(step):
            code.size = self.lattice.rereading
        self.lattice.kernels.forward(&code, self.base)

    cdef Py_ssize_t fill(self, Py_ssize_t size, Py_ssize_t known, Py_ssize_t budget) noexcept nogil:
        """Fill steps from the first `size` cells of the top seam. Returns how many."""
        cdef Py_ssize_t depth = self.lattice.depth, stop = min(self.lattice.steps, known - 1)
        cdef Py_ssize_t step, m, lane, coasted, done = 0
        cdef bint selective = self.pruned or self.lattice.banded, fed, ends
        cdef int relevance = CROSSING
        cdef Code code = self.lattice.steady
        if not selective and self.guide is None:
            code.size -= self.lattice.magnitude_instructions
        # The recurrence of _steps.pxd, a step at a time: lane l of step s reads, for each move,
        # lane l - (move & 1) of entry[s - delay], and lane -1 comes from the top seam.
        # Invariant: each entry that this step can read is a kept step's rows, or `nothing`.
        while self.step < stop and done < budget:
            if self.step - self.last_kept >= depth:
                self.step = next_source(self, size, stop)
                if self.step >= stop:
                    break
                for step in range(self.step - depth + 1, self.step):
                    self.entry[step] = self.nothing
                self.last_kept = self.step - 1
            if self.lattice.coast and self.step >= self.next_rebase:
                if stop < min(self.step + self.lattice.coast, self.lattice.steps):
                    break  # so that no result depends on how far the thread above has come
                coasted = self.coast(size, stop)
                done += coasted
                self.next_rebase = self.step + (0 if coasted == self.lattice.coast else 8)
                continue
            step = self.step
            fed = self.cursor < size and self.top.time[self.cursor] == step + 1
            ends = self.is_origin(step) or self.is_last(step)
            if selective and not (fed or ends):
                m = 0
                while m < self.lattice.moves and (
                    self.entry[step - self.lattice.delay[m]] == self.nothing
                ):
                    m += 1
                if m == self.lattice.moves:
                    self.entry[step] = self.nothing
                    self.step += 1
                    continue

            self.enter(fed)
            fetch_far_entries(self, step + 1)
            if ends:
                self.recompute(step, False)
            else:
                self.aim(step)
                self.lattice.kernels.forward(&code, self.base)
            if self.is_last(step):
                lane = last_lane(self.lattice)
                if at(self.base, self.lattice.end)[lane] > 0:
                    self.log2_total = log2(at(self.base, self.lattice.end)[lane])
                    self.log2_total += at(self.base, self.lattice.end_exponent)[lane]
            if selective:
                relevance = CROSSING if ends else self.relevance(
                    at(self.base, self.lattice.magnitude)
                )
            self.leave(RELEVANT if fed and relevance == IRRELEVANT else relevance)
            done += 1
        return done

    cdef double* enter(self, bint fed) noexcept nogil:
        """Take rows for this step, and give them their lane -1 from the top seam."""
        cdef Py_ssize_t row, pitch = self.lattice.pitch, crossing = self.lattice.crossing_rows
        cdef double* rows = self.pool + self.next_entry * self.entry_size
        cdef const double* above = self.top.values + self.cursor * crossing
        for row in range(crossing):
            rows[row * pitch + MARGIN - 1] = above[row] if fed else self.nothing[row * pitch]
        self.cursor += fed
        self.entry[self.step] = rows
        return rows

    cdef void leave(self, int relevance) noexcept nogil:
        """Hand a filled step on to the guide and the bottom seam, and go to the next."""
        cdef Py_ssize_t row, step = self.step, width = self.lattice.width
        cdef Py_ssize_t pitch = self.lattice.pitch, crossing = self.lattice.crossing_rows
        cdef const double* last = self.entry[step] + MARGIN + width - 1
        cdef double* values = self.bottom.values + self.bottom.size * crossing
        cdef float* coarse
        self.step += 1
        if self.guide is not None and not self.pruned:
            coarse = guide_row(self.guide, self.strip, step)
            if coarse != NULL:
                self.lattice.kernels.coarsen(
                    at(self.base, self.lattice.magnitude), width // BLOCK, self.guide.lanes, coarse
                )
        if relevance == IRRELEVANT:
            self.entry[step] = self.nothing
            return
        if relevance == CROSSING and step >= width - 1 and self.strip + 1 < self.lattice.strips:
            self.bottom.time[self.bottom.size] = step - width + 1
            self.bottom.size += 1
            for row in range(crossing):
                values[row] = last[row * pitch]
        self.last_kept = self.step_of[self.next_entry] = step
        self.kept += 1
        self.next_entry = self.next_entry + 1 if self.next_entry + 1 < self.capacity else 0

    cdef Py_ssize_t coast(self, Py_ssize_t size, Py_ssize_t stop) noexcept nogil:
        """Fill some steps with each lane's exponents held fixed. Returns how many."""
        cdef Py_ssize_t first = self.step
        cdef Code code = self.lattice.coasting
        cdef bint fed
        if not self.rebase():
            return 0
        if self.guide is None:
            code.size -= self.lattice.measures
        # The recurrence of `fill`. Invariant: this step and the two before it have the same
        # exponents in each lane, so every ratio of exponents is one that `rebase` found.
        while self.step < min(first + self.lattice.coast, stop) and not self.is_last(self.step):
            fed = self.cursor < size and self.top.time[self.cursor] == self.step + 1
            if not match_edge(self.lattice, self.enter(fed), self.entry[self.step - 1]):
                self.cursor -= fed
                break
            if self.step == first + self.capacity:  # every entry of the ring has the exponents
                code.first += self.lattice.copies
                code.size -= self.lattice.copies
            self.aim(self.step)
            self.lattice.kernels.forward(&code, self.base)
            self.leave(CROSSING)
        return self.step - first

    cdef bint rebase(self) noexcept nogil:
        """Set the exponents to hold. False if some lane could outgrow its own."""
        cdef double* rise = at(self.base, self.lattice.rise)
        cdef Py_ssize_t row, lane, lanes = self.lattice.width, steep = 0
        cdef Code code = self.lattice.rebase
        cdef double* exponents
        if not match_edge(self.lattice, self.entry[self.step - 2], self.entry[self.step - 1]):
            return False
        self.base[HISTORY] = self.entry[self.step - 1]
        self.base[HISTORY + 1] = self.entry[self.step - 1] - 1
        self.base[HISTORY + 2] = self.entry[self.step - 2]
        memset(rise, 0, 8 * lanes)
        code.size = self.lattice.settles
        self.lattice.kernels.forward(&code, self.base)
        # A lane that has yet to begin is zero on any exponent, and will need its neighbour's.
        if self.step < lanes:
            for row in range(self.lattice.history_rows):
                if self.lattice.exponent_rows[row] == row:
                    exponents = self.base[HISTORY] + row * self.lattice.pitch + MARGIN
                    for lane in range(self.step, lanes):
                        exponents[lane] = exponents[lane - 1]
        code.first += code.size
        code.size = self.lattice.rebase.size - code.size
        self.lattice.kernels.forward(&code, self.base)
        if self.strip == self.lattice.strips - 1:
            lanes = last_lane(self.lattice) + 1
        for lane in range(lanes):
            steep += rise[lane] > steepest()
        return steep == 0

    cdef int relevance(self, const double* exponents) noexcept nogil:
        cdef Py_ssize_t width = self.lattice.width, lane, run, first, strip
        cdef double top = no_exponent(), last
        cdef const float* ahead
        if not self.pruned:
            for lane in range(width):
                if exponents[lane] > no_exponent():
                    return CROSSING if exponents[width - 1] > no_exponent() else RELEVANT
            return IRRELEVANT
        # The guide's lattice runs the other way: its lane `first` is this strip's last.
        first = self.guide.last_lane + 1 - (self.strip + 1) * width
        strip, first = first // self.guide.width, first % self.guide.width
        ahead = guide_row(self.guide, strip, self.lattice.last_time + first + width - 1 - self.step)
        if ahead == NULL:
            return IRRELEVANT
        ahead += first // self.guide.lanes
        if ahead[0] + exponents[width - 1] >= self.threshold:
            return CROSSING
        # top = max over lanes of (own exponent + guide's), about log2 of Backward times Forward.
        for run in range(width // self.guide.lanes):
            last = no_exponent()
            for lane in range(self.guide.lanes):
                last = larger(last, exponents[width - 1 - run * self.guide.lanes - lane])
            top = larger(top, last + ahead[run])
        return RELEVANT if top >= self.threshold else IRRELEVANT


cdef void run_watched(Sweep sweep, Py_ssize_t workers, Py_ssize_t budget) noexcept nogil:
    cdef Py_ssize_t lane
    feclearexcept(FE_UNDERFLOW | FE_OVERFLOW)
    sweep.run(workers, budget)
    sweep.out_of_range |= fetestexcept(FE_UNDERFLOW | FE_OVERFLOW) != 0
    for lane in range(sweep.lattice.width):
        sweep.out_of_range |= at(sweep.base, sweep.lattice.least)[lane] < -ALARM


def finish_all(list sweeps not None):
    """Fill each sweep's tables and its whole lattice, without taking the GIL in between."""
    cdef list owner = []
    cdef Py_ssize_t i, count = len(sweeps)
    cdef void** each = <void**>allocate(owner, count * sizeof(void*))
    for i in range(count):
        each[i] = <void*><Sweep?>sweeps[i]
    with nogil:
        for i in range(count):
            (<Sweep>each[i]).lattice.fill()
            run_watched(<Sweep>each[i], 1, NEVER)


cdef inline void fetch_far_entries(Sweep sweep, Py_ssize_t step) noexcept nogil:
    """Those that a step will read, and that were written too long ago to be in the near caches."""
    cdef Py_ssize_t m, i, delay
    cdef const double* rows
    if sweep.lattice.axes <= 2:
        return
    for m in range(sweep.lattice.moves):
        delay = sweep.lattice.delay[m]
        if sweep.lattice.move[m] & 3 == 0 and delay * sweep.entry_size > FAR:
            rows = sweep.entry[step - delay]
            if rows != sweep.nothing:
                for i in range(0, sweep.entry_size, 8):
                    PREFETCH(rows + i)


cdef inline Py_ssize_t next_source(Sweep sweep, Py_ssize_t size, Py_ssize_t stop) noexcept nogil:
    """The next step that has an input, when no recent step was kept."""
    cdef Py_ssize_t origin = sweep.lattice.first_lane % sweep.lattice.width
    if sweep.strip == sweep.lattice.first_strip and sweep.step <= origin:
        return origin
    return min(sweep.top.time[sweep.cursor] - 1, stop) if sweep.cursor < size else stop


cdef inline bint match_edge(Lattice lattice, double* rows, const double* model) noexcept nogil:
    """Put lane -1 of some rows on the exponents that it has in others, unless they are too low."""
    cdef Py_ssize_t row, own, pitch = lattice.pitch
    rows += MARGIN - 1
    model += MARGIN - 1
    for row in range(lattice.crossing_rows):
        own = lattice.exponent_rows[row] * pitch
        if rows[own] - model[own] > steepest():
            return False
    for row in range(lattice.crossing_rows):
        own = lattice.exponent_rows[row] * pitch
        if own != row * pitch:
            rows[row * pitch] *= ratio(rows[own], model[own])
    for row in range(lattice.crossing_rows):
        own = lattice.exponent_rows[row] * pitch
        rows[own] = model[own]
    return True

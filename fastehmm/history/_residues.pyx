"""Felsenstein's pruning over the cells that have a residue, a block of columns at a time.

The steps are those of `pruning/_recurrence.pxd`: up the tree, across the classes, and down again.
Each class has a scale of its own. A node with many children, or tied to others by branches of
length zero, adds logs instead: a symbol can fall far behind there and still win.

A block reads every branch's table, which on a large tree takes longer than its arithmetic unless
the block is wide. To make room for that, small clades take turns in one space: each is passed up a
second time, just before it is passed down. The other nodes are *held* throughout the block.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from libc.math cimport log
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..ehmm._buffer cimport heed_interrupt
from ..ehmm._hints cimport cloned
from ..ehmm._memory cimport PREFETCH
from ..ehmm._random cimport drawn, mixed
from ..pruning cimport _recurrence as step
from ._cells cimport MISSING, Cells, Row

import numpy as np

from ..ehmm.arrays import log_of
from ..pruning.mixture import aligned

cdef extern from * nogil:
    """
    #if defined(__GLIBC__)
    #include <malloc.h>
    #define TRIM_HEAP() malloc_trim(0)
    #else
    #define TRIM_HEAP()
    #endif
    """
    void TRIM_HEAP()  # glibc keeps the pages of freed blocks, where no large array fits

cdef enum:
    FULL_COLUMNS = 24  # a block has as many cells as so many columns without gaps
    MOST_FULL_COLUMNS = 128  # on a small tree, or where clades take turns
    MOST_NEAR = 1 << 18  # bytes of vectors that stay in a near cache
    CLADE = 31  # nodes, at the most
    WIDEST = 4096
    CACHE_LINE = 64
    AHEAD = 4  # nodes
    MOST_CACHED = 1 << 22  # bytes of tables
    MOST_FETCHED = 1 << 14
    MOST_SYMBOLS = 256
    BATCH = 16  # cells of one node and class, whose products with its table are made together
    MANY_SYMBOLS = 32  # with more, a table outweighs a narrow block's vectors
    MOST_MULTIPLIED = 4  # children


cdef struct Cell:
    int32_t lane  # its column in the block
    int32_t own, above  # its place in `inside` and its parent's, or -1
    int32_t place  # in its node's row
    uint8_t letter


CELL = np.dtype("i4,i4,i4,i4,u1", align=True)


@cython.final
cdef class Pruner:
    """Over the cells of `present`.

    `profiles` has a row for each byte of their letters. Whether clades take `turns` is by default
    judged from the tables. Not for several threads at once.

    A sweep leaves each column's posteriors of the classes in `found_shares`, if there is such an
    array. With `shares` of that shape, the classes are only some of a mixture's, and have those
    posteriors. On the way down, a class is left out of a column where it has `least_share` or less,
    and so may be a symbol.
    In the slopes, each column counts as often as its `uses` say. With `table_of`, node n has the
    mixture's table `table_of[n]`.
    """

    cdef const Py_ssize_t[::1] parents, children, table_of
    cdef Py_ssize_t[::1] last_child, ends
    cdef Py_ssize_t[::1] clade_of  # each node's clade's root, or -1 if the node is held
    cdef Cells present
    cdef const double[:, ::1] profiles
    cdef Py_ssize_t[::1] only_symbol  # of each letter, or -1
    cdef const double[:, :, :, ::1] transposed
    cdef double[:, ::1] table  # one of them the right way round, for a step down
    cdef double[:, ::1] batch
    cdef double* batch_inside
    cdef double* batch_ratios
    cdef double* batch_products
    cdef Cell[BATCH] batched
    cdef const double[:, ::1] frequencies
    cdef const double[::1] log_weights
    cdef const uint8_t[::1] tied, logged
    cdef const double[:, ::1] shares
    cdef double[:, ::1] found_shares
    cdef double least_share
    cdef const double[::1] uses
    cdef Cell[::1] cells  # the block's, by node
    cdef Py_ssize_t[::1] first, stop  # of each node's cells
    cdef Py_ssize_t[::1] passed, reached  # in each node's row, before the block and after it
    cdef const Py_ssize_t[::1] cells_before, held_before  # by column: all, and the held inner ones
    cdef Py_ssize_t most_cells, most_held
    cdef Py_ssize_t cells_listed, inner_listed, inner_held
    cdef double[:, :, ::1] inside  # inner cell, class, symbol; then the posterior
    # Lane, class: logs; then the classes' posteriors. A second climb adds to lanes beyond those.
    cdef double[:, ::1] scales
    cdef Py_ssize_t nodes, classes, symbols, start, lanes
    cdef Py_ssize_t fetched  # bytes of a node's tables, ahead of their use
    cdef double[::1] logs  # this and the rest are a sweep's
    cdef double[:, ::1] origins, by_class
    cdef double[:, :, :, ::1] by_table
    cdef double[:, :, ::1] sent  # as `inside`: the messages, where they are kept for the way down
    cdef bint reports
    cdef float* posteriors
    cdef float[:, ::1] carried  # as `places`: the posteriors in the mixture's other classes
    cdef const Py_ssize_t[::1] starts
    cdef int32_t[::1] places
    cdef Py_ssize_t listed
    cdef double certainty
    cdef const uint8_t[::1] spelling
    cdef uint64_t random
    cdef bint draws
    cdef const int32_t[::1] asked  # for each cell of `present`: its row of `pair_symbols`, or -1
    cdef const Py_ssize_t[:, ::1] pair_symbols
    cdef double[:, ::1] pair_sums

    def __cinit__(
        self, *, parents, Cells present not None, profiles, mixture, turns=None, shares=None,
        found_shares=None, uses=None, table_of=None, double least_share=0,
    ):
        self.nodes, tables = len(parents), mixture.tables
        self.table_of = table_of = np.arange(self.nodes) if table_of is None else table_of
        self.classes, self.symbols = mixture.checked_shape(table_of.max(initial=-1) + 1)
        if (
            not present.nodes == self.nodes == len(table_of)
            or table_of.min(initial=0) < 0
            or profiles.shape != (256, self.symbols)
            or self.symbols > MOST_SYMBOLS
            or shares is not None and shares.shape != (present.width, self.classes)
            or uses is not None and uses.shape != (present.width,)
            or found_shares is not None and found_shares.shape != (present.width, self.classes)
        ):
            raise ValueError("the arrays do not fit together")
        self.parents, self.present, self.uses = parents, present, uses
        self.shares, self.found_shares, self.least_share = shares, found_shares, least_share
        self.profiles, self.frequencies = profiles, mixture.frequencies
        self.log_weights, self.only_symbol = log_of(mixture.weights), np.empty(256, np.intp)
        cdef Py_ssize_t letter
        for letter in range(256):
            self.only_symbol[letter] = step.only_symbol(self.symbols, &self.profiles[letter, 0])
        self.children = children = np.bincount(parents[1:], minlength=self.nodes)
        self.transposed = np.ascontiguousarray(tables.mT)
        self.table = aligned(self.symbols, self.symbols)
        self.batch = aligned(3, BATCH * self.symbols)
        self.batch_inside, self.batch_ratios = &self.batch[0, 0], &self.batch[1, 0]
        self.batch_products = &self.batch[2, 0]
        self.fetched = min(tables[0].nbytes, MOST_FETCHED) if tables.nbytes > MOST_CACHED else 0
        if turns is None:
            most = MOST_CACHED if self.symbols <= MANY_SYMBOLS else 16 * MOST_CACHED
            turns = self.symbols > 8 and self.nodes * tables[0].nbytes > most
        self._find_clades(turns)
        self._make_room()
        # Below this, a few changes in a row would leave the range of a product. A class that
        # never changes has only ones and zeros.
        extreme = tables.min(axis=(2, 3)) < 1e-30
        still = extreme.copy()
        still[extreme] = (tables[extreme] == np.eye(self.symbols)).all(axis=(1, 2))
        extreme, still = extreme[table_of], still[table_of]
        extreme[0] = still[0] = False
        tied = still.all(axis=1)
        extreme = tied | extreme[:, ~still[1:].all(axis=0)].any(axis=1)
        logged = (children > MOST_MULTIPLIED) | extreme & (children > 0)
        logged[parents[extreme]] = True
        self.tied, self.logged = tied.view(np.uint8), logged.view(np.uint8)
        self.by_table, self.origins, self.sent, self.spelling = None, None, None, None
        self.asked, self.carried, self.by_class = None, None, None

    cdef _find_clades(self, bint turns):
        cdef Py_ssize_t n, parent
        self.last_child, self.ends, self.clade_of = np.full((3, self.nodes), -1, np.intp)
        for n in range(self.nodes - 1, -1, -1):
            self.ends[n], parent = max(self.ends[n], n + 1), self.parents[n]
            if n and self.last_child[parent] < 0:
                self.last_child[parent], self.ends[parent] = n, self.ends[n]
        for n in range(1, self.nodes if turns else 0):
            self.clade_of[n] = self.clade_of[self.parents[n]]
            if self.clade_of[n] < 0 and self.ends[n] - n <= CLADE:
                self.clade_of[n] = n

    cdef _make_room(self):
        clades, is_inner = np.asarray(self.clade_of), np.asarray(self.children) > 0
        is_held = clades < 0
        held, others = np.flatnonzero(is_held & is_inner), np.flatnonzero(~is_held | ~is_inner)
        before = np.zeros((2, self.present.width + 1), np.intp)
        before[0, 1:] = self.present.occupancy(held.tolist())
        before[1, 1:] = self.present.occupancy(others.tolist()) + before[0, 1:]
        self.held_before, self.cells_before = before.cumsum(axis=1)
        full = MOST_NEAR // (8 * self.classes * self.symbols * self.nodes)
        cells = inner = 0  # of a clade, at the most
        if not is_held.all():
            full = 16 * np.count_nonzero(is_inner) // len(held)
            sizes = self.present.sizes.clip(max=WIDEST) * ~is_held
            cells, inner = [
                int(np.bincount(clades + 1, each).max()) for each in (sizes, sizes * is_inner)
            ]
        least = FULL_COLUMNS if self.symbols <= MANY_SYMBOLS else MOST_FULL_COLUMNS // 2
        full = min(max(full, least), MOST_FULL_COLUMNS)
        self.most_cells, self.most_held = full * self.nodes, full * len(held)
        self.cells = np.empty(full * np.count_nonzero(is_held) + cells, CELL)
        self.inside = aligned(self.most_held + inner, self.classes, self.symbols)
        self.scales = np.empty((2 * min(WIDEST, self.present.width), self.classes))
        self.first, self.stop, self.passed, self.reached = np.zeros((4, self.nodes), np.intp)

    def log_likelihoods(self):
        """Each column's."""
        return self._sweep()

    def class_logs(self):
        """Column x class: the log likelihood, given the class."""
        self.by_class = logs = np.empty((self.present.width, self.classes))
        self._sweep()
        return logs

    def slopes(self):
        """The log likelihoods, their sum's derivatives by the tables, and the frequencies' uses."""
        slopes = aligned(self.nodes, self.classes, self.symbols, self.symbols)
        origins = np.zeros((self.classes, self.symbols))
        slopes.fill(0)
        self.by_table, self.origins = slopes, origins
        return self._sweep(), slopes.mT, origins

    def carry(self, starts, carried):
        """Adds the posteriors of the ancestors' cells to `carried`, for `choose`."""
        self._check_rows(starts, len(carried), carried)
        self.starts, self.carried, self.reports = starts, carried, True
        self._sweep()

    cdef _check_rows(self, starts, Py_ssize_t rows, carried):
        needed = self.present.sizes * (np.asarray(self.children) > 0)
        if (
            not np.array_equal(starts, np.append(0, needed.cumsum()))
            or rows != needed.sum()
            or carried is not None and carried.shape != (rows, self.symbols)
        ):
            raise ValueError("the posteriors do not fit the cells")

    def choose(
        self, bytes symbols not None, *, starts, places, double certainty, check_memory,
        carried=None,
    ):
        """Spells each `?` of an ancestor as its likeliest symbol, in `present` itself.

        Returns the log likelihoods and a table of posteriors. Node n's cells get their rows of
        that table in `places`, from `starts[n]` on. A cell whose place is 0 at first, and whose
        likeliest symbol is above `certainty`, gets that symbol's row of the identity.
        """
        self._check_rows(starts, len(places), carried)
        if certainty <= 1:  # a large family's peak of memory is here
            TRIM_HEAP()
        self._spell_with(symbols)
        self.starts, self.places, self.certainty, self.carried = starts, places, certainty, carried
        table = bytearray(np.eye(self.symbols, dtype=np.float32))
        self.listed = self.symbols
        logs = self._sweep(table, check_memory)
        PyByteArray_Resize(table, self.listed * self.symbols * sizeof(float))
        return logs, np.frombuffer(table, np.float32).reshape(-1, self.symbols)

    def draw(self, bytes symbols not None, uint64_t seed):
        """Spells as `choose` does, from one joint draw."""
        self._spell_with(symbols)
        self.draws, self.random = True, mixed(seed)
        self._sweep()

    def pairs(self, cells, symbols):
        """For ancestors' `cells` of `present`, each with two `symbols`: the posterior that its
        parent's cell and it have those, and that they have the same one.
        """
        if symbols.shape != (len(cells), 2) or ((symbols < 0) | (symbols >= self.symbols)).any():
            raise ValueError("each cell needs two of the model's symbols")
        asked, sums = np.full(len(self.present.letters), -1, np.int32), np.zeros(symbols.shape)
        asked[cells] = np.arange(len(cells))
        self.asked, self.pair_symbols, self.pair_sums = asked, symbols, sums
        try:
            self._sweep()
        finally:
            self.asked = None
        return sums

    cdef _spell_with(self, bytes symbols):
        if len(symbols) != self.symbols:
            raise ValueError("the symbols do not fit the model")
        self.spelling, self.reports = symbols, True

    cdef _sweep(self, bytearray table=None, check_memory=None):
        cdef Py_ssize_t rows, columns = self.present.width
        cdef bint is_downward = self.by_table is not None or self.reports
        self.logs, self.start = np.zeros(columns), 0
        self.reached[:] = 0
        if is_downward and self.sent is None:
            self.sent = aligned(*self.inside.base.shape)
        try:
            while self.start < columns:
                self.passed[:] = self.reached
                self.lanes = 1
                while self.lanes < min(WIDEST, columns - self.start) and self._fits(self.lanes + 1):
                    self.lanes += 1
                if table is not None:
                    check_memory(self.listed)
                    rows = self.listed + self.cells_before[self.start + self.lanes]
                    rows -= self.cells_before[self.start]
                    rows = min(rows, self.symbols + self.places.shape[0])
                    if rows * self.symbols * <Py_ssize_t>sizeof(float) > len(table):
                        PyByteArray_Resize(table, rows * self.symbols * sizeof(float))
                    self.posteriors = <float*>PyByteArray_AS_STRING(table)
                with nogil:
                    sweep_block(self)
                self.start += self.lanes
                heed_interrupt()
        finally:
            self.by_table, self.origins, self.spelling, self.by_class = None, None, None, None
            self.posteriors, self.carried, self.reports, self.draws = NULL, None, False, False
        return self.logs.base

    cdef inline bint _fits(self, Py_ssize_t lanes) noexcept:
        cdef Py_ssize_t start = self.start
        return (
            self.cells_before[start + lanes] - self.cells_before[start] <= self.most_cells
            and self.held_before[start + lanes] - self.held_before[start] <= self.most_held
        )

    cdef void _list_cells(self, Py_ssize_t n) noexcept nogil:
        """After its parent's."""
        cdef Py_ssize_t i, cursor = 0, stop = 0, size = self.cells_listed, inner = self.inner_listed
        cdef Row row
        cdef Cell* cell
        if n + AHEAD < self.nodes:
            row, i = self.present.row_of(n + AHEAD), self.passed[n + AHEAD]
            fetch(row.columns + i, 3 * CACHE_LINE)
            fetch(row.letters + i, CACHE_LINE)
        if n:
            cursor, stop = self.first[self.parents[n]], self.stop[self.parents[n]]
        row, i, self.first[n] = self.present.row_of(n), self.passed[n], size
        while i < row.size and row.columns[i] < self.start + self.lanes:
            cell = &self.cells[size]
            cell[0] = Cell(row.columns[i] - self.start, -1, -1, i, row.letters[i])
            if self.children[n]:
                cell.own, inner = inner, inner + 1
            while cursor < stop and self.cells[cursor].lane < cell.lane:
                cursor += 1
            if cursor < stop and self.cells[cursor].lane == cell.lane:
                cell.above = self.cells[cursor].own
            i, size = i + 1, size + 1
        self.stop[n], self.reached[n], self.cells_listed, self.inner_listed = size, i, size, inner

    cdef inline void _block(self, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t n, i, k, cells_held
        for i in range(2 * self.lanes):
            for k in range(self.classes):
                self.scales[i, k] = 0
        self.cells_listed = self.inner_listed = 0
        for n in range(self.nodes):
            if self.clade_of[n] < 0:
                self._list_cells(n)
        cells_held, self.inner_held, n = self.cells_listed, self.inner_listed, self.nodes
        while n:
            n = self.clade_of[n - 1] if self.clade_of[n - 1] >= 0 else n - 1
            self._climb(n, cells_held, False, size)
        self._weigh()
        if self.by_table is None and not self.reports and self.asked is None:
            return
        for n in range(self.nodes):
            if self.by_table is None and not self.children[n]:
                continue
            if self.clade_of[n] == n:
                self._climb(n, cells_held, True, size)
            if self.by_table is not None and n + 2 < self.nodes:
                fetch(&self.by_table[n + 2, 0, 0, 0], self.fetched)
            self._down(n, size)
            if self.reports:
                self._report(n, size)

    cdef inline void _climb(
        self, Py_ssize_t root, Py_ssize_t cells_held, bint again, Py_ssize_t size
    ) noexcept nogil:
        """Up a clade, or a held node's branch. `again`, it changes nothing outside the clade."""
        cdef Py_ssize_t n, stop = root + 1
        if self.clade_of[root] == root:
            self.cells_listed, self.inner_listed = cells_held, self.inner_held
            stop = self.ends[root]
            for n in range(root, stop):
                self._list_cells(n)
        for n in range(stop - 1, root - 1, -1):
            if n > 1:
                fetch(table_at(self, n - 2, 0), self.fetched)
            if n and self.last_child[self.parents[n]] == n and not (again and n == root):
                self._begin(self.parents[n], size)
            self._up(n, again * self.lanes, not (again and n == root), size)

    cdef inline double* _vector(self, Cell cell, Py_ssize_t k) noexcept nogil:
        if cell.own >= 0:
            return &self.inside[cell.own, k, 0]
        return <double*>&self.profiles[cell.letter, 0]

    cdef inline Py_ssize_t _only(self, Cell cell) noexcept nogil:
        return self.only_symbol[cell.letter] if cell.own < 0 else -1

    cdef inline const double* _message(
        self, Py_ssize_t n, Cell cell, Py_ssize_t k, Py_ssize_t size, double* room
    ) noexcept nogil:
        cdef const double* own = self._vector(cell, k)
        return step.send(size, own, self._only(cell), table_at(self, n, k), room)

    cdef inline double* _kept(self, Cell cell, Py_ssize_t k) noexcept nogil:
        """Where the cell's message is kept for the way down, if it is."""
        if self.by_table is not None and cell.own >= 0:
            return &self.sent[cell.own, k, 0]
        if self.reports and cell.own >= (self.inner_held if self.fetched else 0):
            return &self.sent[cell.own, k, 0]
        return NULL

    cdef inline bint _is_left_out(self, Cell cell, Py_ssize_t k) noexcept nogil:
        """Once the classes' posteriors are known."""
        if self.shares is not None:
            return self.shares[self.start + cell.lane, k] <= self.least_share
        return self.scales[cell.lane, k] <= self.least_share

    cdef inline void _begin(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        """inside = seen."""
        cdef Py_ssize_t i, k, a
        cdef const double* seen
        cdef double* own
        for i in range(self.first[n], self.stop[n]):
            seen = &self.profiles[self.cells[i].letter, 0]
            for k in range(self.classes):
                own = &self.inside[self.cells[i].own, k, 0]
                memcpy(own, seen, size * sizeof(double))
                if self.logged[n]:
                    for a in range(size):
                        own[a] = 0 if seen[a] == 1 else log(seen[a])

    cdef inline void _up(
        self, Py_ssize_t n, Py_ssize_t first_lane, bint combines, Py_ssize_t size
    ) noexcept nogil:
        """The parent's inside *= message or, at a column's top, scale[k] += log total[k]."""
        cdef Py_ssize_t i, k, a, held
        cdef double[MOST_SYMBOLS] room
        cdef const double* message
        cdef const double* frequencies
        cdef double* kept
        cdef double* scale
        cdef double* own
        cdef double* above
        cdef Cell cell
        for k in range(self.classes):
            held, frequencies = 0, &self.frequencies[k, 0]
            for i in range(self.first[n], self.stop[n]):
                cell = self.cells[i]
                if (first_lane or self.shares is not None) and self._is_left_out(cell, k):
                    continue
                own = self._vector(cell, k)
                above = &self.inside[cell.above, k, 0] if cell.above >= 0 else NULL
                scale = &self.scales[first_lane + cell.lane, k]
                if cell.own >= 0 and above != NULL and self.tied[n]:
                    if combines:
                        for a in range(size):  # both are logs, and the table is the identity
                            above[a] += own[a]
                    continue
                if cell.own >= 0 and self.logged[n]:
                    scale[0] += step.from_logs(size, own, 0, own)
                elif cell.own >= 0:
                    scale[0] += step.rescale(size, own, frequencies)
                if above == NULL:
                    scale[0] += log(step.total_at_top(size, own, frequencies))
                    continue
                if size > MANY_SYMBOLS and cell.own >= 0:
                    memcpy(self.batch_inside + held * size, own, size * sizeof(double))
                    self.batched[held], held = cell, (held + 1) % BATCH
                    if not held:
                        self._send_batch(n, k, BATCH, combines, size)
                    continue
                kept = self._kept(cell, k)
                message = self._message(n, cell, k, size, kept if kept != NULL else &room[0])
                if combines:
                    self._combine(n, above, message, size)
            if held:
                self._send_batch(n, k, held, combines, size)

    cdef inline void _send_batch(
        self, Py_ssize_t n, Py_ssize_t k, Py_ssize_t count, bint combines, Py_ssize_t size
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef double* messages = self.batch_products
        cdef double* kept
        step.each_times_matrix(
            size, count, self.batch_inside, table_at(self, n, k), messages
        )
        for i in range(count):
            kept = self._kept(self.batched[i], k)
            if kept != NULL:
                memcpy(kept, messages + i * size, size * sizeof(double))
            if combines:
                self._combine(
                    n, &self.inside[self.batched[i].above, k, 0], messages + i * size, size
                )

    cdef inline void _combine(
        self, Py_ssize_t n, double* above, const double* message, Py_ssize_t size
    ) noexcept nogil:
        if self.logged[self.parents[n]]:
            step.combine_logs(size, above, message, 0)
        else:
            step.combine(size, above, message)

    cdef inline void _weigh(self) noexcept nogil:
        """likelihood = the sum of w[k] exp(scale[k]), and each scale becomes its share of that."""
        cdef Py_ssize_t lane, k, chosen
        cdef double* shares
        for lane in range(self.lanes):
            shares = &self.scales[lane, 0]
            if self.shares is not None:
                memcpy(shares, &self.shares[self.start + lane, 0], self.classes * sizeof(double))
                continue
            if self.by_class is not None:
                memcpy(&self.by_class[self.start + lane, 0], shares, self.classes * sizeof(double))
                continue
            for k in range(self.classes):
                shares[k] += self.log_weights[k]
            self.logs[self.start + lane] = step.shares_from_logs(self.classes, shares, 0)
            if self.found_shares is not None:
                for k in range(self.classes):
                    self.found_shares[self.start + lane, k] = shares[k]
            if self.draws:
                chosen = drawn(shares, self.classes, &self.random)
                for k in range(self.classes):
                    shares[k] = k == chosen

    cdef inline void _down(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        """Turns the node's inside vectors into posteriors, joint with the class."""
        cdef Py_ssize_t i, k, a, chosen, held
        cdef bint waits = size > MANY_SYMBOLS and not self.draws  # to step down with its batch
        cdef double[MOST_SYMBOLS] room
        cdef const double* message
        cdef double share
        cdef double* ratios
        cdef double* slopes
        cdef double* own
        cdef double* posterior
        cdef const double* above
        cdef Cell cell
        for k in range(self.classes):
            held, slopes = 0, &self.by_table[n, k, 0, 0] if self.by_table is not None else NULL
            if self.children[n] and self.first[n] < self.stop[n]:
                transpose(size, table_at(self, n, k), &self.table[0, 0])
            for i in range(self.first[n], self.stop[n]):
                cell = self.cells[i]
                own = self._vector(cell, k)
                if self._is_left_out(cell, k):
                    if cell.own >= 0 and self.reports:
                        memset(own, 0, size * sizeof(double))
                    continue
                above = &self.inside[cell.above, k, 0] if cell.above >= 0 else NULL
                if above != NULL and self.tied[n]:
                    if cell.own >= 0:
                        for a in range(size):
                            own[a] = above[a]
                    continue
                if above != NULL:
                    ratios = self.batch_ratios + held * size
                    message = self._kept(cell, k)
                    if message == NULL:
                        message = self._message(n, cell, k, size, room)
                    step.ratios_of(size, above, message, ratios)
                    if cell.own >= 0 and self.asked is not None:
                        self._add_pair(self.present.first[n] + cell.place, ratios, own, size)
                    if cell.own >= 0 and waits and (
                        step.count_above(size, above, self.least_share) < size // 3
                    ):
                        step.descend_sparsely(
                            size, above, ratios, &self.table[0, 0], self.least_share, own, slopes,
                            room,
                        )
                        continue
                    if cell.own >= 0 and size >= 4 and (slopes != NULL or waits):
                        memcpy(self.batch_inside + held * size, own, size * sizeof(double))
                        self.batched[held], held = cell, (held + 1) % BATCH
                        if not held:
                            self._descend_batch(k, BATCH, slopes, waits, size)
                        if waits:
                            continue
                    elif slopes != NULL:
                        step.count(size, ratios, own, self._only(cell), slopes)
                    if cell.own >= 0:
                        step.step_down(size, ratios, &self.table[0, 0], own, room)
                else:
                    posterior = own if cell.own >= 0 else &room[0]  # leaves share their profiles
                    share = self.scales[cell.lane, k]
                    if self.uses is not None and slopes != NULL:
                        share *= self.uses[self.start + cell.lane]
                    step.posterior_at_top(size, own, &self.frequencies[k, 0], share, posterior)
                    if self.origins is not None:
                        for a in range(size):
                            self.origins[k, a] += posterior[a]
                if cell.own >= 0 and self.draws:
                    chosen = drawn(own, size, &self.random)
                    for a in range(size):
                        own[a] = a == chosen
            if held:
                self._descend_batch(k, held, slopes, waits, size)

    cdef inline void _descend_batch(
        self, Py_ssize_t k, Py_ssize_t count, double* slopes, bint steps, Py_ssize_t size
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef double* products = self.batch_products
        if slopes != NULL:
            step.count_each(size, count, self.batch_ratios, self.batch_inside, slopes)
        if not steps:
            return
        step.each_times_matrix(size, count, self.batch_ratios, &self.table[0, 0], products)
        for i in range(count):
            step.combine(size, &self.inside[self.batched[i].own, k, 0], products + i * size)

    cdef inline void _add_pair(
        self, Py_ssize_t cell, const double* ratios, const double* inside, Py_ssize_t size
    ) noexcept nogil:
        """posterior[a, b] = the sum over classes of ratio[a] P[a, b] inside[b]."""
        cdef Py_ssize_t a, b, row = self.asked[cell]
        if row >= 0:
            a, b = self.pair_symbols[row, 0], self.pair_symbols[row, 1]
            self.pair_sums[row, 0] += ratios[a] * self.table[a, b] * inside[b]
            for a in range(size):
                self.pair_sums[row, 1] += ratios[a] * self.table[a, a] * inside[a]

    cdef inline void _report(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t i, k, a, best
        cdef double[MOST_SYMBOLS] total
        cdef double top
        cdef const double* own
        cdef float* row
        cdef int32_t* place
        cdef uint8_t* letters = self.present.row_of(n).letters
        for i in range(self.first[n], self.stop[n]):
            own, best = &self.inside[self.cells[i].own, 0, 0], 0
            for a in range(size):
                total[a] = own[a]
            for k in range(1, self.classes):
                for a in range(size):
                    total[a] += own[k * size + a]
            if self.carried is not None:
                row = &self.carried[self.starts[n] + self.cells[i].place, 0]
                for a in range(size):
                    total[a] += row[a]
                if self.spelling is None:
                    for a in range(size):
                        row[a] = total[a]
                    continue
            # Most cells have a symbol above a half, which a vector of comparisons finds.
            for a in range(size):
                best += a * (total[a] > 0.51)
            best = min(best, size - 1)
            if not total[best] > 0.51:
                for a in range(1, size):
                    best = a if total[a] > total[best] else best
            top = total[best]
            if self.draws and self.shares is not None and not top:  # it drew another class
                continue
            if self.cells[i].letter == MISSING:
                letters[self.cells[i].place] = self.spelling[best]
            if self.posteriors == NULL:
                continue
            place = &self.places[self.starts[n] + self.cells[i].place]
            if top > self.certainty and not place[0]:
                place[0] = best
                continue
            row, place[0] = self.posteriors + self.listed * size, self.listed
            for a in range(size):
                row[a] = total[a]
            self.listed += 1


cdef inline void transpose(Py_ssize_t size, const double* table, double* out) noexcept nogil:
    cdef Py_ssize_t a, b
    for a in range(size):
        for b in range(size):
            out[a * size + b] = table[b * size + a]


cdef inline void fetch(const void* start, Py_ssize_t size) noexcept nogil:
    """On a large tree, what the last block read has left the cache."""
    cdef Py_ssize_t line
    for line in range(size // CACHE_LINE):
        PREFETCH(<const char*>start + line * CACHE_LINE)


cdef void sweep_block(Pruner pruner) noexcept nogil:
    """With a constant size, the loops over symbols unroll."""
    if pruner.symbols == 4:
        sweep_bases(pruner)
    elif pruner.symbols == 20:
        sweep_amino_acids(pruner)
    elif pruner.symbols == 61:
        sweep_codons(pruner)
    else:
        sweep_others(pruner)


cdef cloned sweep_bases(Pruner pruner) noexcept nogil:
    pruner._block(4)
    return 0


cdef cloned sweep_amino_acids(Pruner pruner) noexcept nogil:
    pruner._block(20)
    return 0


cdef cloned sweep_codons(Pruner pruner) noexcept nogil:
    pruner._block(61)
    return 0


cdef cloned sweep_others(Pruner pruner) noexcept nogil:
    pruner._block(pruner.symbols)
    return 0


cdef inline const double* table_at(Pruner pruner, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    return &pruner.transposed[pruner.table_of[n], k, 0, 0]

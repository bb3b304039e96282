"""The move at one node: each neighbour in turn is realigned to the others, window by window.

The node's own residues are redrawn with it. Windows are cut at random counts of residues, which no
draw changes, so each is an exact Gibbs step.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport free as release
from libc.string cimport memcpy, memset

from ..ehmm._buffer cimport reserved
from ..ehmm._hints cimport cloned, eight_floats
from ..ehmm._random cimport uniform
from ..pruning._recurrence cimport combine, total_at_top
from ._steps cimport INSERT, KIND, WRITES
from ._window cimport OWN, OWN_BYTE, State, reserved_states

cdef enum:
    LANES = 16  # residues weighed together
    MOST_CELLS = 1 << 17
    SPAN = 11  # residues in the narrowest window; the widest has ten times as many


cdef struct Area:  # of a window
    Py_ssize_t row, height, residue, width


@cython.final
cdef class Mover:
    def __cinit__(self, uint64_t seed):
        self.random = seed

    def __dealloc__(self):
        release(self.path.buffer.data)
        release(self.next_path.buffer.data)
        release(self.held.data)
        release(self.places.data)
        release(self.odds.data)
        release(self.product.data)
        release(self.across.data)

    cdef int move(self, Window window, Site* site) except -1 nogil:
        cdef int k, first = <int>(uniform(&self.random) * site.neighbours)
        self._compose(window, site)
        for k in range(site.neighbours):
            self._realign(window, site, (first + k) % site.neighbours)
        return self._decompose(window, site)

    cdef int _compose(self, Window window, const Site* site) except -1 nogil:
        """The composite path of the branches' steps."""
        cdef int k, state = 0, first_child = not site.is_root
        cdef uint32_t taken = 1
        cdef Py_ssize_t size = 1, most = site.own.size + 2
        cdef const uint8_t* steps[3]
        cdef const uint8_t* own = <uint8_t*>site.own.buffer.data
        for k in range(first_child, site.neighbours):
            steps[k], most = <uint8_t*>site.steps[k].buffer.data, most + site.steps[k].size
        cdef State* path = reserved_states(&self.path.buffer, most)
        path[0] = 0
        while taken:  # each list of steps ends in a zero
            taken = 0
            for k in range(site.neighbours - 1, first_child - 1, -1):
                if steps[k][0] & KIND == INSERT:
                    taken, steps[k] = steps[k][0] << 8 * k, steps[k] + 1
                    break
            if not taken and own[0]:
                taken = <uint32_t>own[0] << 8 * OWN_BYTE
                if own[0] & WRITES:
                    for k in range(first_child, site.neighbours):
                        taken, steps[k] = taken | steps[k][0] << 8 * k, steps[k] + 1
                own += 1
            state = window.follow(state, taken)
            path[size], size = state, size + 1
        self.path.size = size
        return 0

    cdef int _decompose(self, Window window, Site* site) except -1 nogil:
        cdef const State* path = <State*>self.path.buffer.data
        cdef const uint32_t* taken = &window.steps[0]
        cdef Py_ssize_t i, size
        cdef int k, byte
        cdef Run* run
        cdef uint8_t* steps
        for k in range(not site.is_root, site.neighbours + 1):
            run = site.steps[k] if k < site.neighbours else site.own
            byte = k if k < site.neighbours else OWN_BYTE
            steps, size = <uint8_t*>reserved(&run.buffer, self.path.size), 0
            for i in range(1, self.path.size):
                steps[size] = <uint8_t>(taken[path[i]] >> 8 * byte)
                size += steps[size] != 0
            run.size = size
        return 0

    cdef int _realign(self, Window window, const Site* site, int free) except -1 nogil:
        cdef const State* path = <State*>self.path.buffer.data
        cdef uint8_t* held = <uint8_t*>reserved(&self.held, self.path.size)
        cdef int32_t* places = <int32_t*>reserved(&self.places, 12 * self.path.size)
        cdef int32_t[3] counts = [0, 0, 0]
        cdef Py_ssize_t k, rows = 0, last = self.path.size - 1
        cdef int column, neighbour, others = ((1 << site.neighbours) - 1) & ~(1 << free)
        for k in range(1, last):
            column = window.columns[path[k]]
            held[rows] = column & others
            for neighbour in range(3):
                places[3 * rows + neighbour] = counts[neighbour]
                counts[neighbour] += column >> neighbour & 1
            rows += held[rows] != 0
        window.release(free)

        # Counting on one side only lets a window span a long gap in it.
        cdef int counted = others if uniform(&self.random) < 0.5 else 1 << free
        cdef Py_ssize_t span = <Py_ssize_t>(SPAN / (0.01 + uniform(&self.random)) ** 0.5)
        cdef Py_ssize_t left = <Py_ssize_t>(span * uniform(&self.random))
        cdef Py_ssize_t start = 0, stop, row = 0, residue = 0, height, width, size = 0, end
        cdef bint has_gap, is_even
        while start < last:
            height = width = 0
            stop, has_gap, is_even = start + 1, False, True
            while stop < last:
                column = window.columns[path[stop]]
                left -= (column & counted) != 0
                if left < 0:
                    break
                height, width = height + ((column & others) != 0), width + (column >> free & 1)
                has_gap |= column != (OWN | others | 1 << free)
                is_even &= (column & others) == 0 or (column & others) == others
                stop += 1
            reserved_states(&self.next_path.buffer, size + 1)[size] = path[start]
            size, end = size + 1, -1
            # Whether a window is tried must not depend on what the draw can change.
            is_even &= height == width and (self.exact or not has_gap)
            if (height + 1) * (width + 1) <= MOST_CELLS and (
                not is_even or uniform(&self.random) < site.activity[free]
            ):
                weigh_pairs(self, site, free, Area(row, height, residue, width))
                end = window.redraw(
                    path[start], path[stop], held + row, height, width, <float*>self.odds.data,
                    &self.random, &self.next_path.buffer, size,
                )
            if end < 0:
                end = size + stop - start - 1
                memcpy(
                    reserved_states(&self.next_path.buffer, end) + size, path + start + 1,
                    (end - size) * sizeof(State),
                )
            column = window.columns[path[stop]]
            row += height + ((column & others) != 0)
            residue += width + (column >> free & 1)
            start, size, left = stop, end, span
        reserved_states(&self.next_path.buffer, size + 1)[size] = path[last]
        self.next_path.size = size + 1
        self.path, self.next_path = self.next_path, self.path
        return 0


cdef cloned weigh_pairs(Mover mover, const Site* site, int free, Area area) except -1 nogil:
    """With a constant size, the loops over symbols unroll."""
    if mover.symbols == 4:
        return fill_odds(mover, site, free, area, 4)
    if mover.symbols == 20:
        return fill_odds(mover, site, free, area, 20)
    return fill_odds(mover, site, free, area, mover.symbols)


cdef inline int fill_odds(
    Mover mover, const Site* site, int free, Area area, Py_ssize_t size
) except -1 nogil:
    """The weight of pairing held column i with free residue j, over that of leaving both alone:

    odds[i, j] = total(held[i] x profile[j]) / total(held[i]), where held[i] is the product of the
    column's profiles. A total is under the priors, which only the parent's profile includes
    already. Alone, any residue has weight 1.
    """
    cdef Py_ssize_t i, j, a, block, blocks = (area.width + LANES - 1) // LANES
    cdef float* odds = <float*>reserved(&mover.odds, 4 * (area.height * area.width + LANES))
    cdef float* product = <float*>reserved(&mover.product, 4 * size)
    cdef float* across = <float*>reserved(&mover.across, 4 * size * blocks * LANES)
    cdef const float* frequencies = &mover.frequencies[0]
    cdef const float* profile = site.profiles[free] + area.residue * size
    cdef const int32_t* places = <int32_t*>mover.places.data + 3 * area.row
    cdef int k, held
    cdef bint has_parent, to_parent = free == 0 and not site.is_root
    cdef float scale
    cdef eight_floats[LANES] totals
    cdef const eight_floats* column
    cdef Py_ssize_t parts = LANES * sizeof(float) // sizeof(eight_floats)
    memset(across, 0, 4 * size * blocks * LANES)
    for j in range(area.width):  # block, symbol, lane
        block = j // LANES * size * LANES + j % LANES
        for a in range(size):
            across[block + a * LANES] = profile[j * size + a]
    for i in range(area.height):
        held = (<uint8_t*>mover.held.data)[area.row + i]
        has_parent = held & 1 and not site.is_root
        for a in range(size):
            product[a] = 1
        for k in range(site.neighbours):
            if held >> k & 1:
                combine(size, product, site.profiles[k] + places[3 * i + k] * size)
        scale = 1 / total_at_top(
            size, <const float*>product, &mover.ones[0] if has_parent else frequencies
        )
        if not (has_parent or to_parent):
            combine(size, product, frequencies)
        # The totals of LANES residues at once: one each would spend its time adding across lanes.
        for block in range(blocks):
            column = <eight_floats*>(across + block * size * LANES)
            for j in range(parts):
                totals[j] = product[0] * column[j]
            for a in range(1, size):
                for j in range(parts):
                    totals[j] += product[a] * column[a * parts + j]
            for j in range(parts):  # the next row overwrites what runs past this one
                (<eight_floats*>(odds + i * area.width + block * LANES))[j] = totals[j] * scale
    return 0

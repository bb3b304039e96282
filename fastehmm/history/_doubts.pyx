"""Parts a history's steps into the certain ones, which are counted, and groups of doubtful ones.

Steps in different groups share no open cell and no doubtful state, so each group is summed alone.
"""

from libc.stdlib cimport free

from ..ehmm._buffer cimport Buffer, heed_interrupt, reserved
from ._cells cimport START, event, on_line
from ._paths cimport Paths, Stretch

import numpy as np

STEP = np.dtype([(name, np.int32) for name in ("node", "column", "flags", "group")])


def part(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, const int32_t[::1] top,
    Paths paths not None, const uint8_t[:, ::1] types, const double[:, :, ::1] weights,
):
    """(counts of certain transitions, doubtful steps in order, an impossible step or None)."""
    cdef Walk walk = Walk(paths.nodes, types.shape[1])
    cdef Py_ssize_t n, c
    for n in range(paths.nodes):
        walk.begin(&types[n, 0], &weights[n, 0, 0])
        c = walk.branch(parents, ends, top, paths, n)
        if c >= 0:
            return walk.counts.base, np.empty(0, STEP), (n, c)
        heed_interrupt()
    return walk.counts.base, walk.ordered(), None


cdef class Walk:
    cdef double[:, :, ::1] counts
    cdef Py_ssize_t[::1] first  # of each node's steps
    cdef Buffer steps, links
    cdef Py_ssize_t size, spans, states, start
    cdef uint64_t[64] successors
    cdef uint64_t[128] of_type

    def __cinit__(self, Py_ssize_t nodes, Py_ssize_t states):
        if states > 64:
            raise ValueError("a set of states is 64 bits")
        self.counts, self.states = np.zeros((nodes, states, states)), states
        self.first = np.zeros(nodes, np.intp)

    def __dealloc__(self):
        free(self.steps.data)
        free(self.links.data)

    cdef void begin(self, const uint8_t* types, const double* weights) noexcept:
        cdef Py_ssize_t i, j
        for i in range(128):
            self.of_type[i] = 0
        for i in range(self.states):
            self.start = i if types[i] == START else self.start
            self.of_type[types[i] & 127] |= 1ULL << i
            self.successors[i] = 0
            for j in range(self.states):
                self.successors[i] |= <uint64_t>(weights[i * self.states + j] > 0) << j

    cdef Py_ssize_t branch(
        self, const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, const int32_t[::1] top,
        Paths paths, Py_ssize_t n,
    ) except -2:
        """Follows the set of states that the branch may be in. Returns where it empties, or -1."""
        cdef Py_ssize_t i, c = -1, taken = 0, parent = max(parents[n], 0)
        cdef Py_ssize_t certain = self.start, cursor = self.first[parent]
        cdef Py_ssize_t steady = -1  # a state that a match is known to leave as it is
        cdef uint64_t possible = 1ULL << certain, reach, after
        cdef int own, above, flags
        cdef Step* step
        self.first[n] = self.size
        cdef int32_t columns = paths.width
        cdef const Stretch* stretch = paths.stretches
        paths.stretches[paths.follow(n)] = Stretch(&columns, 1, 0, 0)  # the step to End
        # possible' = (successors of `possible`) ∩ (states whose type the two cells allow), and
        # also `possible` itself if the branch may take no part. An open cell allows M, D and I.
        # A step between two certain states is counted. Any other is listed in its span, and an
        # open parent joins that span's group to the parent's.
        while c < columns:
            if taken == stretch.size:
                stretch, taken = stretch + 1, 0
            c, own, above = stretch.columns[taken], stretch.own, stretch.above
            if own == above == PRESENT and certain == steady >= 0:
                self.counts[n, certain, certain] += stretch.size - taken
                taken = stretch.size
                continue
            taken += 1
            reach = self.successors[certain] if certain >= 0 else self.reach(possible)
            if c == columns:
                after = reach & self.of_type[END]
            elif (own | above) & OPEN:
                after = reach & (self.of_type[MATCH] | self.of_type[DELETE] | self.of_type[INSERT])
                after |= 0 if (own | above) & PRESENT else possible
            else:
                after = reach & self.of_type[event(above, own)]
            if not after:
                return c
            i = -1 if (own | above) & OPEN or after & (after - 1) else lowest(after)
            if certain >= 0 and i >= 0:
                self.counts[n, certain, i] += 1
                steady = i if i == certain and own == above else steady
            else:
                if certain >= 0:
                    self.new_span()
                flags = own | above << ABOVE | (certain + 1) << OPENS | CLOSES * (i >= 0)
                flags |= ENDS if c == columns else LINE * on_line(n, ends[n], top[c])
                flags |= LAST_CHILD * (ends[n] == ends[parent])
                flags |= SHARED * (own == OPEN and ends[n] > n + 1)
                step = <Step*>reserved(&self.steps, (self.size + 1) * sizeof(Step))
                step[self.size] = Step(n, c, flags, self.spans - 1)
                if above & OPEN:
                    while step[cursor].column < c:
                        cursor += 1
                    self.join(self.spans - 1, step[cursor].group)
                self.size += 1
            possible, certain = after, i
        return -1

    cdef uint64_t reach(self, uint64_t possible) noexcept:
        cdef uint64_t reach = 0
        cdef Py_ssize_t i
        for i in range(self.states):
            reach |= self.successors[i] if possible >> i & 1 else 0
        return reach

    cdef int new_span(self) except -1:
        (<int32_t*>reserved(&self.links, 4 * (self.spans + 1)))[self.spans] = self.spans
        self.spans += 1
        return 0

    cdef int32_t group(self, int32_t span) noexcept:
        cdef int32_t* link = <int32_t*>self.links.data
        while link[span] != span:
            link[span] = link[link[span]]
            span = link[span]
        return span

    cdef void join(self, int32_t first, int32_t second) noexcept:
        first, second = self.group(first), self.group(second)
        (<int32_t*>self.links.data)[max(first, second)] = min(first, second)

    cdef object ordered(self):
        """By group, then in preorder, then by column. Until now `group` has held the span."""
        steps = np.empty(self.size, STEP)
        cdef Step[::1] step = steps
        cdef Py_ssize_t i
        for i in range(self.size):
            step[i] = (<Step*>self.steps.data)[i]
            step[i].group = self.group(step[i].group)
        return steps.take(steps["group"].argsort(kind="stable"))


cdef inline Py_ssize_t lowest(uint64_t bits) noexcept:
    cdef Py_ssize_t i = 0
    while not bits >> i & 1:
        i += 1
    return i

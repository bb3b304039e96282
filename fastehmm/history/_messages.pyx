"""The sum over a family's doubtful steps, group by group.

A small group has one trellis. In any other each branch has its own, and they pass messages about
the ancestors' rows until they agree. This is expectation propagation: the log of the sum is the
total of the trellises' logs, and as that is stationary in the messages, its derivatives are the
trellises' expected counts.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport calloc, free, qsort

from ..ehmm._buffer cimport Buffer, heed_interrupt, reserved
from ._cells cimport DELETE, INSERT, MATCH, PRESENT
from ._contexts cimport (
    Refiner, add_branch, begin_contexts, refine, release_contexts, release_refiner,
)
from ._doubts cimport ABOVE, OPEN_ABOVE, SHARED, Branches, Step
from ._joint cimport join
from ._product cimport multiply, split
from ._trellis cimport (
    BEST, BUILDING, DAMPED, MOST_CONTEXTS, MOST_IN_LAYER, PLAIN, Contexts, Edge, End, Manner,
    Scratch, Trellis, backward, choice_count, copied, edge_count, forward, hear, release,
    release_scratch, tell, thin, trace,
)

import numpy as np

cdef enum:
    PLAIN_SWEEPS = 12  # after which the messages may be going round in circles
    MOST_SWEEPS = 300
    MOST_SWEEPS_FOR_BEST = 7  # an odd number, so that the last is upwards
    MOST_DRAWS = 100
    NARROWEST_JOIN = 256  # states, however narrow the beam
    CHECK_EVERY = 1 << 22  # edges


cdef double AGREEMENT_FOR_BEST = 1e-2  # only which way is the best matters, and not by how much


cdef struct Member:  # of a group
    Trellis trellis
    Contexts contexts  # of its own node
    Py_ssize_t parent, child, sibling  # the members that it shares cells with, or -1


@cython.final
cdef class Sum:
    """Not for several threads at once. `weights` is nodes x moves, as in `Branches`."""

    cdef readonly bint exact
    cdef readonly Py_ssize_t edges, work  # the latter counts each edge at each pass
    cdef readonly double log_chance  # of the last draw, with which the estimate can be checked
    cdef double tolerance  # of the branches' probabilities, within which they agree
    cdef bint is_stale  # the messages are not the sums' under these weights
    cdef Step[::1] steps
    cdef const uint8_t[:, ::1] types
    cdef const double[:, ::1] weights
    cdef Py_ssize_t[::1] first_member  # of each group
    cdef Member* members
    cdef Py_ssize_t member_count, groups, checked, stuck, heeded
    cdef Branches branches
    cdef Scratch scratch
    cdef Refiner refiner
    cdef Contexts finer
    cdef Trellis given_parent
    cdef Buffer given_steps
    cdef object check_memory

    def __cinit__(self, steps, const uint8_t[:, ::1] types, double tolerance):
        self.steps, self.types, self.tolerance, self.exact = steps, types, tolerance, True
        self.weights = None
        starts = (np.diff(steps["group"], prepend=-1) | np.diff(steps["node"], prepend=-1)) != 0
        self.first_member = np.zeros(np.count_nonzero(starts) + 1, np.intp)
        self.members = <Member*>calloc(len(self.first_member), sizeof(Member))
        if self.members == NULL:
            raise MemoryError

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.member_count):
            release(&self.members[i].trellis)
            release_contexts(&self.members[i].contexts)
        free(self.members)
        free(self.given_steps.data)
        release(&self.given_parent)
        release_scratch(&self.scratch)
        release_refiner(&self.refiner)
        release_contexts(&self.finer)

    cdef int _use(self, const double[:, ::1] weights) except -1:
        cdef Py_ssize_t nodes = self.types.shape[0], states = self.types.shape[1]
        if (weights.shape[0], weights.shape[1]) != (nodes, states * states + 1):
            raise ValueError("the weights do not fit the branches")
        if self.weights is None or not np.array_equal(self.weights, weights):
            self.weights, self.is_stale = weights.copy(), True
        self.branches = Branches(
            &self.types[0, 0], &self.weights[0, 0], states, weights.shape[1]
        )
        return 0

    def build(
        self, const Py_ssize_t[::1] parents, weights, Py_ssize_t beam, Py_ssize_t most_joined,
        const double[:, ::1] rounds, check_memory,
    ):
        """Call it once, first. Returns a step that no way gets through, or -1.

        A group of up to `most_joined` branches gets one trellis, if it is narrow enough.
        Each of the `rounds` has a tolerance for the contexts and then a floor for the edges.
        `check_memory` is given the bytes held, now and then.
        """
        self._use(weights)
        self.check_memory, self.stuck = check_memory, -1
        cdef int32_t[::1] places = np.zeros(len(parents), np.int32)
        cdef Py_ssize_t start = 0, stop, branches, size = self.steps.shape[0]
        cdef double pairs = min(16 + beam // 3, MOST_IN_LAYER // self.branches.states)
        cdef Py_ssize_t most = min(<Py_ssize_t>sqrt(pairs), MOST_CONTEXTS)  # contexts in a cell
        cdef bint is_few
        with nogil:
            while start < size and self.stuck < 0:
                stop, branches = start + 1, 1
                while stop < size and self.steps[stop].group == self.steps[start].group:
                    branches += self.steps[stop].node != self.steps[stop - 1].node
                    stop += 1
                is_few = 1 < branches <= most_joined
                if not (is_few and self._join(start, stop, parents, places, beam)):
                    self._part(start, stop, parents, places)
                self.groups += 1
                self.first_member[self.groups], start = self.member_count, stop
                self._settle(self.groups - 1, rounds, most)
        self.check_memory, self.is_stale = None, False
        return self.stuck

    cdef int _join(
        self, Py_ssize_t start, Py_ssize_t stop, const Py_ssize_t[::1] parents,
        int32_t[::1] places, Py_ssize_t beam,
    ) except -1 nogil:
        """Gives a group one trellis, unless it would be too large."""
        cdef Member* member = self.members + self.member_count
        cdef Py_ssize_t states = min(max(beam, NARROWEST_JOIN), MOST_IN_LAYER)
        member.trellis.steps, member.trellis.size = &self.steps[start], stop - start
        member.parent = member.child = member.sibling = -1
        self.member_count += 1
        qsort(&self.steps[start], stop - start, sizeof(Step), by_column)
        if join(
            &member.trellis, &self.branches, &parents[0], &places[0], states,
            min(states << 13, 1 << 25), &self.scratch, &self.exact,
        ):
            self._grown(edge_count(&member.trellis))
            return True
        qsort(&self.steps[start], stop - start, sizeof(Step), by_node)
        self.member_count -= 1
        return False

    cdef int _part(
        self, Py_ssize_t start, Py_ssize_t stop, const Py_ssize_t[::1] parents, int32_t[::1] places
    ) except -1 nogil:
        """Gives each branch of a group its own trellis."""
        cdef Member* member
        cdef Member* parent
        cdef Py_ssize_t node, flags
        while start < stop:
            member, node, flags = self.members + self.member_count, self.steps[start].node, 0
            member.parent = member.child = member.sibling = -1
            member.trellis.steps, member.trellis.size = &self.steps[start], 0
            places[node] = self.member_count
            self.member_count += 1
            while start < stop and self.steps[start].node == node:
                flags, start = flags | self.steps[start].flags, start + 1
                member.trellis.size += 1
            if flags & SHARED:
                self.exact = False
                begin_contexts(&member.contexts, &member.trellis)
                attach(&member.trellis.own, &member.contexts)
            if flags & OPEN_ABOVE:
                member.parent = places[parents[node]]
                parent = self.members + member.parent
                member.sibling, parent.child = parent.child, places[node]
                attach(&member.trellis.above, &parent.contexts)
            multiply(&member.trellis, &self.branches, &self.scratch, False)
            self._grown(edge_count(&member.trellis))
        return 0

    cdef int _grown(self, Py_ssize_t edges) except -1 nogil:
        self.edges += edges
        if self.edges > self.checked + CHECK_EVERY:
            self.checked = self.edges
            with gil:
                self.check_memory(2 * self.edges * sizeof(Edge))
        return 0

    cdef int _settle(
        self, Py_ssize_t group, const double[:, ::1] rounds, Py_ssize_t most
    ) except -1 nogil:
        """Each round refines the contexts from the leaves up, and thins from the root down."""
        cdef Py_ssize_t first = self.first_member[group], last = self.first_member[group + 1]
        cdef Py_ssize_t i, turn
        cdef Trellis* t
        if last == first + 1:
            return self._update(first, BUILDING)
        for turn in range(rounds.shape[0]):
            for i in range(last - 1, first - 1, -1):
                if rounds[turn, 0] == INFINITY:
                    self._update(i, BUILDING)
                elif self.members[i].child >= 0:
                    self._refine(i, rounds[turn, 0], most)
                if self.stuck >= 0:
                    return 0
            for i in range(first, last):
                if not self._update(i, BUILDING):
                    return 0
                if rounds[turn, 1]:
                    t = &self.members[i].trellis
                    self.edges -= edge_count(t)
                    thin(t, &self.scratch, rounds[turn, 1])
                    self.edges += edge_count(t)
        for i in range(last - 1, first - 1, -1):
            if not self._update(i, BUILDING):
                break
        return 0

    cdef int _refine(self, Py_ssize_t i, double tolerance, Py_ssize_t most) except -1 nogil:
        cdef Member* member = self.members + i
        cdef Py_ssize_t child = member.child
        while child >= 0:
            if not self._update(child, BUILDING):
                return 0
            add_branch(&self.refiner, &self.members[child].trellis, False, &self.scratch)
            child = self.members[child].sibling
        if not self._update(i, BUILDING):
            return 0
        add_branch(&self.refiner, &member.trellis, True, &self.scratch)
        refine(&self.refiner, &member.contexts, tolerance, most, &self.finer)
        self._split(&member.trellis, &member.trellis.own)
        child = member.child
        while child >= 0:
            self._split(&self.members[child].trellis, &self.members[child].trellis.above)
            child = self.members[child].sibling
        member.contexts, self.finer = self.finer, member.contexts
        release_contexts(&self.finer)
        child = member.child
        while child >= 0 and self._update(child, BUILDING):
            child = self.members[child].sibling
        return 0

    cdef int _split(self, Trellis* t, End* end) except -1 nogil:
        self.edges -= edge_count(t)
        split(t, end, &self.finer, <int32_t*>self.refiner.origins.data, &self.scratch)
        return self._grown(edge_count(t))

    cdef int _update(self, Py_ssize_t i, Manner manner) except -1 nogil:
        """Leaves the shares of the member's edges in the scratch. False if it has no way."""
        cdef Trellis* t = &self.members[i].trellis
        cdef bint best = manner == BEST
        hear(&t.above, &self.scratch.above, 0)
        hear(&t.own, &self.scratch.own, 0)
        cdef Py_ssize_t reached = forward(t, &self.branches, &self.scratch, best)
        if reached < t.size:
            self.stuck = t.steps + reached - &self.steps[0]
            return False
        backward(t, &self.scratch, best)
        tell(t, &self.scratch, manner)
        self.work += edge_count(t)
        if self.work > self.heeded + CHECK_EVERY:
            self.heeded = self.work
            heed_interrupt()
        return True

    cdef int _agree(self, Py_ssize_t group, bint best) except -1 nogil:
        """Sweeps up and down, over the members that have news. False if there is no way."""
        cdef Py_ssize_t first = self.first_member[group], last = self.first_member[group + 1]
        cdef Py_ssize_t sweep, i, k, quiet = 0
        cdef Manner manner
        cdef double tolerance = AGREEMENT_FOR_BEST if best else self.tolerance
        if last == first + 1:
            return True
        for sweep in range(MOST_SWEEPS_FOR_BEST if best else MOST_SWEEPS):
            manner = BEST if best else PLAIN if sweep < PLAIN_SWEEPS else DAMPED
            for k in range(last - first):
                i = first + k if sweep % 2 else last - 1 - k
                quiet += 1
                if self.is_stale and not sweep or news(&self.members[i].trellis) > tolerance:
                    if not self._update(i, manner):
                        return False
                    quiet = 0
            if quiet >= last - first:
                break
        return True

    def log_weight(self, weights, double[:, ::1] counts=None, double[:, ::1] events=None):
        """The log of the sum. Adds to `counts`, which is like `weights`, each move's uses.

        Adds to `events`, steps x 3, each step's probability of M, D and I.
        """
        self._use(weights)
        if counts is not None and counts.base.shape != weights.shape:
            raise ValueError("the counts do not fit the weights")
        if events is not None and events.base.shape != (len(self.steps), 3):
            raise ValueError("the events do not fit the steps")
        cdef double* counted = &counts[0, 0] if counts is not None else NULL
        cdef double* entered = &events[0, 0] if events is not None and len(self.steps) else NULL
        cdef Py_ssize_t group, i
        cdef double total = 0
        with nogil:
            for group in range(self.groups):
                if not self._agree(group, False):
                    total = -INFINITY
                    break
                for i in range(self.first_member[group], self.first_member[group + 1]):
                    if self._update(i, PLAIN):
                        self._add_shares(&self.members[i].trellis, counted, entered)
                    total += self.members[i].trellis.log_weight
        self.is_stale = total == -INFINITY
        return total

    cdef void _add_shares(self, const Trellis* t, double* counts, double* events) noexcept nogil:
        cdef const double* share = <double*>self.scratch.shares.data
        cdef Py_ssize_t k, e
        cdef double* own
        cdef int letter
        for k in range(t.size):
            if counts != NULL:
                own = counts + t.steps[k].node * self.branches.moves
                for e in range(t.layers[k].first_edge, t.layers[k + 1].first_edge):
                    own[t.edges[e].move] += share[e]
            if events != NULL:
                own = events + 3 * (t.steps + k - &self.steps[0])
                for e in range(t.layers[k].first_edge, t.layers[k + 1].first_edge):
                    letter = self._letter(t.steps + k, t.edges[e].move)
                    if letter == MATCH or letter == DELETE or letter == INSERT:
                        own[(letter == DELETE) + 2 * (letter == INSERT)] += share[e]

    cdef inline int _letter(self, const Step* step, uint16_t move) noexcept nogil:
        """The type of the state that a move enters, or 0 if it is idle."""
        if move == self.branches.moves - 1:
            return 0
        return self.types[step.node, move % <uint16_t>self.branches.states]

    def prepare(self, weights, bint best):
        """For `presence`, under these weights."""
        self._use(weights)
        cdef Py_ssize_t group
        self.is_stale |= best
        with nogil:
            for group in range(self.groups):
                self._agree(group, best)

    def presence(self, bint best, uint64_t seed):
        """Whether each step's node has a residue, in the best history or in one drawn.

        None if no history is found.
        """
        cdef uint16_t[::1] moves = np.zeros(len(self.steps), np.uint16)
        cdef uint8_t[::1] held = np.zeros(len(self.steps), np.uint8)
        cdef Py_ssize_t group, i, draws = 0
        self.log_chance = 0
        with nogil:
            for group in range(self.groups):
                i, draws = self.first_member[group], 0
                # Where transitions are forbidden, a row may leave some child no way. Start again.
                while i < self.first_member[group + 1] and draws < MOST_DRAWS:
                    if self._trace(i, best and not draws, &seed, &moves[0], &held[0]):
                        i += 1
                    else:
                        i, draws = self.first_member[group], draws + 1
                if draws == MOST_DRAWS:
                    break
        return held.base if draws < MOST_DRAWS else None

    cdef int _trace(
        self, Py_ssize_t i, bint best, uint64_t* stream, uint16_t* moves, uint8_t* held
    ) except -1 nogil:
        cdef const Step* steps = self.members[i].trellis.steps
        cdef Py_ssize_t k, start = steps - &self.steps[0]
        cdef Trellis* t = &self.members[i].trellis
        cdef int letter
        hear(&t.own, &self.scratch.own, 1e-100)
        if self.members[i].parent >= 0 or self.members[i].child >= 0:
            t = self._given_parent(self.members + i, held)
        if forward(t, &self.branches, &self.scratch, best) < t.size:
            return False
        self.log_chance += trace(t, &self.scratch, best, stream, moves + start)
        for k in range(t.size):
            letter = self._letter(steps + k, moves[start + k])
            held[start + k] = letter == MATCH or letter == INSERT
        return True

    cdef Trellis* _given_parent(self, const Member* member, const uint8_t* held) except NULL nogil:
        """Every way under the parent's row. The member's own trellis may have dropped them all."""
        cdef Trellis* t = &self.given_parent
        cdef Py_ssize_t k, above = 0, size = member.trellis.size
        cdef Step* steps = <Step*>reserved(&self.given_steps, size * sizeof(Step))
        if member.parent >= 0:
            above = self.members[member.parent].trellis.steps - &self.steps[0]
        for k in range(size):
            steps[k] = member.trellis.steps[k]
            if steps[k].flags & OPEN_ABOVE:
                while self.steps[above].column < steps[k].column:
                    above += 1
                steps[k].flags ^= OPEN_ABOVE | held[above] * PRESENT << ABOVE
        t.steps, t.size, t.own.contexts = steps, size, member.trellis.own.contexts
        multiply(t, &self.branches, &self.scratch, True)
        return t


cdef int by_column(const void* first, const void* second) noexcept nogil:
    cdef const Step* a = <Step*>first
    cdef const Step* b = <Step*>second
    return a.column - b.column or a.node - b.node


cdef int by_node(const void* first, const void* second) noexcept nogil:
    cdef const Step* a = <Step*>first
    cdef const Step* b = <Step*>second
    return a.node - b.node or a.column - b.column


cdef int attach(End* end, Contexts* contexts) except -1 nogil:
    """While every belief is still 1."""
    end.contexts = contexts
    end.message = <double*>copied(contexts.belief, 8 * choice_count(contexts))
    return 0


cdef inline double news(const Trellis* t) noexcept nogil:
    """How far the other branches have moved the beliefs at its ends, since it last did."""
    cdef double above = t.above.contexts.change if t.above.contexts != NULL else 0
    return above + (t.own.contexts.change if t.own.contexts != NULL else 0) - t.change_seen

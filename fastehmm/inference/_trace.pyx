"""Traces paths back through the steps that a sweep has held on to."""

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc

from ..ehmm._random cimport uniform
from ._lattice cimport last_lane
from ._steps cimport EMITTED, PLAIN, TERMS, Instruction, at, ratio
from ._sweep cimport Sweep
from ._tape cimport CHOICE, LEAF, PRODUCT

import numpy as np


cdef struct Stack:
    int32_t* items
    Py_ssize_t size, capacity


cdef struct Path:
    Stack states
    Py_ssize_t node, step, lane
    uint64_t seed  # each path has its own stream, so none depends on how many are drawn


cdef inline int push(Stack* stack, int32_t item) except -1 nogil:
    cdef void* grown
    if stack.size == stack.capacity:
        grown = realloc(stack.items, (2 * stack.capacity + 64) * sizeof(int32_t))
        if grown == NULL:
            raise MemoryError
        stack.items, stack.capacity = <int32_t*>grown, 2 * stack.capacity + 64
    stack.items[stack.size] = item
    stack.size += 1
    return 0


@cython.final
cdef class Tracer:
    """A path for each seed: the best one if the program maximises, or else a random one."""

    cdef Sweep sweep
    cdef Path* paths
    cdef Stack pending
    cdef Py_ssize_t count, start_node, ready
    cdef bint best
    cdef const long long[:, ::1] spans, sources, edges, tape
    cdef const long long[::1] moves, leaf_states
    cdef const double[::1] logs

    def __cinit__(
        self, Sweep sweep not None, const uint64_t[::1] seeds, const long long[::1] leaf_states
    ):
        cdef Py_ssize_t i, lane = last_lane(sweep.lattice)
        program = sweep.lattice.loaded.program
        self.sweep, self.best, self.start_node = sweep, program.best, program.layout.start
        self.spans, self.moves = program.whole.spans, program.whole.moves
        self.sources, self.edges = program.whole.sources, program.whole.edges
        self.tape, self.logs = program.tape, sweep.lattice.loaded.logs
        self.leaf_states = leaf_states
        self.paths = <Path*>calloc(seeds.shape[0] + 1, sizeof(Path))
        if self.paths == NULL:
            raise MemoryError
        self.count = seeds.shape[0]
        for i in range(self.count):
            self.paths[i] = Path(
                Stack(NULL, 0, 0), program.layout.end,
                sweep.lattice.last_time + lane, lane, seeds[i],
            )

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.count):
            free(self.paths[i].states.items)
        free(self.paths)
        free(self.pending.items)

    def cross_strip(self, Py_ssize_t first, Py_ssize_t stop):
        """Take these paths through the strip that the sweep holds."""
        cdef Py_ssize_t i
        self.ready = -2
        with nogil:
            for i in range(first, min(stop, self.count)):
                self.follow(&self.paths[i])

    def states(self, Py_ssize_t i):
        cdef Stack* states = &self.paths[i].states
        return np.array(<int32_t[:states.size]>states.items if states.size else (), np.intp)

    cdef int follow(self, Path* path) except -1 nogil:
        cdef Py_ssize_t n, term, m
        # (node, cell) becomes (source, cell - move) of the chosen term, until the path reaches
        # Start or leaves the strip by lane -1, which is the last lane of the strip above.
        while path.node != self.start_node and path.lane >= 0:
            if self.ready != path.step:
                self.sweep.recompute(path.step, True)
                self.ready = path.step
            term = self.choose(path)
            n = term // TERMS
            path.node = self.sources[n, term % TERMS]
            self.unfold(path, self.edges[n, term % TERMS])
            for m in range(self.sweep.lattice.moves):
                if self.sweep.lattice.move[m] == self.moves[n]:
                    path.step -= self.sweep.lattice.delay[m]
                    path.lane -= self.moves[n] & 1
        path.lane += self.sweep.lattice.width
        path.step += self.sweep.lattice.width
        return 0

    cdef Py_ssize_t choose(self, Path* path) except -1 nogil:
        """One of the terms that make up the path's node."""
        cdef double** base = self.sweep.base
        cdef const Instruction* op
        cdef Py_ssize_t n, k, lane = path.lane, chosen = -1
        cdef double factor, value, total = 0
        # A term's value is weight · emission · F[source, cell - move]. Invariant: `chosen` is the
        # best term so far, or each of them with probability value / total.
        for n in range(self.spans[path.node, 0], self.spans[path.node, 1]):
            op = &self.sweep.lattice.whole.first[n]
            factor = at(base, op.emission)[lane] if op.factors == EMITTED else 1
            if op.factors != PLAIN:
                factor *= ratio(at(base, op.exponent)[lane], at(base, op.scale)[lane])
            for k in range(op.terms):
                value = op.weight[k] * at(base, op.x[k])[lane] * factor
                if self.best:
                    if value > total:
                        total, chosen = value, n * TERMS + k
                elif value > 0:
                    total += value
                    if chosen < 0 or uniform(&path.seed) * total < value:
                        chosen = n * TERMS + k
        if chosen < 0:
            raise FloatingPointError("a path reached a cell without weight")
        return chosen

    cdef int unfold(self, Path* path, long long edge) except -1 nogil:
        """Restore the states that an edge stands for, against the edge's direction."""
        cdef long long a, b
        if edge >= 0:
            push(&self.pending, edge)
        # A product is both its parts. A choice is a with probability w(a) / w(choice), or else b.
        # A repeat takes one more a with probability w(a). A best path takes the larger, and none.
        while self.pending.size:
            self.pending.size -= 1
            edge = self.pending.items[self.pending.size]
            a, b = self.tape[edge, 1], self.tape[edge, 2]
            if self.tape[edge, 0] == LEAF:
                if a >= 0 and self.leaf_states[a] >= 0:
                    push(&path.states, self.leaf_states[a])
            elif self.tape[edge, 0] == PRODUCT:
                push(&self.pending, a)
                push(&self.pending, b)
            elif self.tape[edge, 0] == CHOICE:
                if self.logs[b] > self.logs[a]:
                    a, b = b, a
                share = exp(self.logs[a] - self.logs[edge])
                push(&self.pending, a if self.best or uniform(&path.seed) < share else b)
            elif not self.best and uniform(&path.seed) < exp(self.logs[a]):
                push(&self.pending, edge)
                push(&self.pending, a)
        return 0

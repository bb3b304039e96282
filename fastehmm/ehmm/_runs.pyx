"""Writes the transition matrix where each branch below the root has exactly one wait state.

Every node after the emitter then passes through that state, and forgets where it came from. So
the ways for a node's descendants to follow it are one fixed `Run` of (offset, weight), and a row
is a few scaled copies of those.
"""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from ._hints cimport cloned
from ._memory cimport allocate
from ._rows cimport CHUNK, Rows, write_scaled
from ._rule cimport DELETE, END, INSERT, MATCH, WAIT, Branch, Tables, holds, term
from ._states cimport StateSpace, Walk, Ways, advance, block_start, choice_ways, rank_parts


cdef struct Run:
    int32_t* offsets
    double* weights
    Py_ssize_t size


cdef struct Move:  # a transition that makes a node the emitter: the factor X
    uint64_t start  # the first index, under the first prefix
    double weight
    const Run* below  # NULL ends a list


cdef struct Node:
    uint64_t wait
    Run follows  # the node's subtree, then its later siblings'
    const Move** moves  # from each state
    double scale  # the later nodes' weight of going from the source to their wait states


cdef struct Builder:
    const Tables* tables
    const Ways* ways
    Node* node
    Run waiting, ending  # one entry, where any nodes stay waiting; one or none, where all end
    uint64_t* ranks  # scratch


cdef object scratch_bytes(StateSpace space):
    cdef Py_ssize_t n
    cdef const Ways* w = space.ways
    return 12 * sum([
        <object>w[n].subtree_follows * w[n].later_follows
        for n in range(1, space.rule.tables.branches)
    ])


cdef int fill_matrix(StateSpace space, Rows out) except -1:
    cdef const Tables* t = &space.rule.tables
    cdef list owner = []
    cdef Py_ssize_t n
    cdef Walk walk
    cdef Builder builder = Builder(
        t, space.ways, <Node*>allocate(owner, t.branches * sizeof(Node)),
        new_run(1, owner), new_run(1, owner),
        <uint64_t*>allocate(owner, 3 * t.branches * sizeof(uint64_t)),
    )
    builder.waiting.weights[0] = builder.ending.weights[0] = 1
    builder.waiting.size = builder.ending.size = 1
    for n in range(t.branches - 1, 0, -1):
        add_runs(&builder, n, owner)
    for n in range(t.branches):
        add_moves(&builder, n, owner)
    space.start(&walk, owner)
    with nogil:
        write_rows(&builder, &walk, out)
    return 0


cdef Run new_run(Py_ssize_t capacity, list owner) except *:
    capacity += CHUNK
    cdef double* memory = <double*>memset(allocate(owner, 12 * capacity), 0, 12 * capacity)
    return Run(<int32_t*>(memory + capacity), memory, 0)


cdef uint64_t state_of(const Branch* b, int chi) noexcept:
    cdef uint64_t psi = 0
    while b.chi[psi] != chi:
        psi += 1
    return psi


cdef const Run* below(const Builder* builder, Py_ssize_t n, int chi) noexcept:
    """The run of node n's descendants, once it has this type."""
    if builder.tables.branch[n].end > n + 1 and chi & (MATCH | INSERT):
        return &builder.node[n + 1].follows
    return &builder.waiting


cdef int add_runs(Builder* builder, Py_ssize_t n, list owner) except -1:
    cdef const Branch* b = &builder.tables.branch[n]
    cdef const Ways* ways = &builder.ways[n]
    cdef bint last = b.end == builder.tables.branch[b.parent].end
    cdef const Run* later = &builder.waiting if last else &builder.node[b.end].follows
    cdef const Run* own
    cdef Run run = new_run(ways.subtree_follows * ways.later_follows, owner)
    cdef uint64_t psi, wait = state_of(b, WAIT), start = 0
    cdef Py_ssize_t i
    # follows(n) = (∪ τ(W, ψ') · below(n, ψ'), over ψ' of type M or D) ⊗ follows(next sibling)
    for psi in range(b.size):
        if not b.chi[psi] & (MATCH | DELETE):
            continue
        if holds(b, wait, psi) and later.size:
            own = below(builder, n, b.chi[psi])
            for i in range(own.size):
                write_scaled(
                    run.offsets + run.size, run.weights + run.size, later.offsets, later.weights,
                    later.size, (start + own.offsets[i]) * ways.later_follows,
                    term(b, wait, psi) * own.weights[i],
                )
                run.size += later.size
        start += choice_ways(ways, b.chi[psi])
    builder.node[n].wait, builder.node[n].follows = wait, run
    builder.ending.weights[0] *= term(b, wait, state_of(b, END))
    builder.ending.size *= holds(b, wait, state_of(b, END))
    return 0


cdef int add_moves(Builder* builder, Py_ssize_t n, list owner) except -1:
    cdef const Branch* b = &builder.tables.branch[n]
    cdef const Ways* ways = builder.ways
    cdef const Move** moves = <const Move**>allocate(owner, b.size * sizeof(Move*))
    cdef Py_ssize_t most = 1 + (ways[n].inserts if n else b.size)
    cdef Move* move = <Move*>allocate(owner, b.size * most * sizeof(Move))
    cdef int emitting = INSERT if n else INSERT | MATCH | DELETE | WAIT
    cdef uint64_t psi, psi_, end = state_of(b, END)
    builder.node[n].moves = moves
    for psi in range(b.size):
        moves[psi] = move
        for psi_ in range(b.size):
            if b.chi[psi_] & emitting and holds(b, psi, psi_):
                move[0] = Move(
                    block_start(&ways[n], 0, psi_), term(b, psi, psi_),
                    below(builder, n, b.chi[psi_]),
                )
                move += 1
        if n == 0 and holds(b, psi, end):  # every node waits, so none can insert after this
            move[0] = Move(
                ways[builder.tables.branches].first_index, term(b, psi, end), &builder.ending
            )
            move += 1
        move.below = NULL
        move += 1
    return 0


cdef inline Py_ssize_t find_scales(
    const Builder* builder, const uint64_t* phi, Py_ssize_t stop
) noexcept nogil:
    """Returns the first possible emitter: the last node that cannot reach its wait state, or 0."""
    cdef const Branch* branch = builder.tables.branch
    cdef Node* node = builder.node
    cdef Py_ssize_t n = stop - 1
    node[n].scale = 1
    while n > 0 and holds(&branch[n], phi[n], node[n].wait):
        node[n - 1].scale = node[n].scale * term(&branch[n], phi[n], node[n].wait)
        n -= 1
    return n


cdef cloned write_rows(const Builder* builder, Walk* walk, Rows out) noexcept nogil:
    cdef Py_ssize_t m, size = 0, branches = builder.tables.branches
    cdef const uint64_t* phi = walk.phi
    cdef uint64_t* prefix = builder.ranks + branches
    cdef const Move* move
    # row(φ) = for each emitter m, and each of its moves ψ': X · scale(m) · below(m, ψ'),
    # at the indices of the states that keep φ's nodes before m. The nodes from `free` on wait.
    while advance(walk):
        rank_parts(
            builder.tables, builder.ways, phi, walk.free, builder.ranks, prefix, prefix + branches
        )
        for m in range(find_scales(builder, phi, walk.free), walk.free):
            move = builder.node[m].moves[phi[m]]
            while move.below != NULL:
                write_scaled(
                    out.indices + size, out.weights + size,
                    move.below.offsets, move.below.weights, move.below.size,
                    move.start + prefix[m] * builder.ways[m].prefix_step,
                    move.weight * builder.node[m].scale,
                )
                size += move.below.size
                move += 1
        out.pointers += 1
        out.pointers[0] = size
    return 0

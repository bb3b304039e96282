"""Fills the sparse transition matrix at a constant cost an entry.

A source's successors with emitter m are a product set over the nodes after m. Each subtree's
part of it is a `Run` of (offset, weight), and larger runs are Kronecker products of smaller.
A state with one wait state to go to has that wait state's run, scaled, so most runs carry
over from one row to the next.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from ._memory cimport allocate
from ._rule cimport (
    DELETE, INSERT, MATCH, WAIT, Branch, Tables, all_states, holds, product, term,
)
from ._states cimport StateSpace, Walk, Ways, advance, block_start, choice_ways, rank_parts

cdef extern from *:
    ctypedef int32_t* OnlyOffsets "int32_t* __restrict"
    ctypedef double* OnlyWeights "double* __restrict"


cdef struct Run:
    int32_t* offset
    double* weight
    Py_ssize_t size


cdef struct Move:  # a transition that makes a node the emitter: the factor X
    uint64_t start  # the first index, under the first prefix
    double weight
    const Run* below  # NULL ends a list


cdef struct Source:  # one state of one branch
    uint64_t like  # the state whose terms, times `scale`, are this one's
    double scale
    const Move* moves


cdef struct Node:
    Source* sources
    uint64_t like  # what the runs were built for
    double scale_after  # the scales of the later nodes, multiplied
    Run follows, waits  # the node's subtree, then its later siblings'
    Run waits_from  # every node from this one on
    const Run* eclipsed  # every node past its subtree
    int32_t eclipsed_ways, prefix_step


cdef struct Builder:
    const Tables* tables
    const Ways* ways
    Node* node
    const Run* unit
    Run own


def scratch_bytes(StateSpace space):
    """The memory that `fill_matrix` needs beside its result."""
    cdef Py_ssize_t n
    cdef const Ways* w = space.ways
    return 12 * sum([
        <object>w[n].subtree_follows * (<object>w[n].later_follows + 1)
        + <object>w[n].subtree_waits * (<object>w[n].later_waits + 1)
        + <object>w[n].waits_from
        for n in range(1, space.rule.tables.branches)
    ])


def fill_matrix(StateSpace space, int64_t[::1] indptr, int32_t[::1] indices, double[::1] data):
    """Write the rows. The arrays have the sizes that the exact counts give."""
    cdef const Tables* t = &space.rule.tables
    cdef list owner = []
    cdef Builder builder = new_builder(space, owner)
    cdef uint64_t* ranks = <uint64_t*>allocate(owner, 4 * t.branches * sizeof(uint64_t))
    cdef uint64_t* prefix = ranks + 2 * t.branches
    cdef uint64_t* end_state = ranks + 3 * t.branches
    cdef Run out = Run(&indices[0], &data[0], 0)
    cdef Py_ssize_t n, row = 0
    cdef Walk walk
    space.start(&walk, owner)
    for n, transducer in enumerate(space.rule.transducers):
        end_state[n] = transducer.types.index("E")
    with nogil:
        # row(φ) = for each emitter m, and each of its moves ψ': X · below(m, ψ') ⊗ eclipsed(m),
        # at the indices of the states that keep φ's nodes before m; then End.
        while advance(&walk):
            indptr[row] = out.size
            row += 1
            refresh(&builder, walk.phi)
            rank_parts(t, space.ways, walk.phi, walk.free, ranks, prefix, ranks + t.branches)
            write_row(&builder, walk.phi, walk.free, prefix, &out)
            if walk.emitter == 0 and reaches(t, walk.phi, end_state):
                out.offset[out.size] = space.size - 1
                out.weight[out.size] = product(t, walk.phi, end_state, 0)
                out.size += 1
        indptr[row] = out.size


def extreme_weights(StateSpace space):
    """Whether a partial product could leave the range of a double, and come back."""
    return space.rule.tables.floor > 0


cdef Builder new_builder(StateSpace space, list owner) except *:
    cdef const Tables* t = &space.rule.tables
    cdef const Ways* w = space.ways
    cdef const Branch* b
    cdef Node* node = <Node*>allocate(owner, (t.branches + 1) * sizeof(Node))
    cdef char* memory = <char*>allocate(owner, scratch_bytes(space) + 32 * t.branches + 32)
    cdef Run* unit = &node[t.branches].waits_from
    cdef Builder builder = Builder(t, w, node, unit, Run(NULL, NULL, 0))
    cdef Py_ssize_t n, largest = 0, moves = 0
    cdef uint64_t psi
    unit[0] = new_run(&memory, 1)
    unit.offset[0], unit.weight[0], unit.size = 0, 1, 1
    for n in range(t.branches):
        moves += t.branch[n].size * (1 + (w[n].inserts if n else t.branch[n].size))
    cdef Source* sources = <Source*>allocate(owner, all_states(t) * sizeof(Source))
    cdef Move* move = <Move*>allocate(owner, moves * sizeof(Move))
    for n in range(t.branches):
        b = &t.branch[n]
        node[n].sources, node[n].like, node[n].prefix_step = sources, b.size, w[n].prefix_step
        node[n].eclipsed, node[n].eclipsed_ways = &node[b.end].waits_from, w[b.end].waits_from
        for psi in range(b.size):
            sources[psi] = through_only_wait(b, psi)
            sources[psi].moves = move
            move = list_moves(&builder, n, psi, move)
        sources += b.size
        if n > 0:
            node[n].follows = new_run(&memory, w[n].subtree_follows * w[n].later_follows)
            node[n].waits = new_run(&memory, w[n].subtree_waits * w[n].later_waits)
            node[n].waits_from = new_run(&memory, w[n].waits_from)
            largest = max(largest, w[n].subtree_follows, w[n].subtree_waits)
    builder.own = new_run(&memory, largest)
    return builder


cdef Move* list_moves(const Builder* builder, Py_ssize_t n, uint64_t psi, Move* move) noexcept:
    cdef const Branch* b = &builder.tables.branch[n]
    cdef uint64_t psi_
    for psi_ in range(b.size):
        if b.chi[psi_] & (INSERT if n else INSERT | MATCH | DELETE | WAIT) and holds(b, psi, psi_):
            move[0] = Move(
                block_start(&builder.ways[n], 0, psi_), term(b, psi, psi_),
                below(builder, n, b.chi[psi_]),
            )
            move += 1
    move.below = NULL
    return move + 1


cdef Run new_run(char** memory, Py_ssize_t capacity) noexcept:
    cdef Run run = Run(<int32_t*>(memory[0] + 8 * capacity), <double*>memory[0], 0)
    memory[0] += (12 * capacity + 7) // 8 * 8
    return run


cdef Source through_only_wait(const Branch* b, uint64_t psi) noexcept:
    cdef uint64_t other, wait = 0, found = 0
    for other in range(b.size):
        if b.chi[other] == WAIT and holds(b, psi, other):
            wait = other
            found += 1
    return Source(wait, term(b, psi, wait), NULL) if found == 1 else Source(psi, 1, NULL)


cdef inline void scaled_copy(
    Py_ssize_t size, OnlyOffsets offset, OnlyWeights weight, const int32_t* offsets,
    const double* weights, int32_t start, int32_t step, double scale,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        offset[i], weight[i] = start + offsets[i] * step, scale * weights[i]


cdef inline void append_scaled(
    Run* out, const Run* run, int32_t start, int32_t step, double scale
) noexcept nogil:
    cdef int32_t* offset = out.offset + out.size
    cdef double* weight = out.weight + out.size
    cdef const int32_t* offsets = run.offset
    cdef const double* weights = run.weight
    cdef Py_ssize_t size = run.size
    out.size += size
    if size == 1:
        offset[0], weight[0] = start + offsets[0] * step, scale * weights[0]
    elif step == 1:
        scaled_copy(size, offset, weight, offsets, weights, start, 1, scale)
    else:
        scaled_copy(size, offset, weight, offsets, weights, start, step, scale)


cdef inline void append_product(
    Run* out, const Run* left, const Run* right, int32_t start, int32_t step, double scale
) noexcept nogil:
    """Append the Kronecker product. `step` is the range of the right run's offsets."""
    cdef Py_ssize_t i
    if right.size == 1:
        append_scaled(out, left, start + right.offset[0], step, scale * right.weight[0])
    else:
        for i in range(left.size):
            append_scaled(out, right, start + left.offset[i] * step, 1, scale * left.weight[i])


cdef inline const Run* below(const Builder* builder, Py_ssize_t n, int chi) noexcept nogil:
    """The run of node n's descendants, once it has this type."""
    if builder.tables.branch[n].end == n + 1:
        return builder.unit
    return &builder.node[n + 1].follows if chi & (MATCH | INSERT) else &builder.node[n + 1].waits


cdef inline void refresh(Builder* builder, const uint64_t* phi) noexcept nogil:
    """Rebuild the runs that the new source changes."""
    cdef const Tables* t = builder.tables
    cdef Py_ssize_t n, changed = t.branches
    cdef double scale = 1
    cdef Node* node
    # With ∪ over node n's next states ψ' of the types named, each scaled by term(like, ψ'):
    #     waits_from(n) = ∪_W waits_from(n + 1)
    #     follows(n)    = (∪_M,D below(n, ψ')) ⊗ follows(next sibling), and waits(n) likewise with W
    # A run is stale only if `like` has changed at one of the nodes that it covers.
    for n in range(t.branches - 1, 0, -1):
        node = &builder.node[n]
        node.scale_after = scale
        scale *= node.sources[phi[n]].scale
        if node.like != node.sources[phi[n]].like:
            node.like = node.sources[phi[n]].like
            changed = n
        if changed < t.branches:
            rebuild_waits_from(builder, n)
            if changed < t.branch[t.branch[n].parent].end:
                rebuild_forest(builder, n, MATCH | DELETE, &node.follows)
                rebuild_forest(builder, n, WAIT, &node.waits)
    builder.node[0].scale_after = scale


cdef void rebuild_waits_from(Builder* builder, Py_ssize_t n) noexcept nogil:
    cdef const Branch* b = &builder.tables.branch[n]
    cdef Node* node = &builder.node[n]
    cdef uint64_t psi
    cdef int32_t start = 0
    node.waits_from.size = 0
    for psi in range(b.size):
        if b.chi[psi] == WAIT:
            if holds(b, node.like, psi):
                append_scaled(
                    &node.waits_from, &node[1].waits_from, start, 1, term(b, node.like, psi)
                )
            start += builder.ways[n + 1].waits_from


cdef void rebuild_forest(Builder* builder, Py_ssize_t n, int types, Run* out) noexcept nogil:
    cdef const Branch* b = &builder.tables.branch[n]
    cdef const Ways* ways = &builder.ways[n]
    cdef uint64_t psi, like = builder.node[n].like
    cdef int32_t start = 0
    cdef bint last = b.end == builder.tables.branch[b.parent].end
    cdef Run* own = out if last else &builder.own
    out.size = own.size = 0
    for psi in range(b.size):
        if b.chi[psi] & types:
            if holds(b, like, psi):
                append_scaled(own, below(builder, n, b.chi[psi]), start, 1, term(b, like, psi))
            start += choice_ways(ways, b.chi[psi])
    if last:
        return
    if types == WAIT:
        append_product(out, own, &builder.node[b.end].waits, 0, ways.later_waits, 1)
    else:
        append_product(out, own, &builder.node[b.end].follows, 0, ways.later_follows, 1)


cdef inline void write_row(
    const Builder* builder, const uint64_t* phi, Py_ssize_t nodes, const uint64_t* prefix, Run* out
) noexcept nogil:
    cdef Py_ssize_t m
    cdef const Node* node
    cdef const Move* move
    cdef int32_t start
    cdef double weight
    for m in range(nodes):
        node = &builder.node[m]
        move = node.sources[phi[m]].moves
        while move.below != NULL:
            start = move.start + prefix[m] * node.prefix_step
            weight = move.weight * node.scale_after
            if move.below == builder.unit and node.eclipsed.size == 1:  # most leaves
                out.offset[out.size] = start + node.eclipsed.offset[0]
                out.weight[out.size] = weight * node.eclipsed.weight[0]
                out.size += 1
            else:
                append_product(out, move.below, node.eclipsed, start, node.eclipsed_ways, weight)
            move += 1


cdef inline bint reaches(const Tables* t, const uint64_t* phi, const uint64_t* end) noexcept nogil:
    cdef Py_ssize_t n
    for n in range(t.branches):
        if not holds(&t.branch[n], phi[n], end[n]):
            return False
    return True

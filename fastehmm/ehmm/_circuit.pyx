"""Factors the transition matrix into a circuit, one branch at a time, and applies it.

Going up, from the last branch to the first, each node moves to a wait state, or inserts and
becomes the emitter. Coming down from the emitter, each node whose parent emits leaves its
wait state. A gate is a configuration on the way: a prefix of a state, then all wait states.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from ._memory cimport allocate
from ._rule cimport INSERT, START, WAIT, Branch, Tables, holds, index_t
from ._states cimport StateSpace, Ways

cdef enum:
    NONE = -1


cdef struct Wire:
    int32_t source
    int32_t target
    int32_t weight  # an index into every branch's τ, laid end to end


cdef struct Level:  # the gates of the current prefix, for each choice of the later wait states
    int32_t* up  # the nodes from here on have moved to wait states
    int32_t* down  # the nodes from here on have yet to leave them
    int32_t* emitting  # this node has just become the emitter, for each of its states
    int64_t first_weight


cdef struct Wiring:
    const Tables* tables
    const Ways* ways
    Level* level
    Wire* up  # NULL while counting
    Wire* down
    int64_t ups, downs, gates


def level_bytes(StateSpace space):
    """The memory that `wire` needs beside its result."""
    cdef const Tables* t = &space.rule.tables
    cdef Py_ssize_t n
    return 4 * sum([
        2 * <object>space.ways[n].waits_from
        + t.branch[n].size * <object>space.ways[n + 1].waits_from
        for n in range(t.branches)
    ])


def wire(
    StateSpace space, const index_t[:, ::1] states, const Py_ssize_t[::1] order,
    int32_t[::1] outputs, int32_t[:, ::1] wires=None, Py_ssize_t ups=0,
):
    """Count (gates, wires going up, wires coming down); given room, write the wires too.

    `order` brings equal prefixes together. Gate i is the input from state i, and
    `outputs[i]` the gate that leads into it, or -1.
    """
    cdef const Tables* t = &space.rule.tables
    cdef list owner = []
    cdef Level* level = <Level*>allocate(owner, (t.branches + 1) * sizeof(Level))
    cdef int32_t* memory = <int32_t*>allocate(owner, level_bytes(space) + 8)
    cdef Wiring w = Wiring(t, space.ways, level, NULL, NULL, 0, 0, states.shape[0])
    cdef Py_ssize_t n, row, shared = 0, last = t.branches
    cdef int64_t weights = 0
    cdef const index_t* phi
    if wires is not None:
        w.up = <Wire*>&wires[0, 0]
        w.down = w.up + ups
    for n in range(last + 1):
        level[n].up = memory
        level[n].down = memory + space.ways[n].waits_from
        level[n].emitting = memory = memory + 2 * space.ways[n].waits_from
        level[n].first_weight = weights
        if n < last:
            memory += t.branch[n].size * space.ways[n + 1].waits_from
            weights += t.branch[n].size * t.branch[n].size
    with nogil:
        clear(&w, 0)
        # A depth-first walk of the trie of states. With w the wait states of the nodes after n:
        #     up[n](prefix, ψ' w)        = Σ_ψ term(ψ, ψ') up[n + 1](prefix ψ, w), for ψ' a wait
        #     emitting[n](prefix, ψ', w) = the same sum, for ψ' that makes n the emitter
        #     down[n + 1](prefix ψ', w)  = that, or else Σ_ψ term(ψ, ψ') down[n](prefix, ψ w)
        # over waits ψ. Each term is a wire, except δ, which only gives a gate a second name.
        for row in range(order.shape[0]):
            phi = &states[order[row], 0]
            for n in range(shared, last):
                come_down(&w, n, phi[n])
                if n + 1 < last:
                    clear(&w, n + 1)
            level[last].up[0] = order[row]
            outputs[order[row]] = level[last].down[0]
            shared = 0
            while row + 1 < order.shape[0] and states[order[row + 1], shared] == phi[shared]:
                shared += 1
            for n in range(last - 1, shared - 1, -1):
                go_up(&w, n, phi[n])
    return w.gates, w.ups, w.downs


cdef inline bint emits(const Branch* b, Py_ssize_t n, uint64_t psi) noexcept nogil:
    """Whether entering ψ makes node n the m of the erratum."""
    return b.chi[psi] != START if n == 0 else b.chi[psi] == INSERT


cdef inline void clear(Wiring* w, Py_ssize_t n) noexcept nogil:
    cdef const Branch* b = &w.tables.branch[n]
    cdef Py_ssize_t j, later = w.ways[n + 1].waits_from
    cdef uint64_t psi
    for j in range(w.ways[n].waits_from):
        w.level[n].up[j] = NONE
    for psi in range(b.size):
        if emits(b, n, psi):
            for j in range(later):
                w.level[n].emitting[psi * later + j] = NONE


cdef inline int32_t gate(Wiring* w, int32_t* place) noexcept nogil:
    if place[0] == NONE:
        place[0] = <int32_t>w.gates
        w.gates += 1
    return place[0]


cdef inline void connect(
    Wiring* w, Wire* wires, int64_t* count, const int32_t* sources, int32_t* targets,
    Py_ssize_t n, uint64_t psi, uint64_t psi_,
) noexcept nogil:
    """Wire one step of node n, for each choice of the later wait states."""
    cdef Py_ssize_t j
    cdef int32_t target
    cdef int32_t weight = w.level[n].first_weight + psi * w.tables.branch[n].size + psi_
    for j in range(w.ways[n + 1].waits_from):
        if sources[j] != NONE:
            target = gate(w, &targets[j])
            if wires != NULL:
                wires[count[0]] = Wire(sources[j], target, weight)
            count[0] += 1


cdef inline void go_up(Wiring* w, Py_ssize_t n, uint64_t psi) noexcept nogil:
    cdef const Branch* b = &w.tables.branch[n]
    cdef const int32_t* sources = w.level[n + 1].up
    cdef int32_t* waiting = w.level[n].up
    cdef Py_ssize_t j, later = w.ways[n + 1].waits_from
    cdef uint64_t psi_
    for psi_ in range(b.size):
        if emits(b, n, psi_):
            if holds(b, psi, psi_):
                connect(w, w.up, &w.ups, sources, w.level[n].emitting + psi_ * later, n, psi, psi_)
        elif b.chi[psi_] == WAIT:
            if psi == psi_:
                for j in range(later):
                    waiting[j] = sources[j]
            elif holds(b, psi, psi_):
                connect(w, w.up, &w.ups, sources, waiting, n, psi, psi_)
            waiting += later


cdef inline void come_down(Wiring* w, Py_ssize_t n, uint64_t psi_) noexcept nogil:
    cdef const Branch* b = &w.tables.branch[n]
    cdef const int32_t* waiting = w.level[n].down
    cdef int32_t* targets = w.level[n + 1].down
    cdef Py_ssize_t j, later = w.ways[n + 1].waits_from
    cdef uint64_t psi
    if emits(b, n, psi_):
        for j in range(later):
            targets[j] = gate(w, &w.level[n].emitting[psi_ * later + j])
        return
    for j in range(later):
        targets[j] = NONE
    if b.chi[psi_] == START:
        return
    for psi in range(b.size):
        if b.chi[psi] == WAIT:
            if psi == psi_:
                for j in range(later):
                    targets[j] = waiting[j]
            elif holds(b, psi, psi_):
                connect(w, w.down, &w.downs, waiting, targets, n, psi, psi_)
            waiting += later


def push(const int32_t[:, ::1] wires, const double[::1] weights, double[::1] gates):
    """Carry values from the inputs to the outputs: a row vector times the matrix."""
    cdef const Wire* each = <const Wire*>&wires[0, 0] if wires.shape[0] else NULL
    cdef Py_ssize_t i
    with nogil:
        # gate = Σ weight · source, over the wires into it, which come before any wire out of it.
        for i in range(wires.shape[0]):
            gates[each[i].target] += weights[each[i].weight] * gates[each[i].source]


def pull(const int32_t[:, ::1] wires, const double[::1] weights, double[::1] gates):
    """Carry values from the outputs to the inputs: the matrix times a column vector."""
    cdef const Wire* each = <const Wire*>&wires[0, 0] if wires.shape[0] else NULL
    cdef Py_ssize_t i
    with nogil:
        # The transpose of `push`: gate = Σ weight · target, over the wires out of it.
        for i in range(wires.shape[0] - 1, -1, -1):
            gates[each[i].source] += weights[each[i].weight] * gates[each[i].target]

"""One branch's trellis. A state is its parent's context, its own, and its transducer's state."""

from libc.stdint cimport INT32_MAX
from libc.stdlib cimport free
from libc.string cimport memset

from ..ehmm._buffer cimport reserved
from ._cells cimport PRESENT
from ._doubts cimport ABOVE, OPEN_ABOVE, OPENS, SHARED, Move, Step, list_moves
from ._trellis cimport (
    NOWHERE, Edge, Layer, adopt, choice_count, context_count, copied, index_sources, layer_size,
)


cdef struct Growth:  # of the next layer
    int32_t* numbers  # by key: the state's number, or -1
    int32_t* keys  # by number
    Edge* edges
    Py_ssize_t size, edge


cdef inline int begin(Growth* growth, Py_ssize_t steps, Scratch* scratch) except -1 nogil:
    cdef Layer* layers = <Layer*>reserved(&scratch.layers, (steps + 2) * sizeof(Layer))
    layers[0], layers[1].first_state = Layer(0, 0), 1
    (<int32_t*>reserved(&scratch.next_keys, 4))[0] = 0
    growth.size, growth.edge = 1, 0
    return 0


cdef inline Py_ssize_t next_layer(
    Growth* growth, Py_ssize_t keys, Py_ssize_t edges, Scratch* scratch
) except -1 nogil:
    """Makes room for so many. Returns the size of the last layer, now in `scratch.keys`."""
    cdef Py_ssize_t size = growth.size, known = scratch.numbers.capacity
    if growth.edge + edges >= INT32_MAX:
        with gil:
            raise MemoryError
    scratch.keys, scratch.next_keys = scratch.next_keys, scratch.keys
    growth.numbers = <int32_t*>reserved(&scratch.numbers, 4 * keys)
    if scratch.numbers.capacity > known:
        memset(growth.numbers, 255, scratch.numbers.capacity)
    growth.keys, growth.size = <int32_t*>reserved(&scratch.next_keys, 4 * edges), 0
    growth.edges = <Edge*>reserved(&scratch.edges, (growth.edge + edges) * sizeof(Edge))
    return size


cdef inline void add(Growth* growth, Edge edge, Py_ssize_t number, int32_t key) noexcept nogil:
    """An edge to the state that has this place in `numbers`, and this key."""
    if growth.numbers[number] < 0:
        growth.numbers[number], growth.keys[growth.size] = growth.size, key
        growth.size += 1
    edge.target = growth.numbers[number]
    growth.edges[growth.edge] = edge
    growth.edge += 1


cdef inline void end_layer(Growth* growth, Py_ssize_t k, Scratch* scratch) noexcept nogil:
    cdef Layer* layers = <Layer*>scratch.layers.data
    layers[k + 1].first_edge = growth.edge
    layers[k + 2].first_state = layers[k + 1].first_state + growth.size


cdef int multiply(
    Trellis* t, const Branches* branches, Scratch* scratch, bint lenient
) except -1 nogil:
    """Builds every way through. The parent has at most two contexts in a cell.

    If `lenient`, a choice that was ruled out leads to the first context.
    """
    cdef Py_ssize_t k, i, j, size, above, own, before, held, cell_above = 0, own_cell = 0
    cdef Py_ssize_t after_above, after_own, states = branches.states
    cdef const Step* step
    cdef bint is_open, is_shared
    cdef Growth growth
    cdef Move[2][64][65] moves  # by `held` and `before`
    cdef Py_ssize_t[2][64] counts
    cdef int32_t key, listed = -1
    cdef Move move
    cdef Edge edge
    begin(&growth, t.size, scratch)
    for k in range(t.size):
        step = t.steps + k
        is_open, is_shared = step.flags & OPEN_ABOVE, step.flags & SHARED
        size = next_layer(&growth, 1 << 14, growth.size * 2 * states, scratch)
        if step.flags != listed:
            memset(counts, 255, sizeof(counts))
            listed = step.flags
        for i in range(size):
            key = (<int32_t*>scratch.keys.data)[i]
            above, own, before = key & 1, key >> 7, key >> 1 & 63
            if step.flags >> OPENS:
                before = (step.flags >> OPENS) - 1
            for held in range(2):
                edge, after_above, after_own = Edge(i, 0, 0, 0, 0), above, own
                if is_open:
                    edge.above = 2 * above + held
                    after_above = following(t.above.contexts, cell_above, edge.above)
                elif held != step.flags >> ABOVE & PRESENT:
                    continue
                if counts[held][before] < 0:
                    counts[held][before] = list_moves(
                        branches, step, before, held, moves[held][before]
                    )
                for j in range(counts[held][before]):
                    move = moves[held][before][j]
                    edge.move = move.number
                    if is_shared:
                        edge.own = 2 * own + move.holds
                        after_own = following(t.own.contexts, own_cell, edge.own)
                        after_own = 0 if lenient and after_own == NOWHERE else after_own
                    if after_own != NOWHERE and after_above != NOWHERE:
                        key = after_own << 7 | move.after << 1 | after_above
                        add(&growth, edge, key, key)
        for i in range(growth.size):
            growth.numbers[growth.keys[i]] = -1
        end_layer(&growth, k, scratch)
        cell_above, own_cell = cell_above + (is_open != 0), own_cell + (is_shared != 0)
    return adopt(t, scratch)


cdef inline Py_ssize_t following(
    const Contexts* contexts, Py_ssize_t cell, Py_ssize_t choice
) noexcept nogil:
    return contexts.following[contexts.first[cell] + choice]


cdef int split(
    Trellis* t, End* end, const Contexts* finer, const int32_t* origins, Scratch* scratch
) except -1 nogil:
    """Tells apart the states that `finer` contexts do. `origins` has each choice's old number."""
    cdef bint is_own = end == &t.own
    cdef int flag = SHARED if is_own else OPEN_ABOVE
    cdef Py_ssize_t k, i, e, size, context, after, choice, cell = 0, contexts = 1, most
    cdef int32_t key
    cdef int32_t* first
    cdef bint has_cell
    cdef Growth growth
    cdef Edge edge
    begin(&growth, t.size, scratch)
    # A new state is an old one and a finer context. Each has the old state's edges.
    for k in range(t.size):
        first = <int32_t*>reserved(&scratch.betas, 4 * (layer_size(t, k) + 1))
        index_sources(t, k, first)
        most = (t.layers[k + 1].first_edge - t.layers[k].first_edge) * contexts
        has_cell = t.steps[k].flags & flag
        if has_cell:
            contexts = context_count(finer, cell + 1)
        size = next_layer(&growth, layer_size(t, k + 1) * contexts, most, scratch)
        for i in range(size):
            key = (<int32_t*>scratch.keys.data)[i]
            context = after = key & 127
            for e in range(first[key >> 7], first[(key >> 7) + 1]):
                edge = t.edges[e]
                if has_cell:
                    choice = 2 * context + ((edge.own if is_own else edge.above) & 1)
                    after = following(finer, cell, choice)
                    if after == NOWHERE:
                        continue
                    if is_own:
                        edge.own = choice
                    else:
                        edge.above = choice
                edge.source = i
                add(&growth, edge, edge.target * contexts + after, edge.target << 7 | after)
        for i in range(growth.size):
            growth.numbers[(growth.keys[i] >> 7) * contexts + (growth.keys[i] & 127)] = -1
        end_layer(&growth, k, scratch)
        cell += has_cell != 0
    cdef double* message = <double*>copied(NULL, 8 * choice_count(finer))
    for i in range(choice_count(finer)):
        message[i] = end.message[origins[i]]
    free(end.message)
    end.message = message
    return adopt(t, scratch)

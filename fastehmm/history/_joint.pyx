"""One trellis for all the branches of a small group. Its sum is exact."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..ehmm._buffer cimport reserved
from ..ehmm._random cimport mixed
from ._cells cimport PRESENT
from ._doubts cimport ABOVE, CLOSES, LAST_CHILD, OPEN_ABOVE, OPENS, SHARED, Move, Step, list_moves
from ._trellis cimport Edge, Layer, adopt

cdef enum:
    HOLDS = 128  # in a slot, beside its state plus 1: the node has a residue in this column
    FEW_BRANCHES = 16


cdef struct State:  # A byte for each branch follows it, which is 0 while the branch is certain.
    uint64_t key  # a sum over those slots, so a step changes it in constant time
    double alpha


cdef int join(
    Trellis* t, const Branches* branches, const Py_ssize_t* parents, int32_t* slot_of,
    Py_ssize_t most_states, Py_ssize_t most_edges, Scratch* scratch, bint* exact,
) except -1 nogil:
    """The steps are by column, then in preorder, so a column's edges multiply to its W·X·Y·Z.

    False if there are too many states or edges. A state whose weight falls out of range clears
    `exact`, and the trellis is given up if it has enough branches for that state to recover.
    """
    cdef Py_ssize_t k, width = 0, size = 1
    for k in range(t.size):
        slot_of[t.steps[k].node] = -1
    for k in range(t.size):
        if slot_of[t.steps[k].node] < 0:
            slot_of[t.steps[k].node], width = sizeof(State) + width, width + 1
    width = sizeof(State) + (width + 7 & ~7)
    cdef Layer* layers = <Layer*>reserved(&scratch.layers, (t.size + 2) * sizeof(Layer))
    layers[0], layers[1].first_state = Layer(0, 0), 1
    reserved(&scratch.edges, 0)
    (<State*>memset(reserved(&scratch.keys, width), 0, width)).alpha = 1
    for k in range(t.size):
        size = take_step(
            &t.steps[k], branches, slot_of[t.steps[k].node],
            slot_of[parents[t.steps[k].node]] if t.steps[k].flags & OPEN_ABOVE else -1,
            size, width, layers + k, scratch,
        )
        if not 0 < size <= most_states or layers[k + 1].first_edge > most_edges:
            return False
        if not rescaled(<uint8_t*>scratch.keys.data, size, width):
            exact[0] = False
            if width > <Py_ssize_t>sizeof(State) + FEW_BRANCHES:
                return False
        layers[k + 2].first_state = layers[k + 1].first_state + size
    adopt(t, scratch)
    return True


cdef Py_ssize_t take_step(
    const Step* step, const Branches* branches, Py_ssize_t slot, Py_ssize_t parent,
    Py_ssize_t size, Py_ssize_t width, Layer* layer, Scratch* scratch,
) except -1 nogil:
    """Replaces the `size` states in `scratch.keys` with the next layer's, and counts those."""
    cdef Py_ssize_t i, j, place, count = 0, mask = 15, e = layer.first_edge
    cdef Py_ssize_t most = size * branches.states
    while mask < 2 * most:
        mask += mask + 1
    cdef int32_t* table = <int32_t*>reserved(&scratch.betas, 4 * (mask + 1))
    cdef Edge* edges = <Edge*>reserved(&scratch.edges, (e + most) * sizeof(Edge))
    cdef uint8_t* found = <uint8_t*>reserved(&scratch.next_keys, most * width)
    cdef const double* weights = branches.weights + step.node * branches.moves
    cdef uint8_t* source
    cdef uint8_t* target
    cdef Move[64] moves
    cdef uint64_t base, key
    cdef uint8_t content
    cdef bint above, forgets = parent >= 0 and (step.flags & LAST_CHILD) != 0
    memset(table, 255, 4 * (mask + 1))
    # α[k + 1](s with ψ' in the branch's slot) += α[k](s) · weight(ψ, ψ'). Equal states merge.
    for i in range(size):
        source = <uint8_t*>scratch.keys.data + i * width
        above = source[parent] & HOLDS if parent >= 0 else step.flags >> ABOVE & PRESENT
        base = (<State*>source).key - key_of(slot, source[slot])
        if forgets:
            base += key_of(parent, source[parent] & HOLDS - 1) - key_of(parent, source[parent])
        for j in range(
            list_moves(branches, step, (step.flags >> OPENS or source[slot]) - 1, above, moves)
        ):
            content = 0 if step.flags & CLOSES else moves[j].after + 1
            content |= HOLDS if moves[j].holds and step.flags & SHARED else 0
            key = base + key_of(slot, content)
            place = key & mask
            while table[place] >= 0 and (<State*>(found + table[place] * width)).key != key:
                place = (place + 1) & mask
            if table[place] < 0:
                target = <uint8_t*>memcpy(found + count * width, source, width)
                (<State*>target)[0], target[slot] = State(key, 0), content
                if forgets:
                    target[parent] &= HOLDS - 1
                table[place], count = count, count + 1
            (<State*>(found + table[place] * width)).alpha += (
                (<State*>source).alpha * weights[moves[j].number]
            )
            edges[e], e = Edge(i, table[place], moves[j].number, 0, 0), e + 1
    layer[1].first_edge = e
    scratch.keys, scratch.next_keys = scratch.next_keys, scratch.keys
    return count


cdef bint rescaled(uint8_t* states, Py_ssize_t size, Py_ssize_t width) noexcept nogil:
    """Makes the heaviest 1. False if another is then too light to be safe."""
    cdef double top = 0, least = 1e300
    cdef Py_ssize_t i
    for i in range(size):
        top = max(top, (<State*>(states + i * width)).alpha)
        least = min(least, (<State*>(states + i * width)).alpha)
    for i in range(size):
        (<State*>(states + i * width)).alpha /= top + 1e-300
    return least > 1e-250 * top


cdef inline uint64_t key_of(uint64_t slot, uint8_t content) noexcept nogil:
    return mixed(slot << 8 | content) if content else 0

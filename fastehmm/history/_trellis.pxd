from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t

from ..ehmm._buffer cimport Buffer
from ._doubts cimport Branches, Step

cdef enum:
    MOST_IN_LAYER = 65535
    MOST_CONTEXTS = 127
    NOWHERE = 255  # in place of the context after a choice that was ruled out


cdef enum Manner:  # of telling
    PLAIN
    BUILDING  # a choice that has no share is ruled out for good
    DAMPED  # the beliefs go half way
    BEST  # by the best ways, and not by sums


cdef struct Contexts:
    # An ancestor's open cells in one group. Before each cell the row is in some context, which
    # stands for its past. There it has two choices, numbered 2 · context + (1 for a residue).
    Py_ssize_t cells
    int32_t* first  # of each cell's choices
    uint8_t* following  # by choice: the next cell's context
    double* belief  # by choice: its probability in its context, and the product of its messages
    double change  # of the beliefs so far


cdef struct Edge:
    uint16_t source, target  # counted within their layers
    uint16_t move
    uint8_t above, own  # the choices at the branch's ends, counted within their cells


cdef struct Layer:
    int32_t first_edge, first_state


cdef struct End:
    Contexts* contexts  # NULL if the trellis shares no cell of this node with another
    double* message  # by choice


cdef struct Trellis:
    const Step* steps  # step k leads from layer k to k + 1
    Py_ssize_t size
    Layer* layers  # size + 2 of them. The first and the last real one have a single state
    Edge* edges  # by step, then by source
    End above, own
    double log_weight, change_seen


cdef struct Scratch:
    Buffer shares  # by edge: its weight after `forward`, and its posterior after `backward`
    Buffer alphas, betas, scales
    Buffer above, own  # by choice: the product of the other branches' messages
    Buffer layers, edges, numbers, keys, next_keys  # of a trellis being built


cdef void release(Trellis* t) noexcept nogil
cdef void release_scratch(Scratch* scratch) noexcept nogil
cdef void* copied(const void* data, Py_ssize_t size) except NULL nogil
cdef int adopt(Trellis* t, Scratch* scratch) except -1 nogil
cdef int hear(const End* end, Buffer* heard, double least) except -1 nogil
cdef int forward(Trellis* t, const Branches* branches, Scratch* scratch, bint best) except -1 nogil
cdef int backward(const Trellis* t, Scratch* scratch, bint best) except -1 nogil
cdef void tell(Trellis* t, const Scratch* scratch, Manner manner) noexcept nogil
cdef int thin(Trellis* t, Scratch* scratch, double floor) except -1 nogil
cdef double trace(
    const Trellis* t, const Scratch* scratch, bint best, uint64_t* stream, uint16_t* moves
) noexcept nogil


cdef inline Py_ssize_t edge_count(const Trellis* t) noexcept nogil:
    return t.layers[t.size].first_edge


cdef inline Py_ssize_t state_count(const Trellis* t) noexcept nogil:
    return t.layers[t.size + 1].first_state


cdef inline Py_ssize_t layer_size(const Trellis* t, Py_ssize_t k) noexcept nogil:
    return t.layers[k + 1].first_state - t.layers[k].first_state


cdef inline Py_ssize_t choice_count(const Contexts* contexts) noexcept nogil:
    return contexts.first[contexts.cells]


cdef inline Py_ssize_t context_count(const Contexts* contexts, Py_ssize_t cell) noexcept nogil:
    """After the last cell there is one."""
    return (contexts.first[cell + 1] - contexts.first[cell]) // 2 if cell < contexts.cells else 1


cdef inline void index_sources(const Trellis* t, Py_ssize_t k, int32_t* first) noexcept nogil:
    """The first edge out of each state of layer k, and then the end of the last one's."""
    cdef Py_ssize_t e, i, size = layer_size(t, k)
    for i in range(size + 1):
        first[i] = t.layers[k + 1].first_edge
    for e in range(t.layers[k + 1].first_edge - 1, t.layers[k].first_edge - 1, -1):
        first[t.edges[e].source] = e
    for i in range(size - 1, -1, -1):
        first[i] = min(first[i], first[i + 1])

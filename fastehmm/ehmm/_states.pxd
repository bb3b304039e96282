from libc.stdint cimport int64_t, uint64_t

from ._rule cimport Rule, Tables


# How many ways the parts of the tree around a node can be filled. A count stops at 2**62.
cdef struct Ways:
    int64_t waits  # the node's own wait states
    int64_t subtree_waits  # the node and its descendants, all waiting
    int64_t subtree_follows  # the same, following an emitting parent
    int64_t below_waits  # its descendants alone
    int64_t below_follows
    int64_t later_waits  # its later siblings' subtrees
    int64_t later_follows
    int64_t waits_from  # every node from this one on
    int64_t prefixes  # the nodes before it, such that it may insert
    int64_t first_index  # of the states that it is the emitter of


# A place in the ordered walk over states, or over one source's successors.
cdef struct Walk:
    const Tables* tables
    const Ways* ways
    const uint64_t* source  # or NULL
    uint64_t* phi
    int* types  # what each node may be around the emitter
    Py_ssize_t emitter  # the number of branches stands for End


cdef class StateSpace:
    cdef Rule rule
    cdef Ways* ways
    cdef const uint64_t* source
    cdef readonly int64_t size
    cdef list _owner
    cdef int start(self, Walk* walk, list owner) except -1


cdef bint advance(Walk* walk) noexcept nogil
cdef void rank_parts(
    const Tables* t, const Ways* ways, const uint64_t* phi, uint64_t* below, uint64_t* prefix,
    uint64_t* scratch,
) noexcept nogil
cdef uint64_t block_start(
    const Tables* t, const Ways* ways, Py_ssize_t emitter, uint64_t prefix, uint64_t psi
) noexcept nogil
cdef int64_t choice_ways(const Ways* ways, int chi) noexcept nogil

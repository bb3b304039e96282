from libc.stdint cimport int64_t, uint64_t

from ._rule cimport INSERT, MATCH, Rule, Tables


# What one state of one node adds to an index, in each part that it can play.
cdef struct Ranks:
    uint64_t emitting
    uint64_t eclipsed
    uint64_t following, weight  # within its subtree; and that subtree's among its siblings'
    uint64_t under_start, under_emitting  # as the emitter's ancestor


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
    uint64_t prefix_step, inserts, emitters  # its I states, and its M and I states
    Ranks* ranks


# A place in the ordered walk over states, or over one source's successors.
cdef struct Walk:
    const Tables* tables
    const Ways* ways
    const uint64_t* source  # or NULL
    uint64_t* phi
    int* types  # what each node may be around the emitter
    Py_ssize_t emitter  # the number of branches stands for End
    Py_ssize_t free  # the nodes from here on have no other state to take


cdef class StateSpace:
    cdef Rule rule
    cdef Ways* ways
    cdef const uint64_t* source
    cdef readonly int64_t size
    cdef list _owner
    cdef int start(self, Walk* walk, list owner) except -1


cdef bint advance_before(Walk* walk, Py_ssize_t stop) noexcept nogil
cdef bint advance_from(Walk* walk, Py_ssize_t first) noexcept nogil
cdef void rank_parts(
    const Tables* t, const Ways* ways, const uint64_t* phi, Py_ssize_t branches, uint64_t* below,
    uint64_t* prefix, uint64_t* scratch,
) noexcept nogil


cdef inline bint advance(Walk* walk) noexcept nogil:
    """Move to the next state; false after the last."""
    return advance_before(walk, walk.free)


cdef inline int64_t choice_ways(const Ways* ways, int chi) noexcept nogil:
    """How many ways a node's descendants can follow it."""
    return ways.below_follows if chi & (MATCH | INSERT) else ways.below_waits


cdef inline uint64_t block_start(const Ways* emitter, uint64_t prefix, uint64_t psi) noexcept nogil:
    """The index of the first state with this prefix, and this state at this emitter."""
    return emitter.first_index + prefix * emitter.prefix_step + emitter.ranks[psi].emitting

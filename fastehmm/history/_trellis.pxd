from libc.math cimport ldexp
from libc.stdint cimport int8_t, int32_t, uint8_t

from ..ehmm._buffer cimport Buffer
from ._doubts cimport Step

cdef enum:
    IDLE = 255  # in place of a state: the branch takes no part in the column
    DROPPED = 254
    # A state that is very light now, yet promising, is kept multiplied by 2^TIER_BITS a tier.
    TIER_BITS = 256


cdef struct Edge:
    int32_t source, target  # counted within their layers
    uint8_t before, after  # the branch's states
    int8_t rise  # the target's tier less the source's


cdef class Trellis:
    cdef const Step[::1] steps
    cdef Py_ssize_t[::1] first_edge, first_state  # by layer; step k leads from layer k to k + 1
    cdef Py_ssize_t nodes, states, widest
    cdef Py_ssize_t tiers  # at the groups' ends, in all
    cdef Buffer edges, alphas, betas, numbers
    cdef bint complete

    cdef int thin(
        self, const double[:, :, ::1] weights, Py_ssize_t first, Py_ssize_t last, double floor
    ) except -1 nogil
    cdef int _backward(
        self, const double[:, :, ::1] weights, Py_ssize_t first, Py_ssize_t last, double floor,
        double* counts, double* entered,
    ) except -1 nogil
    cdef int _check(self, const double[:, :, ::1] weights) except -1


cdef inline double weight(const Edge* edge, const double* table, Py_ssize_t states) noexcept nogil:
    cdef double own = 1 if edge.after == IDLE else table[edge.before * states + edge.after]
    return raised(own, edge.rise)


cdef inline double raised(double value, int tiers) noexcept nogil:
    return ldexp(value, TIER_BITS * tiers) if tiers else value

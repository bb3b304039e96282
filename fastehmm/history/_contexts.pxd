from libc.stdint cimport int32_t

from ..ehmm._buffer cimport Buffer
from ._trellis cimport Contexts, Scratch, Trellis


cdef struct Refiner:
    Buffer branches, first_flows, flows, outlooks, sums  # the branches, as Markov chains
    Buffer entries, next_entries, layer, next_layer
    Buffer first, following, origins  # of the finer contexts
    Py_ssize_t branch_count, state_count, flow_count


cdef int begin_contexts(Contexts* contexts, const Trellis* own) except -1 nogil
cdef void release_contexts(Contexts* contexts) noexcept nogil
cdef void release_refiner(Refiner* refiner) noexcept nogil
cdef int add_branch(
    Refiner* refiner, const Trellis* t, bint is_own, const Scratch* scratch
) except -1 nogil
cdef int refine(
    Refiner* refiner, const Contexts* old, double tolerance, Py_ssize_t most, Contexts* finer
) except -1 nogil

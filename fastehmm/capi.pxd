# The erratum's test and product for other Cython packages. These signatures do not change.
#
# A state is `branches(model)` contiguous int64 values. A handle is valid while its EHMM lives,
# and threads can share it. Only `handle` needs the GIL.

from libc.stdint cimport int64_t

cdef extern from *:
    """
    typedef struct fastehmm_handle fastehmm_handle;
    """
    ctypedef struct Handle "fastehmm_handle"

cdef enum:  # a status; after any but OK, the result is not written
    OK = 0
    BAD_SOURCE = 1
    BAD_DESTINATION = 2
    OUT_OF_RANGE = 3

cdef const Handle* handle(object ehmm) except NULL
cdef int64_t branches(const Handle* model) noexcept nogil

# β(φ), or a negative number if the tuple is no collapsed state.
cdef int64_t emitter(const Handle* model, const int64_t* state) noexcept nogil

# One pair, checked: OK, BAD_SOURCE or BAD_DESTINATION.
cdef int allowed(
    const Handle* model, const int64_t* src, const int64_t* dst, int* result
) noexcept nogil
cdef int probability(
    const Handle* model, const int64_t* src, const int64_t* dst, double* result
) noexcept nogil
cdef int log_probability(
    const Handle* model, const int64_t* src, const int64_t* dst, double* result
) noexcept nogil

# One pair that `emitter` has accepted, with m = emitter(model, dst): OK or OUT_OF_RANGE.
# Other tuples may get a meaningless result, but no read leaves the model's tables.
cdef int allowed_given(
    const Handle* model, const int64_t* src, const int64_t* dst, int64_t m, int* result
) noexcept nogil
cdef int probability_given(
    const Handle* model, const int64_t* src, const int64_t* dst, int64_t m, double* result
) noexcept nogil
cdef int log_probability_given(
    const Handle* model, const int64_t* src, const int64_t* dst, int64_t m, double* result
) noexcept nogil

# Many pairs, checked, from two C-ordered arrays (count, branches). Returns how many were
# answered: `count`, or the place of the first bad pair. Results from there on mean nothing.
cdef int64_t probabilities(
    const Handle* model, const int64_t* srcs, const int64_t* dsts, int64_t count, double* results
) noexcept nogil
cdef int64_t log_probabilities(
    const Handle* model, const int64_t* srcs, const int64_t* dsts, int64_t count, double* results
) noexcept nogil

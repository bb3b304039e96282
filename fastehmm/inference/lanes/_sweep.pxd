cimport cython

from ._block cimport PAIRS, Block, Found, Instruction, PairKernels


cdef struct Listing:
    const Instruction* given  # with boxes as in program.py
    Instruction* placed  # with those of the block in hand
    Py_ssize_t size


@cython.final
cdef class PairSweep:
    cdef const PairKernels* kernels
    cdef Block block
    cdef Listing plain, keeping, back, measure, rescale, rescale_back
    cdef const Instruction** active
    cdef const Py_ssize_t[:, ::1] emissions, labels
    cdef Py_ssize_t rows[10]
    cdef Py_ssize_t symbols, weight_count, start_row, tile
    cdef Py_ssize_t first_length, second_length  # the block's longest
    cdef bint keeps
    cdef list _owner

    # What the caller fills, each with a number for each pair at every place.
    cdef double* first  # position x symbol, from position 1
    cdef double* second
    cdef double* tensors
    cdef double* weights
    # What it reads.
    cdef double* emitted
    cdef Found* found
    cdef Py_ssize_t found_capacity
    cdef double log2_total[PAIRS]

    cdef double* ring
    cdef double* local
    cdef double* along[2]
    cdef double* contracted  # each match tensor with the second sequence
    cdef double* spread  # each match label's posteriors with the second sequence
    cdef double* matches
    cdef double* match_shares
    cdef double* stack
    cdef double* factors
    cdef double* epoch_matches

    cdef void begin(self, const Py_ssize_t* first, const Py_ssize_t* second) noexcept nogil
    cdef void fill_tables(self) noexcept nogil
    cdef void forward(self, bint keep, double floor) noexcept nogil
    cdef int backward(self, double* arrived) except -1 nogil

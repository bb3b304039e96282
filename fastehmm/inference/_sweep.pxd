from ._guide cimport Guide
from ._lattice cimport MOST_MOVES, Lattice
from ._seams cimport Seam, Seams
from ._steps cimport HISTORY


cdef class Sweep:
    cdef readonly Lattice lattice
    cdef Seams seams
    cdef Guide guide
    cdef bint pruned
    cdef double threshold

    cdef double* base[HISTORY + MOST_MOVES]
    cdef double** entry  # each step's exported rows, or `nothing`
    cdef double* nothing
    cdef double* pool
    cdef Py_ssize_t* step_of  # each entry of the pool
    cdef Py_ssize_t entry_size, first_entry, next_entry
    cdef readonly Py_ssize_t capacity

    cdef readonly Py_ssize_t strip, step, kept
    cdef Py_ssize_t last_kept, cursor, next_rebase
    cdef Seam* top
    cdef Seam* bottom
    cdef readonly double log2_total
    cdef readonly bint out_of_range
    cdef list _owner

    cdef void begin(self, Py_ssize_t strip) noexcept nogil
    cdef void aim(self, Py_ssize_t step) noexcept nogil
    cdef void recompute(self, Py_ssize_t step, bint filled) noexcept nogil
    cdef bint is_origin(self, Py_ssize_t step) noexcept nogil
    cdef bint is_last(self, Py_ssize_t step) noexcept nogil
    cdef Py_ssize_t fill(self, Py_ssize_t size, Py_ssize_t known, Py_ssize_t budget) noexcept nogil
    cdef Py_ssize_t coast(self, Py_ssize_t size, Py_ssize_t stop) noexcept nogil
    cdef bint rebase(self) noexcept nogil
    cdef double* enter(self, bint fed) noexcept nogil
    cdef void leave(self, int relevance) noexcept nogil
    cdef int relevance(self, const double* exponents) noexcept nogil
    cdef void run(self, Py_ssize_t workers, Py_ssize_t budget) noexcept nogil

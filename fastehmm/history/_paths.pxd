cimport cython
from libc.stdint cimport int32_t, uint8_t

from ..ehmm._buffer cimport Buffer
from ._cells cimport Cells, Filling, Row


cdef struct Stretch:  # one step of a branch, or a run of its certain matches
    const int32_t* columns
    int32_t size
    uint8_t above, own  # the status of the branch's two ends


@cython.final
cdef class Paths:
    cdef const Py_ssize_t[::1] parents
    cdef Cells known, more
    cdef Py_ssize_t nodes, width, start, stop
    cdef Filling above, own
    cdef Buffer room
    cdef Stretch* stretches  # with room for one more

    cdef Py_ssize_t follow(self, Py_ssize_t n) noexcept nogil
    cdef Row row_of(self, Py_ssize_t n, Row room) noexcept nogil

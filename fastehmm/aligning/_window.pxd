cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from ..ehmm._buffer cimport Buffer, reserved
from ._rows cimport MOST

ctypedef uint16_t State

cdef enum:
    OWN = 8
    OWN_BYTE = 3  # of a state's steps


cdef struct Row:  # the states that a row of the window can be in, and their values
    Py_ssize_t states, values  # places in the buffers
    int size, arrived  # the first `arrived` states take a held column


cdef inline State* reserved_states(Buffer* buffer, Py_ssize_t count) except NULL nogil:
    return <State*>reserved(buffer, count * sizeof(State))


@cython.final
cdef class Window:
    cdef int size, free
    cdef const uint8_t[::1] columns
    cdef const uint32_t[::1] steps
    cdef const Py_ssize_t[::1] sources, targets, first_edges, nulls
    cdef double[:, ::1] into  # target x source
    cdef double[:, ::1] through  # the same for null targets, by way of any null states
    cdef const uint8_t[:, ::1] allowed  # source x target
    cdef State[8][MOST] taking  # by held column; [0] takes none: the free residue, then null
    cdef int[8] counts
    cdef Buffer rows, states, values, terms, run
    cdef int stride
    # The current row's plan: where each kind of term ends, and where its null states start.
    cdef int arrivals, joins, count, running

    cdef void load(self, const double* weights) noexcept nogil
    cdef int follow(self, int state, uint32_t steps) except -1 nogil
    cdef void release(self, int neighbour) noexcept nogil
    cdef Py_ssize_t redraw(
        self, int start, int end, const uint8_t* held, Py_ssize_t height, Py_ssize_t width,
        const float* odds, uint64_t* random, Buffer* path, Py_ssize_t at,
    ) except -2 nogil
    cdef int _plan(self, Row* row, const Row* before, int held) except -1 nogil
    cdef void _add_runners(self, Row* row, State* own) noexcept nogil
    cdef inline void _add(
        self, int place, int state, const State* sources, int first, int last
    ) noexcept nogil
    cdef void _fill(
        self, const Row* row, const Row* before, Py_ssize_t width, const float* odds
    ) noexcept nogil
    cdef Py_ssize_t _trace(
        self, int end, Py_ssize_t height, Py_ssize_t width, uint64_t* random, Buffer* path,
        Py_ssize_t at,
    ) except -2 nogil

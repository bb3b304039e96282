cimport cython
from libc.stdint cimport int16_t, uint8_t, uint64_t

from ..ehmm._buffer cimport Buffer
from ._rows cimport MOST_RUNNING

cdef enum:
    OWN = 8
    MOST = 256  # states


cdef struct Row:  # the states that a row of the window can be in, and their values
    Py_ssize_t states, values  # places in the buffers
    int size, arrived  # the first `arrived` states take a held column


@cython.final
cdef class Window:
    cdef int size, free
    cdef const uint8_t[::1] columns
    cdef const Py_ssize_t[::1] sources, targets
    cdef double[:, ::1] into  # target x source
    cdef int16_t[:, ::1] follow  # state x column: the next state, or -1
    cdef uint8_t[8][MOST] taking  # by held column; [0] takes none: the free residue, then null
    cdef int[8] counts
    cdef Buffer rows, states, values, terms
    cdef int stride
    # The current row's plan: where each kind of term ends, and where its null states start.
    cdef int arrivals, joins, count, running
    cdef double[MOST_RUNNING * MOST_RUNNING] run

    cdef void load(self, const double* weights) noexcept nogil
    cdef void release(self, int neighbour) noexcept nogil
    cdef Py_ssize_t redraw(
        self, int start, int end, const uint8_t* held, Py_ssize_t height, Py_ssize_t width,
        const float* odds, uint64_t* random, Buffer* path, Py_ssize_t at,
    ) except -2 nogil
    cdef int _plan(self, Row* row, const Row* before, int held) except -1 nogil
    cdef void _add_runners(self, Row* row, uint8_t* own) noexcept nogil
    cdef inline double _weight(self, int state, int source) noexcept nogil
    cdef inline void _add(
        self, int place, int state, const uint8_t* sources, int first, int last
    ) noexcept nogil
    cdef void _fill(
        self, const Row* row, const Row* before, Py_ssize_t width, const float* odds
    ) noexcept nogil
    cdef Py_ssize_t _trace(
        self, int end, Py_ssize_t height, Py_ssize_t width, uint64_t* random, Buffer* path,
        Py_ssize_t at,
    ) except -2 nogil

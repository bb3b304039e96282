from libc.stdint cimport uint64_t

from ..ehmm._buffer cimport Buffer
from ._steps cimport Run
from ._window cimport Window


cdef struct Site:  # a node, as a move sees it
    int neighbours
    bint is_root
    Run* own  # the steps of the branch above
    Run* steps[3]  # those of the branch to each neighbour
    const float* profiles[3]  # what each residue of a neighbour says of the node's symbol
    double activity[3]  # how often to try a stretch that has no sign of an indel


cdef class Mover:
    cdef Py_ssize_t symbols  # times the classes
    cdef const float[::1] frequencies, ones
    cdef uint64_t random
    cdef bint exact
    cdef Run path, next_path
    cdef Buffer held, places, odds, product, across

    cdef int move(self, Window window, Site* site) except -1 nogil
    cdef int _compose(self, Window window, const Site* site) except -1 nogil
    cdef int _decompose(self, Window window, Site* site) except -1 nogil
    cdef int _realign(self, Window window, const Site* site, int free) except -1 nogil

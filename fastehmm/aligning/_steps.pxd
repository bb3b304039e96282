# A step of a branch is a byte: 4 x its state, numbered as in `Terms`, plus its kind. No step is 0.

from libc.stdint cimport uint8_t

from ..ehmm._buffer cimport Buffer

cdef enum:  # a kind is a set of bits
    READS = 1  # a residue of the parent
    WRITES = 2  # one of the child
    KIND = 3
    DELETE = READS
    INSERT = WRITES
    MATCH = 3


cdef struct Run:  # a list that can be rewritten
    Buffer buffer
    Py_ssize_t size


cdef int choose_states(
    Run* run, const uint8_t[::1] types, const double[:, ::1] logs, Buffer* scratch
) except -1

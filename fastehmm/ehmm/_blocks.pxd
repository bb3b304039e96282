from ._rows cimport Rows
from ._states cimport StateSpace


cdef object scratch_bytes(StateSpace space, object entries)
cdef int fill_matrix(StateSpace space, Rows out) except -1

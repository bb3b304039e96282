from libc.stdint cimport int32_t

from ._doubts cimport Branches
from ._trellis cimport Scratch, Trellis


cdef int join(
    Trellis* t, const Branches* branches, const Py_ssize_t* parents, int32_t* slot_of,
    Py_ssize_t most_states, Py_ssize_t most_edges, Scratch* scratch, bint* exact,
) except -1 nogil

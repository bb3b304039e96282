from libc.stdint cimport int32_t

from ._doubts cimport Branches
from ._trellis cimport Contexts, End, Scratch, Trellis


cdef int multiply(
    Trellis* t, const Branches* branches, Scratch* scratch, bint lenient
) except -1 nogil
cdef int split(
    Trellis* t, End* end, const Contexts* finer, const int32_t* origins, Scratch* scratch
) except -1 nogil

# Writing a sparse matrix's rows as scaled copies of shorter ones.

from libc.stdint cimport int32_t, int64_t, uint32_t

from ._hints cimport four_doubles

cdef extern from *:
    """
    typedef uint32_t eight_indices VECTOR(32);
    """
    ctypedef uint32_t eight_indices

cdef enum:
    CHUNK = 8  # entries that are written at once


cdef struct Rows:  # CSR arrays
    int64_t* pointers
    int32_t* indices
    double* weights


cdef inline void write_scaled(
    int32_t* indices, double* weights, const int32_t* offsets, const double* shares,
    Py_ssize_t size, uint32_t start, double scale,
) noexcept nogil:
    """Most copies are short, so this moves whole chunks. All four arrays need one to spare."""
    cdef size_t k
    cdef Py_ssize_t i = 0
    while True:
        for k in range(CHUNK * sizeof(int32_t) // sizeof(eight_indices)):
            (<eight_indices*>(indices + i))[k] = start + (<eight_indices*>(offsets + i))[k]
        for k in range(CHUNK * sizeof(double) // sizeof(four_doubles)):
            (<four_doubles*>(weights + i))[k] = scale * (<four_doubles*>(shares + i))[k]
        i += CHUNK
        if i >= size:
            break

from cpython.pythread cimport PyThread_type_lock


# The last lane of one strip, for the first lane of the next. Cells that are left out are zero.
cdef struct Seam:
    Py_ssize_t* time  # ascending
    double* values  # `crossing_rows` for each time
    Py_ssize_t size
    # What another thread may read so far: `size` entries, which settle every time before `known`.
    Py_ssize_t shared_strip, shared_size, shared_known


cdef class Seams:
    cdef Seam* seam
    cdef double* lent  # room for a whole lane
    cdef Py_ssize_t count
    cdef PyThread_type_lock lock, never
    cdef list _owner

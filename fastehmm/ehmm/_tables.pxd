from ._rule cimport Tables


cdef class Storage:
    cdef Tables tables
    cdef Py_ssize_t largest  # the most states in one transducer
    cdef list _arrays

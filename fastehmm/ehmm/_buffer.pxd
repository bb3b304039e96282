# Memory that grows, without the GIL. Its owner frees `data`.

from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport realloc


cdef struct Buffer:
    void* data
    Py_ssize_t capacity


cdef inline void* reserved(Buffer* buffer, Py_ssize_t size) except NULL nogil:
    """The buffer's memory, with room for `size` bytes and its contents kept."""
    cdef void* grown
    if size >= buffer.capacity:
        size += size // 2 + 64
        grown = realloc(buffer.data, size)
        if grown == NULL:
            with gil:
                raise MemoryError
        buffer.data, buffer.capacity = grown, size
    return buffer.data


cdef inline int heed_interrupt() except -1 with gil:
    return PyErr_CheckSignals()

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize


cdef inline void* allocate(list owner, Py_ssize_t size) except NULL:
    """Uninitialised memory on a cache line's boundary, which lives as long as `owner`."""
    memory = PyByteArray_FromStringAndSize(NULL, size + 64)
    owner.append(memory)
    return <void*>((<size_t>PyByteArray_AS_STRING(memory) + 63) & ~<size_t>63)

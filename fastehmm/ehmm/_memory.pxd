from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize

cdef extern from * nogil:
    """
    #if defined(__GNUC__)
    #define PREFETCH(address) __builtin_prefetch(address, 0, 2)
    #else
    #define PREFETCH(address)
    #endif
    #if defined(__SANITIZE_ADDRESS__)
    #include <sanitizer/asan_interface.h>
    #define FORBID(address, size) ASAN_POISON_MEMORY_REGION((void*)(address), size)
    #else
    #define FORBID(address, size)
    #endif
    """
    void PREFETCH(const void*)
    void FORBID(size_t address, size_t size)


cdef inline void* allocate(list owner, Py_ssize_t size) except NULL:
    """Uninitialised memory on a cache line's boundary, which lives as long as `owner`."""
    cdef size_t address, start
    if size < 1 << 22:
        memory = PyByteArray_FromStringAndSize(NULL, size + 64)
        address = <size_t>PyByteArray_AS_STRING(memory)
    else:  # NumPy asks for huge pages, which are several times quicker to touch
        memory = __import__("numpy").empty(size + 64, "u1")
        address = memory.ctypes.data
    owner.append(memory)
    start = (address + 63) & ~<size_t>63
    # The padding would otherwise hide short overruns from AddressSanitizer.
    FORBID(address, start - address)
    FORBID(start + size, address + 64 - start)
    return <void*>start

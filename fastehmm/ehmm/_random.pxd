# SplitMix64: a stream is one integer, so each task can have its own whatever the threads do.

from libc.stdint cimport uint64_t


cdef inline uint64_t mixed(uint64_t z) noexcept nogil:
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL
    return z ^ z >> 31


cdef inline double uniform(uint64_t* stream) noexcept nogil:
    stream[0] += 0x9E3779B97F4A7C15ULL
    return (mixed(stream[0]) >> 11) / 9007199254740992.0


cdef inline Py_ssize_t drawn(
    const double* weights, Py_ssize_t count, uint64_t* stream
) noexcept nogil:
    """An index, in proportion to the weights; -1 if all are zero."""
    cdef double left = 0
    cdef Py_ssize_t i, last = -1
    for i in range(count):
        left += weights[i]
    left *= uniform(stream)
    for i in range(count):
        if weights[i] > 0:
            last = i
            left -= weights[i]
            if left < 0:
                break
    return last

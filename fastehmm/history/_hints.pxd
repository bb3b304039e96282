# Compiler hints. Neither changes a result.

from libc.stdint cimport uint64_t

cdef extern from * nogil:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(NO_CLONES)
    #pragma GCC diagnostic ignored "-Wattributes"  /* Cython declares the result with it too */
    #define CLONED_INT __attribute__((target_clones("avx512f", "avx2", "default"), flatten)) int
    #else
    #define CLONED_INT int
    #endif
    #if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    #define ZERO_BYTES(word) (__builtin_ctzll(word) >> 3)
    #else
    #define ZERO_BYTES(word) 0
    #endif
    """
    # A function that returns this is compiled for each vector width, with all that it calls.
    ctypedef int cloned "CLONED_INT"
    # At most the number of zero bytes that a word starts with in memory.
    int ZERO_BYTES(uint64_t word)

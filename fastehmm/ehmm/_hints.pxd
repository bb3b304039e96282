# Compiler hints. None changes a result.

from libc.stdint cimport uint64_t

cdef extern from * nogil:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(NO_CLONES)
    #pragma GCC diagnostic ignored "-Wattributes"  /* Cython declares the result with it too */
    #define CLONED_INT __attribute__((target_clones("avx2", "default"), flatten)) int
    #else
    #define CLONED_INT int
    #endif
    #if defined(__GNUC__)
    #define VECTOR(bytes) __attribute__((vector_size(bytes), aligned(4), may_alias))
    #else
    #define VECTOR(bytes)
    #endif
    typedef float four_floats VECTOR(16), eight_floats VECTOR(32);
    typedef double four_doubles VECTOR(32);
    #if defined(__AVX512F__)
    typedef double Doubles VECTOR(64);
    #elif defined(__AVX2__)
    typedef double Doubles VECTOR(32);
    #else
    typedef double Doubles VECTOR(16);
    #endif
    #if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    #define ZERO_BYTES(word) (__builtin_ctzll(word) >> 3)
    #else
    #define ZERO_BYTES(word) 0
    #endif
    """
    # A function that returns this is compiled with and without AVX2, as is all that it calls.
    ctypedef int cloned "CLONED_INT"
    # Left to itself, gcc vectorises the wrong loop of a small product. Another compiler may
    # make these plain numbers, so count their lanes by `sizeof`.
    ctypedef float four_floats
    ctypedef float eight_floats
    ctypedef double four_doubles
    ctypedef double Doubles  # as many as the module's instruction set takes at once
    # At most the number of zero bytes that a word starts with in memory.
    int ZERO_BYTES(uint64_t word)


cdef inline Doubles larger_of(Doubles a, Doubles b) noexcept nogil:
    """Lane by lane."""
    cdef double* left = <double*>&a
    cdef double* right = <double*>&b
    cdef size_t lane
    for lane in range(sizeof(Doubles) // sizeof(double)):
        left[lane] = left[lane] if left[lane] > right[lane] else right[lane]
    return a

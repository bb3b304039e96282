"""What this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define HAS(feature) (__builtin_cpu_supports(feature) != 0)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 HAS("avx2")
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint HAS_AVX2, HAS_AVX512


def supported():
    """The best first."""
    usable = {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "baseline": True}
    return [name for name in usable if usable[name]]

"""Checks a profile, and scales its rows."""

from libc.math cimport INFINITY, frexp, ldexp

import numpy as np


def scaled(const double[:, :] profile):
    """Each row over a power of two that brings its largest entry near 1; the sum of those powers'
    exponents; the least entry above zero; and the first row that is no set of weights, or -1.
    """
    found = np.empty((profile.shape[0], profile.shape[1]))
    cdef double[:, ::1] out = found
    cdef Py_ssize_t i, a, total = 0
    cdef double top, half, other_half, least = 1
    cdef bint valid
    cdef int exponent
    for i in range(profile.shape[0]):
        top, valid = 0, True
        for a in range(profile.shape[1]):
            valid &= profile[i, a] >= 0
            top = max(top, profile[i, a])
        if not valid or top == INFINITY:
            return found, total, least, i
        frexp(top, &exponent)
        total += exponent
        # In two steps, as the whole factor may not be a double.
        half, other_half = ldexp(1, -exponent // 2), ldexp(1, -exponent - -exponent // 2)
        for a in range(profile.shape[1]):
            out[i, a] = profile[i, a] * half * other_half
            if 0 < out[i, a] < least:
                least = out[i, a]
    return found, total, least, -1

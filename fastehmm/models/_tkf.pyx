"""TKF's α, β and γ, each with its complement found without subtracting from 1."""

from libc.math cimport exp, expm1

import numpy as np

cdef enum:
    ALPHA, NOT_ALPHA, BETA, NOT_BETA, GAMMA, NOT_GAMMA
    SIZE


def fates(double ins_rate, double del_rate, object length):
    """Those six in order: numbers for one length, or arrays for an array of them."""
    cdef double[SIZE] one
    if isinstance(length, float):
        fill(ins_rate * <double>length, del_rate * <double>length, one, 1)
        return one
    cdef const double[::1] lengths = np.ascontiguousarray(length, float).ravel()
    cdef Py_ssize_t n, count = lengths.shape[0]
    cdef double[:, ::1] many = np.empty((SIZE, count))
    with nogil:
        for n in range(count):
            fill(ins_rate * lengths[n], del_rate * lengths[n], &many[0, n], count)
    return many.base.reshape(SIZE, *np.shape(length))


cdef inline double phi(double z) noexcept nogil:
    """(1 - exp(-z)) / z, which is 1 at 0."""
    cdef double minus = -1e-300 - z
    return expm1(minus) / minus


cdef void fill(double births, double deaths, double* out, Py_ssize_t stride) noexcept nogil:
    cdef double low = min(births, deaths), high = max(births, deaths), spread = phi(high - low)
    cdef double g, total = births + deaths, squares = births * births + deaths * deaths
    if high < 0.001:
        g = births * (0.5 - total / 6 + (squares + births * deaths) / 24 - total * squares / 120)
    else:
        g = births / high * (phi(low) - exp(-low) * spread)
    # Where births exceed deaths, each ratio is divided through by exp(births - deaths).
    cdef double one = exp(deaths - high), dying = phi(deaths), whole = one + births * spread
    out[ALPHA * stride], out[NOT_ALPHA * stride] = exp(-deaths), -expm1(-deaths)
    out[BETA * stride], out[NOT_BETA * stride] = births * spread / whole, one / whole
    out[GAMMA * stride] = exp(births - high) * g / dying / whole
    out[NOT_GAMMA * stride] = spread / dying / whole

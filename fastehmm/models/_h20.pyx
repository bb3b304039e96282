"""The differential equations of Holmes (2020), by classical Runge-Kutta, for many lengths.

With NI = exp(λu / (1 - x)) - 1 and ND = exp(μu / (1 - y)) - 1, s = (B + V) / NI, f = U / NI,
K = μs / (1 - y + ys) and J = μ(1 - y)f / (1 - y + ys), from A = 1 and the rest 0 at u = 0:

    A' = JB - (λ + μ)A    B' = λ(A + C) - KB    C' = μA - λC + (K - J)B
    U' = λA - KU          V' = K(NI - V)

Three differences would cancel on short branches, so they are integrated too.
"""

from libc.math cimport ceil, expm1

import numpy as np

cdef enum:
    A, B, C, U, V
    NOT_S  # NI - B - V
    I_TO_D  # B + V - U
    D_TO_D  # ND - V - B - C + U
    SIZE


cdef struct Rates:
    double lam, mu, x, y, growth, decay


cdef struct Time:
    double NI, ND


def transitions(*, double lam, double mu, double x, double y, const double[::1] lengths):
    """(after M, D or I) x (insert, wait, match, delete) x lengths."""
    cdef Rates rates = Rates(lam, mu, x, y, lam / (1 - x), mu / (1 - y))
    cdef double[:, :, ::1] out = np.empty((3, 4, lengths.shape[0]))
    cdef double[SIZE] at
    cdef double d_to_m
    cdef Py_ssize_t n, stride = lengths.shape[0]
    with nogil:
        for n in range(lengths.shape[0]):
            if min(lam, mu) * lengths[n] < 1e-300:
                leave(&out[0, 0, n], stride, 0, 1, 0)
                leave(&out[1, 0, n], stride, 0, 1 - y, y)
                leave(&out[2, 0, n], stride, x, 1 - x, 0)
                continue
            integrate(&rates, lengths[n], at)
            d_to_m = at[B] + at[C] - at[U]
            leave(&out[0, 0, n], stride, at[B], at[A], at[C])
            leave(&out[1, 0, n], stride, at[V], d_to_m, at[D_TO_D])
            leave(&out[2, 0, n], stride, at[NOT_S], at[U], at[I_TO_D])
    return out.base


cdef inline void leave(
    double* out, Py_ssize_t stride, double insert, double match, double delete
) noexcept nogil:
    """A state's four weights, from numbers in proportion to what follows it."""
    insert, match, delete = max(insert, 0), max(match, 0), max(delete, 0)
    cdef double wait = match + delete
    out[0], out[stride] = insert / (insert + wait), wait / (insert + wait)
    out[2 * stride], out[3 * stride] = match / wait, delete / wait


cdef void integrate(const Rates* rates, double until, double* values) noexcept nogil:
    cdef int _, i, steps = max(32, <int>ceil(100 * until * (rates.growth + rates.decay)))
    cdef double h = until / steps
    cdef double[SIZE] k1, k2, k3, k4
    cdef Time start = Time(0, 0), middle, end
    cdef Time half = Time(expm1(rates.growth * h / 2), expm1(rates.decay * h / 2))
    for i in range(SIZE):
        values[i] = i == A
    for _ in range(steps):
        middle = later(start, half)
        end = later(middle, half)
        slopes(rates, start, values, 0, values, k1)
        slopes(rates, middle, values, h / 2, k1, k2)
        slopes(rates, middle, values, h / 2, k2, k3)
        slopes(rates, end, values, h, k3, k4)
        for i in range(SIZE):
            values[i] += h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])
        start = end


cdef inline Time later(Time now, Time by) noexcept nogil:
    """exp(a + b) - 1, from exp(a) - 1 and exp(b) - 1."""
    return Time(now.NI + by.NI * (1 + now.NI), now.ND + by.ND * (1 + now.ND))


cdef inline void slopes(
    const Rates* rates, Time now, const double* values, double by, const double* along, double* out
) noexcept nogil:
    """At `values` moved `by` times `along`."""
    cdef double lam = rates.lam, mu = rates.mu, x = rates.x, y = rates.y, NI = now.NI
    cdef double[SIZE] at
    cdef int i
    for i in range(SIZE):
        at[i] = values[i] + by * along[i]
    # s, f and 1, each times NI
    cdef double s = at[B] + at[V] if NI else 1 - x, f = at[U] if NI else 1 - x, one = NI or 1
    cdef double share = mu / ((1 - y) * one + y * s), K = s * share, J = (1 - y) * f * share
    out[A] = J * at[B] - (lam + mu) * at[A]
    out[B] = lam * (at[A] + at[C]) - K * at[B]
    out[C] = mu * at[A] - lam * at[C] + (K - J) * at[B]
    out[U] = lam * at[A] - K * at[U]
    out[V] = K * (NI - at[V])
    out[NOT_S] = rates.growth * (NI + x) + lam * at[B] - K * at[NOT_S]
    out[I_TO_D] = lam * at[C] + K * (NI - at[I_TO_D])
    out[D_TO_D] = (
        rates.decay * (now.ND + y) + mu * (at[B] + at[C]) - K * (NI - at[I_TO_D]) - (K - J) * at[B]
    )

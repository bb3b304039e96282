"""The differential equations of Holmes (2020), by classical Runge-Kutta, for many lengths.

With NI = exp(λu / (1 - x)) - 1 and ND = exp(μu / (1 - y)) - 1, s = (B + V) / NI, f = U / NI,
K = μs / (1 - y + ys) and J = μ(1 - y)f / (1 - y + ys), from A = 1 and the rest 0 at u = 0:

    A' = JB - (λ + μ)A    B' = λ(A + C) - KB    C' = μA - λC + (K - J)B
    U' = λA - KU          V' = K(NI - V)

Three differences would cancel on short branches, so they are integrated too. Each lane of a
vector has a length of its own.
"""

from libc.math cimport expm1

from ..ehmm._hints cimport cloned

import numpy as np

cdef enum:
    A, B, C, U, V
    NOT_S  # NI - B - V
    I_TO_D  # B + V - U
    D_TO_D  # ND - V - B - C + U
    SIZE

cdef enum:
    LANES = 8
    FEWEST_STEPS = 32


cdef struct Rates:
    double lam, mu, x, y, growth, decay


cdef struct Time:
    double[LANES] NI, ND


ctypedef double[SIZE][LANES] Values


def transitions(*, double lam, double mu, double x, double y, const double[::1] lengths):
    """(after M, D or I) x (insert, wait, match, delete) x lengths."""
    cdef Rates rates = Rates(lam, mu, x, y, lam / (1 - x), mu / (1 - y))
    cdef double[:, :, ::1] out = np.empty((3, 4, lengths.shape[0]))
    cdef Values at
    cdef double[LANES] until
    cdef double d_to_m
    cdef Py_ssize_t n, j, stride = lengths.shape[0]
    with nogil:
        for n in range(lengths.shape[0]):
            if n % LANES == 0:
                for j in range(LANES):
                    until[j] = lengths[min(n + j, stride - 1)]
                integrate(&rates, until, at)
            if min(lam, mu) * lengths[n] < 1e-300:
                leave(&out[0, 0, n], stride, 0, 1, 0)
                leave(&out[1, 0, n], stride, 0, 1 - y, y)
                leave(&out[2, 0, n], stride, x, 1 - x, 0)
                continue
            j = n % LANES
            d_to_m = at[B][j] + at[C][j] - at[U][j]
            leave(&out[0, 0, n], stride, at[B][j], at[A][j], at[C][j])
            leave(&out[1, 0, n], stride, at[V][j], d_to_m, at[D_TO_D][j])
            leave(&out[2, 0, n], stride, at[NOT_S][j], at[U][j], at[I_TO_D][j])
    return out.base


cdef inline void leave(
    double* out, Py_ssize_t stride, double insert, double match, double delete
) noexcept nogil:
    """A state's four weights, from numbers in proportion to what follows it."""
    insert, match, delete = max(insert, 0), max(match, 0), max(delete, 0)
    cdef double wait = match + delete
    out[0], out[stride] = insert / (insert + wait), wait / (insert + wait)
    out[2 * stride], out[3 * stride] = match / wait, delete / wait


cdef cloned integrate(const Rates* given, const double* until, Values result) noexcept nogil:
    """Whole steps and then the remainder, so that the result has no jumps to spoil a difference."""
    cdef Rates rates = given[0]  # this and `values` are copies, which nothing can alias
    cdef Values values
    cdef Time now, half
    cdef double[LANES] h, rest
    cdef int[LANES] steps
    cdef int i, j, n, most = 0
    cdef double wanted
    for j in range(LANES):
        wanted = max(FEWEST_STEPS, 100 * until[j] * (rates.growth + rates.decay))
        steps[j], h[j] = <int>wanted, until[j] / wanted
        rest[j], most = (wanted - steps[j]) * h[j], max(most, steps[j])
        now.NI[j] = now.ND[j] = 0
        for i in range(SIZE):
            values[i][j] = i == A
    halve(&rates, h, &half)
    advance(&rates, h, &half, &now, values, True)
    for n in range(1, most):
        for j in range(LANES):
            if n == steps[j]:
                h[j] = half.NI[j] = half.ND[j] = 0
        advance(&rates, h, &half, &now, values, False)
    halve(&rates, rest, &half)
    advance(&rates, rest, &half, &now, values, False)
    for i in range(SIZE):
        for j in range(LANES):
            result[i][j] = values[i][j]
    return 0


cdef inline void halve(const Rates* rates, const double* h, Time* half) noexcept nogil:
    cdef int j
    for j in range(LANES):
        half.NI[j], half.ND[j] = expm1(rates.growth * h[j] / 2), expm1(rates.decay * h[j] / 2)


cdef inline void advance(
    const Rates* rates, const double* h, const Time* half, Time* now, Values values, bint is_first
) noexcept nogil:
    cdef Values k1, k2, k3, k4
    cdef int i, j
    slopes(rates, now, values, 0, h, values, k1, is_first)
    pass_time(now, half)
    slopes(rates, now, values, 0.5, h, k1, k2, False)
    slopes(rates, now, values, 0.5, h, k2, k3, False)
    pass_time(now, half)
    slopes(rates, now, values, 1, h, k3, k4, False)
    for j in range(LANES):
        for i in range(SIZE):
            values[i][j] += h[j] / 6 * (k1[i][j] + 2 * k2[i][j] + 2 * k3[i][j] + k4[i][j])


cdef inline void pass_time(Time* now, const Time* by) noexcept nogil:
    """exp(a + b) - 1, from exp(a) - 1 and exp(b) - 1."""
    cdef int j
    for j in range(LANES):
        now.NI[j] += by.NI[j] * (1 + now.NI[j])
        now.ND[j] += by.ND[j] * (1 + now.ND[j])


cdef inline void slopes(
    const Rates* rates, const Time* now, Values values, double by, const double* h, Values along,
    Values out, bint at_zero,
) noexcept nogil:
    """At `values` moved `by` steps `along`."""
    cdef double lam = rates.lam, mu = rates.mu, x = rates.x, y = rates.y
    cdef double NI, s, f, one, share, K, J
    cdef double[SIZE] at
    cdef int i, j
    for j in range(LANES):
        for i in range(SIZE):
            at[i] = values[i][j] + by * h[j] * along[i][j]
        NI = now.NI[j]
        s, f, one = at[B] + at[V], at[U], NI  # s, f and 1, each times NI
        if at_zero:
            s, f, one = 1 - x, 1 - x, 1
        share = mu / ((1 - y) * one + y * s)
        K, J = s * share, (1 - y) * f * share
        out[A][j] = J * at[B] - (lam + mu) * at[A]
        out[B][j] = lam * (at[A] + at[C]) - K * at[B]
        out[C][j] = mu * at[A] - lam * at[C] + (K - J) * at[B]
        out[U][j] = lam * at[A] - K * at[U]
        out[V][j] = K * (NI - at[V])
        out[NOT_S][j] = rates.growth * (NI + x) + lam * at[B] - K * at[NOT_S]
        out[I_TO_D][j] = lam * at[C] + K * (NI - at[I_TO_D])
        out[D_TO_D][j] = (
            rates.decay * (now.ND[j] + y) + mu * (at[B] + at[C])
            - K * (NI - at[I_TO_D]) - (K - J) * at[B]
        )

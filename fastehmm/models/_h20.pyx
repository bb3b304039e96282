"""The differential equations of Holmes (2020), by classical Runge-Kutta."""

from libc.math cimport expm1

cdef enum:
    SIZE = 8


cdef struct Rates:
    double lam, mu, x, y


def integrate(double lam, double mu, double x, double y, double until, int steps):
    """A, B, C, U, V, and three differences that would cancel on short branches.

    Those are NI - B - V, B + V - U and ND - V - B - C + U.
    """
    cdef Rates rates = Rates(lam, mu, x, y)
    cdef double h = until / steps
    cdef double[SIZE] values = [1, 0, 0, 0, 0, 0, 0, 0]
    cdef double[SIZE] k1, k2, k3, k4
    cdef int step, i
    # With f the slopes: k1 = f(u, v), k2 = f(u + h/2, v + h/2 k1), k3 = f(u + h/2, v + h/2 k2),
    # k4 = f(u + h, v + h k3), and v(u + h) = v + h (k1 + 2 k2 + 2 k3 + k4) / 6.
    for step in range(steps):
        slopes(rates, step * h, values, 0, values, k1)
        slopes(rates, (step + 0.5) * h, values, h / 2, k1, k2)
        slopes(rates, (step + 0.5) * h, values, h / 2, k2, k3)
        slopes(rates, (step + 1) * h, values, h, k3, k4)
        for i in range(SIZE):
            values[i] += h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])
    return values


cdef void slopes(
    Rates rates, double u, const double* values, double by, const double* along, double* out
) noexcept:
    """At time u, and at `values` moved `by` times `along`."""
    cdef double lam = rates.lam, mu = rates.mu, x = rates.x, y = rates.y
    cdef double A = values[0] + by * along[0], B = values[1] + by * along[1]
    cdef double C = values[2] + by * along[2], U = values[3] + by * along[3]
    cdef double V = values[4] + by * along[4], not_s = values[5] + by * along[5]
    cdef double i_to_d = values[6] + by * along[6]
    cdef double growth = lam / (1 - x), decay = mu / (1 - y)
    cdef double NI = expm1(growth * u), ND = expm1(decay * u)
    cdef double s = (B + V) / NI if NI else 1 - x, f = U / NI if NI else 1 - x
    cdef double K = mu * s / (1 - y + y * s), J = mu * (1 - y) * f / (1 - y + y * s)
    out[0] = J * B - (lam + mu) * A
    out[1] = lam * (A + C) - K * B
    out[2] = mu * A - lam * C + (K - J) * B
    out[3] = lam * A - K * U
    out[4] = K * (NI - V)
    out[5] = growth * (NI + x) + lam * B - K * not_s
    out[6] = lam * C + K * (NI - i_to_d)
    out[7] = decay * (ND + y) + mu * (B + C) - K * (NI - i_to_d) - (K - J) * B

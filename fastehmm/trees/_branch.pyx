"""The likelihood of columns as a function of one branch's length.

With `terms` as column x mode, a column's likelihood at the length t is

    L(t) = sum over m of terms[m] exp(decays[m] t)

and a branch's score is the sum of the columns' log L(t), less t: an exponential prior, of mean 1,
without which a saturated branch would have no peak.
"""

from libc.math cimport exp, fabs, log

from ..ehmm._hints cimport cloned
from ..pruning._vectors cimport dot

import numpy as np

cdef double LEAST = 1e-100  # of a column's likelihood, whose terms can cancel
cdef double LONGEST_STEP = 1.5, CLOSE_ENOUGH = 0.02  # in log length
cdef int MOST_STEPS = 30


cdef class Curve:
    cdef const double[:, ::1] terms
    cdef const double[::1] decays
    cdef double[:, ::1] factors  # of the terms: in L, t L' and t^2 L''

    def __cinit__(self, const double[:, ::1] terms not None, const double[::1] decays not None):
        if terms.shape[1] != decays.shape[0] or not decays.shape[0]:
            raise ValueError("the arrays do not fit together")
        self.terms, self.decays, self.factors = terms, decays, np.empty((3, len(decays)))

    def score(self, double length):
        cdef Py_ssize_t i
        cdef double total = -length
        self.move_to(length)
        for i in range(self.terms.shape[0]):
            total += log(max(self.column(i, 0), LEAST))
        return total

    def peak(self, double start, double shortest, double longest):
        """By Newton's method on the log length, within a bracket that narrows."""
        cdef double at = log(min(max(start, shortest), longest))
        cdef double below = log(shortest) - 1, above = log(longest) + 1, step, before
        cdef double[2] slopes
        for _ in range(MOST_STEPS):
            self.differentiate(exp(at), slopes)
            if slopes[0] > 0:
                below, step = at, LONGEST_STEP
            else:
                above, step = at, -LONGEST_STEP
            if fabs(slopes[0]) < -slopes[1] * LONGEST_STEP:
                step = -slopes[0] / slopes[1]
            if not below <= at + step <= above:
                step = (below + above) / 2 - at
            before, at = at, min(max(at + step, log(shortest)), log(longest))
            if fabs(at - before) < CLOSE_ENOUGH:
                break
        return min(max(exp(at), shortest), longest)

    cdef inline void move_to(self, double length) noexcept nogil:
        cdef Py_ssize_t m
        cdef double exponent
        for m in range(self.decays.shape[0]):
            exponent = self.decays[m] * length
            self.factors[0, m] = exp(exponent)
            self.factors[1, m] = self.factors[0, m] * exponent
            self.factors[2, m] = self.factors[1, m] * exponent

    cdef inline double column(self, Py_ssize_t i, Py_ssize_t order) noexcept nogil:
        return dot(self.decays.shape[0], &self.terms[i, 0], <const double*>&self.factors[order, 0])

    cdef inline void differentiate(self, double length, double* slopes) noexcept nogil:
        """The score's first and second derivatives by the log length."""
        self.move_to(length)
        slopes[0] = slopes[1] = -length
        add_columns(self, slopes)


cdef cloned add_columns(Curve curve, double* slopes) noexcept nogil:
    cdef Py_ssize_t i
    cdef double likelihood, first
    for i in range(curve.terms.shape[0]):
        likelihood = curve.column(i, 0)
        if likelihood > LEAST:
            first = curve.column(i, 1) / likelihood
            slopes[0] += first
            slopes[1] += first + curve.column(i, 2) / likelihood - first * first
    return 0

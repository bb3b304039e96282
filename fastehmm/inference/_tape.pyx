"""Runs a tape for many models at once. Weights are logarithms, which no product can underflow."""

from libc.math cimport INFINITY, exp, expm1, log, log1p

from ._tape cimport CHOICE, LEAF, PRODUCT, REPEAT

import numpy as np

from ..ehmm.null_states import DIVERGENT
from ..errors import ModelError


def evaluate(const long long[:, ::1] tape, const double[:, ::1] values, bint best):
    """Entry x model, from value x model. With `best`, a choice keeps its larger part."""
    found = np.empty((tape.shape[0], values.shape[1]))
    cdef double[:, ::1] logs = found
    cdef Py_ssize_t entry, a, b, m, models = values.shape[1]
    cdef double high, low, most = 0 if best else -1e-15
    cdef bint diverges = False
    with nogil:
        for entry in range(tape.shape[0]):
            a, b = tape[entry, 1], tape[entry, 2]
            if tape[entry, 0] == LEAF:
                for m in range(models):
                    logs[entry, m] = values[b, m]
            elif tape[entry, 0] == PRODUCT:
                for m in range(models):
                    logs[entry, m] = logs[a, m] + logs[b, m]
            elif tape[entry, 0] == CHOICE:
                for m in range(models):
                    high, low = max(logs[a, m], logs[b, m]), min(logs[a, m], logs[b, m])
                    if not best and low > -INFINITY:
                        high += log1p(exp(low - high))
                    logs[entry, m] = high
            else:
                for m in range(models):
                    diverges |= logs[a, m] > most
                    logs[entry, m] = 0 if best else -log(-expm1(logs[a, m]))
    if diverges:
        raise ModelError(DIVERGENT)
    return found


def spread_uses(const long long[:, ::1] tape, const double[:, ::1] logs, double[:, ::1] uses):
    """Pass each entry's expected number of uses down to the entries that it is made of."""
    cdef Py_ssize_t entry, a, b, m
    cdef double whole
    with nogil:
        # Parts come before their wholes. For each use of a whole, a product uses a and b once, a
        # choice uses each w(part) / w(whole) times, and a repeat uses a w(a) / (1 - w(a)) times.
        for entry in range(tape.shape[0] - 1, -1, -1):
            a, b = tape[entry, 1], tape[entry, 2]
            for m in range(logs.shape[1]):
                whole = uses[entry, m]
                if whole == 0:
                    continue
                if tape[entry, 0] == PRODUCT:
                    uses[a, m] += whole
                    uses[b, m] += whole
                elif tape[entry, 0] == CHOICE:
                    uses[a, m] += whole * exp(logs[a, m] - logs[entry, m])
                    uses[b, m] += whole * exp(logs[b, m] - logs[entry, m])
                elif tape[entry, 0] == REPEAT:
                    uses[a, m] += whole * exp(logs[a, m] + logs[entry, m])

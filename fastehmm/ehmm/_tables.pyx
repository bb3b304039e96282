"""Builds the look-up tables that the rule reads: types, τ, υ and their logarithms."""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, exp, fabs, log, log1p
from libc.stdint cimport uint8_t

from ._memory cimport allocate
from ._rule cimport DELETE, END, INSERT, MATCH, START, WAIT, Branch, fits_under

import numpy as np

from .tree import Tree

cdef dict BIT = {"S": START, "E": END, "W": WAIT, "M": MATCH, "D": DELETE, "I": INSERT}


cdef struct Table:
    uint8_t* chi
    uint8_t* fits_under
    double* term
    double* log_term
    double log_least
    double log_greatest


@cython.final
cdef class Storage:
    """Owns the memory behind `tables`. Branches that share a transducer share its table."""

    def __cinit__(self, tree: Tree, tuple transducers not None):
        cdef Py_ssize_t n, size, parent, branches = len(transducers)
        cdef tuple parents = tree.parents, ends = tree.subtree_ends
        cdef dict places = {}
        cdef list distinct = [transducers[0]]  # the root's table is τ, so it is never shared
        self._arrays = []
        cdef Py_ssize_t* place = <Py_ssize_t*>allocate(self._arrays, branches * sizeof(Py_ssize_t))
        place[0] = 0
        for n in range(1, branches):
            place[n] = places.setdefault(id(transducers[n]), len(distinct))
            if place[n] == len(distinct):
                distinct.append(transducers[n])
        sizes = [len(transducer.types) for transducer in distinct]
        self.largest = max(sizes)

        cdef Table* table = <Table*>allocate(self._arrays, len(distinct) * sizeof(Table))
        cdef uint8_t* types = <uint8_t*>allocate(self._arrays, 2 * sum(sizes))
        cdef double* terms = <double*>allocate(self._arrays, 16 * sum([k * k for k in sizes]))
        for n, size in enumerate(sizes):
            table[n] = Table(types, types + size, terms, terms + size * size, 0, 0)
            fill(&table[n], distinct[n].types, distinct[n].weights, through_waits=n > 0)
            types += 2 * size
            terms += 2 * size * size

        cdef Branch* branch = <Branch*>allocate(self._arrays, branches * sizeof(Branch))
        cdef Table* own
        cdef double fall = 0, rise = 0
        cdef bint subnormal = False
        for n in range(branches):
            own, parent = &table[place[n]], parents[n]
            branch[n] = Branch(
                own.chi, table[place[max(parent, 0)]].fits_under, own.term, own.log_term,
                sizes[place[n]], parent, ends[n],
            )
            fall += own.log_least
            rise += own.log_greatest
            subnormal |= own.log_least < log(DBL_MIN)
        self.tables.branch = branch
        self.tables.branches = branches
        # The plain product serves if it cannot leave the range, or cannot come back far.
        if rise < 20 or (rise < 700 and fall > -700):
            self.tables.floor = 0
        else:
            self.tables.floor = INFINITY if subnormal else DBL_MIN


def log_upsilon(str types, const double[:, :, ::1] weights):
    """log υ of many transducers that have these states. `weights` is transducer x from x to."""
    cdef Py_ssize_t i, n, size = len(types)
    if not size or weights.shape[1] != size or weights.shape[2] != size:
        raise ValueError("the weights do not fit the states")
    cdef uint8_t[::1] chi = np.array([BIT[letter] for letter in types], np.uint8)
    cdef double[:, :, ::1] terms = np.array(weights), logs = np.empty_like(terms)
    cdef Table table
    for n in range(weights.shape[0]):
        table = Table(&chi[0], NULL, &terms[n, 0, 0], &logs[n, 0, 0], 0, 0)
        for i in range(size * size):
            table.log_term[i] = log_or_none(table.term[i])
        add_waits(&table, size)
    return logs.base


cdef inline double log_or_none(double weight) noexcept:
    return log(weight) if weight > 0 else -INFINITY


cdef int fill(Table* table, str types, tuple weights, bint through_waits) except -1:
    cdef Py_ssize_t i, j, size = len(types)
    cdef double value
    cdef double* tau = table.term
    cdef double* log_tau = table.log_term
    for i in range(size):
        table.chi[i] = BIT[types[i]]
        table.fits_under[i] = fits_under(table.chi[i])
        for j, value in enumerate(<tuple>weights[i]):
            tau[i * size + j] = value
            log_tau[i * size + j] = log_or_none(value)
    if through_waits:
        add_waits(table, size)
    for i in range(size * size):
        if log_tau[i] != -INFINITY:
            table.log_least = min(table.log_least, log_tau[i])
            table.log_greatest = max(table.log_greatest, log_tau[i])
    return 0


cdef void add_waits(Table* table, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i, j, k
    cdef double* tau = table.term
    cdef double* log_tau = table.log_term
    # υ(i, j) = τ(i, j) + Σ τ(i, k) τ(k, j), over the wait states k.
    # It is built in place: it reads only entries into and out of wait states, and changes none.
    for k in range(size):
        if table.chi[k] != WAIT:
            continue
        for i in range(size):
            if tau[i * size + k] == 0:
                continue
            for j in range(size):
                if tau[k * size + j] > 0:
                    tau[i * size + j] += tau[i * size + k] * tau[k * size + j]
                    log_tau[i * size + j] = log_add(
                        log_tau[i * size + j], log_tau[i * size + k] + log_tau[k * size + j]
                    )
        tau[k * size + k], log_tau[k * size + k] = 1, 0  # δ


cdef inline double log_add(double a, double b) noexcept:
    if a == -INFINITY:
        return b
    return max(a, b) + log1p(exp(-fabs(a - b)))

"""The steps of `_recurrence.pxd` on many cells at once, for any number of symbols.

Vectors are cell x class x symbol, and a table is class x the parent's symbol x the child's.
"""

from libc.string cimport memcpy

from ..ehmm._hints cimport cloned
from . cimport _recurrence as step

import numpy as np

cdef double LEAST = 1e-300  # what a possible symbol keeps, however far behind it is


cdef struct Batch:
    Py_ssize_t cells, classes, size


cdef Batch batch_of(const double[:, :, ::1] vectors, tuple shape, tuple expected) except *:
    """`shape` is that of another argument, and `expected` lists its axes among the vectors'."""
    if shape != tuple([vectors.shape[axis] for axis in expected]) or not (
        vectors.shape[1] and vectors.shape[2]
    ):
        raise ValueError("the arrays do not fit together")
    return Batch(vectors.shape[0], vectors.shape[1], vectors.shape[2])


cdef inline const double[:, :, ::1] packed(array):
    return np.ascontiguousarray(array, float)


cdef inline double* start(const double[:, :, ::1] array) noexcept nogil:
    return <double*>&array[0, 0, 0] if array.shape[0] else NULL


def messages(table, inside):
    cdef const double[:, :, ::1] below = packed(inside), transposed = packed(table.mT)
    cdef Batch batch = batch_of(below, table.shape, (1, 2, 2))
    found = np.empty(inside.shape)
    cdef double[:, :, ::1] out = found
    with nogil:
        send_each(batch, start(below), start(transposed), start(out))
    return found


cdef cloned send_each(
    Batch batch, const double* inside, const double* transposed, double* out
) noexcept nogil:
    cdef Py_ssize_t i, k, at, size = batch.size
    cdef const double* message
    for k in range(batch.classes):
        for i in range(batch.cells):
            at = (i * batch.classes + k) * size
            message = step.send(
                size, inside + at, step.only_symbol(size, inside + at),
                transposed + k * size * size, out + at,
            )
            if message != out + at:
                memcpy(out + at, message, size * sizeof(double))
    return 0


def normalised_messages(table, inside, priors, double least):
    """Each cell's has a total of 1 under `priors`, and is then raised by `least`."""
    cdef const double[:, :, ::1] below = packed(inside), transposed = packed(table.mT)
    cdef const double[:, :, ::1] at_top = packed(priors[None])
    cdef Batch batch = batch_of(below, table.shape + priors.shape, (1, 2, 2, 1, 2))
    found = np.empty(inside.shape)
    cdef double[:, :, ::1] out = found
    with nogil:
        normalise_each(batch, start(below), start(transposed), start(at_top), least, start(out))
    return found


cdef cloned normalise_each(
    Batch batch, const double* inside, const double* transposed, const double* priors,
    double least, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, at
    for i in range(batch.cells):
        at = i * batch.classes * batch.size
        step.send_normalised(
            batch.classes, batch.size, inside + at, transposed, priors, least, out + at
        )
    return 0


def log_messages(table, log_inside):
    cdef const double[:, :, ::1] logs = packed(log_inside), transposed = packed(table.mT)
    cdef Batch batch = batch_of(logs, table.shape, (1, 2, 2))
    found = np.zeros(log_inside.shape)
    cdef double[:, :, ::1] out = found
    cdef double[::1] room = np.empty(2 * batch.size)
    with nogil:
        send_each_in_logs(batch, start(logs), start(transposed), start(out), &room[0])
    return found


cdef cloned send_each_in_logs(
    Batch batch, const double* logs, const double* transposed, double* out, double* room
) noexcept nogil:
    cdef Py_ssize_t i, k, at, size = batch.size
    for k in range(batch.classes):
        for i in range(batch.cells):
            at = (i * batch.classes + k) * size
            step.send_logs(size, logs + at, transposed + k * size * size, out + at, room)
    return 0


def combine(double[:, :, ::1] inside, cells, message):
    """Multiplies the `cells` of `inside` by a message each."""
    cdef const double[:, :, ::1] factors = packed(message)
    cdef const Py_ssize_t[::1] targets = np.ascontiguousarray(cells, np.intp)
    cdef Batch batch = batch_of(
        factors, (len(targets), inside.shape[1], inside.shape[2]), (0, 1, 2)
    )
    cdef Py_ssize_t i
    for i in range(batch.cells):
        if not 0 <= targets[i] < inside.shape[0]:
            raise IndexError(f"there is no cell {targets[i]} among {inside.shape[0]}")
        step.combine(batch.classes * batch.size, &inside[targets[i], 0, 0], &factors[i, 0, 0])


def every_product(first, second):
    """Of each message in `first` with each in `second`, whose index runs fastest."""
    cdef const double[:, :, ::1] left = packed(first), right = packed(second)
    cdef Batch batch = batch_of(right, first.shape[1:], (1, 2))
    found = np.empty((len(first) * batch.cells, batch.classes, batch.size))
    cdef double[:, :, ::1] out = found
    cdef Py_ssize_t i, j, size = batch.classes * batch.size
    cdef double* product = start(out)
    with nogil:
        for i in range(left.shape[0]):
            for j in range(batch.cells):
                memcpy(product, &left[i, 0, 0], size * sizeof(double))
                step.combine(size, product, &right[j, 0, 0])
                product += size
    return found


def totals(inside, priors):
    """The likelihood of each column, from its top. `priors` is class x symbol."""
    cdef const double[:, :, ::1] below = packed(inside), at_top = packed(priors[None])
    cdef Batch batch = batch_of(below, priors.shape, (1, 2))
    found = np.empty(batch.cells)
    cdef double[::1] out = found
    cdef Py_ssize_t i
    with nogil:
        for i in range(batch.cells):
            out[i] = step.total_at_top(
                batch.classes * batch.size, &below[i, 0, 0], &at_top[0, 0, 0]
            )
    return found


def posteriors_at_tops(inside, priors, uses):
    """Each column's, times its `uses`."""
    found = np.array(inside, float, order="C")
    cdef double[:, :, ::1] out = found
    cdef const double[:, :, ::1] at_top = packed(priors[None])
    cdef const double[::1] shares = np.ascontiguousarray(uses, float)
    cdef Batch batch = batch_of(out, uses.shape + priors.shape, (0, 1, 2))
    cdef Py_ssize_t i
    with nogil:
        for i in range(batch.cells):
            step.posterior_at_top(
                batch.classes * batch.size, &out[i, 0, 0], &at_top[0, 0, 0], shares[i],
                &out[i, 0, 0],
            )
    return found


def tops_from_logs(log_inside, log_priors):
    """Each column's posterior at its top, and its log likelihood."""
    found = np.add(log_inside, log_priors, order="C", dtype=float)
    log_totals = np.empty(len(found))
    cdef double[:, :, ::1] terms = found
    cdef double[::1] out = log_totals
    cdef Batch batch = batch_of(terms, log_inside.shape, (0, 1, 2))
    cdef Py_ssize_t i
    with nogil:
        for i in range(batch.cells):
            out[i] = step.shares_from_logs(batch.classes * batch.size, &terms[i, 0, 0], LEAST)
    return found, log_totals


def from_logs(logs):
    """Numbers up to 1 along the last axis, and the logs of the factors taken out.

    No possible value becomes zero.
    """
    found = np.array(logs, float, order="C")
    log_factors = np.empty(found.shape[:found.ndim - 1])
    cdef double[:, ::1] values = found.reshape(-1, found.shape[found.ndim - 1])
    cdef double[::1] out = log_factors.reshape(-1)
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            out[i] = step.from_logs(values.shape[1], &values[i, 0], LEAST, &values[i, 0])
    return found, log_factors


def descend(table, above, inside):
    """The cells' posteriors, from their parents', and the table's expected uses."""
    found = np.array(inside, float, order="C")
    cdef double[:, :, ::1] own = found
    cdef const double[:, :, ::1] parents = packed(above)
    cdef const double[:, :, ::1] plain = packed(table), transposed = packed(table.mT)
    cdef Batch batch = batch_of(own, above.shape + table.shape, (0, 1, 2, 1, 2, 2))
    slopes = np.zeros(table.shape)
    cdef double[:, :, ::1] sums = slopes
    cdef double[::1] room = np.empty(2 * batch.size)
    with nogil:
        descend_each(
            batch, start(parents), start(plain), start(transposed), start(own), start(sums),
            &room[0],
        )
    return found, table * slopes.mT


cdef cloned descend_each(
    Batch batch, const double* above, const double* table, const double* transposed,
    double* inside, double* slopes, double* room,
) noexcept nogil:
    cdef Py_ssize_t i, k, at, only, size = batch.size
    cdef const double* message
    cdef double* ratios = room + size
    for k in range(batch.classes):
        for i in range(batch.cells):
            at = (i * batch.classes + k) * size
            only = step.only_symbol(size, inside + at)
            message = step.send(
                size, <const double*>inside + at, only, transposed + k * size * size, room
            )
            step.ratios_of(size, above + at, message, ratios)
            step.count(size, ratios, inside + at, only, slopes + k * size * size)
            step.step_down(size, ratios, table + k * size * size, inside + at, room)
    return 0

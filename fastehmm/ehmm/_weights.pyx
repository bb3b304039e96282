"""Checks a transducer's weights, quickly, as an optimiser makes new ones at every step."""

from cpython.float cimport PyFloat_AsDouble
from libc.math cimport INFINITY, NAN

from numpy import ndarray

from ..errors import TransducerError, brief


def checked_weights(str types not None, object weights, dict may_go_to not None):
    """The weights as tuples of floats. The types are checked already."""
    cdef Py_ssize_t i, j, size = len(types)
    cdef list row, rows
    cdef str targets
    cdef double value
    try:
        rows = [list(r) for r in (weights.tolist() if isinstance(weights, ndarray) else weights)]
    except TypeError:
        rows = []
    if [len(row) for row in rows] != [size] * size:
        raise TransducerError(f"weights must be a {size} x {size} matrix")
    for i in range(size):
        row, targets = rows[i], may_go_to[<str>types[i]]
        for j in range(size):
            weight = row[j]
            value = weight if type(weight) is float else as_double(weight)
            if not 0 <= value < INFINITY:
                raise refusal(types, i, j, weight, "it must be a finite, non-negative number")
            if value and types[j] not in targets:
                raise refusal(types, i, j, weight, "the types forbid this transition")
            if type(weight) is not float:
                row[j] = value
        rows[i] = tuple(row)
    return tuple(rows)


cdef double as_double(object weight) except? -1:
    try:
        return PyFloat_AsDouble(weight)
    except (TypeError, OverflowError):
        return NAN


cdef object refusal(str types, Py_ssize_t i, Py_ssize_t j, object weight, str cause):
    shown = brief(float(weight) if isinstance(weight, float) else weight)
    return TransducerError(f"weight {i} -> {j} ({types[i]} -> {types[j]}) is {shown}: {cause}")

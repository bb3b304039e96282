"""Splits the tensors of columns into tops and emissions, for many models at once."""

from libc.math cimport fabs

import numpy as np

cdef double ROUNDING = 4e-15  # what differs by no more is made equal, and so can be shared


def split(list moves, list tensors, Py_ssize_t models):
    """Each tensor is model x entry. Gives:

    - the emission of each, or -1 where it has no move or no weight;
    - their tops, tensor x model;
    - for each model, a zero and then every emission, whose top is 1;
    - each emission's least entry above zero, and whether no entry is zero.
    """
    cdef Py_ssize_t t, e, m, size, end = 1, count = 0
    cdef const double[:, :] tensor
    packed_array = np.zeros((models, 1 + sum([each.shape[1] for each in tensors])))
    top_array, least_array = np.ones((len(tensors) + 1, models)), np.ones(len(tensors))
    cdef double[:, ::1] packed = packed_array, tops = top_array
    cdef double[::1] least = least_array
    cdef Py_ssize_t[:, ::1] known = np.empty((len(tensors), 3), np.intp)  # move, start and tensor
    cdef bint is_positive = True, has_weight
    cdef Py_ssize_t move, like
    emission_of = []
    for t in range(len(tensors)):
        tensor, move, has_weight = tensors[t], moves[t], False
        size = tensor.shape[1]
        for m in range(models):
            tops[t, m] = normalise(tensor[m], &packed[m, end])
            has_weight |= tops[t, m] > 0
        e, like = -1, len(tensors)  # the last row of tops is ones
        if move and has_weight:
            e = 0
            while e < count and not (known[e, 0] == move and agree(packed, known[e, 1], end, size)):
                e += 1
            if e == count:
                known[e, 0], known[e, 1], known[e, 2] = move, end, t
                is_positive &= find_least(packed, end, size, &least[e])
                end, count = end + size, count + 1
            like = known[e, 2]
        if are_close(&tops[t, 0], &tops[like, 0], models):
            for m in range(models):
                tops[t, m] = tops[like, m]
        emission_of.append(e)
    emissions = np.ascontiguousarray(packed_array[:, :end])
    return emission_of, top_array[:len(tensors)], emissions, least_array[:count], is_positive


cdef inline double normalise(const double[:] tensor, double* out) noexcept:
    """Returns the top."""
    cdef Py_ssize_t i
    cdef double top = 0
    for i in range(tensor.shape[0]):
        top = max(top, tensor[i])
    for i in range(tensor.shape[0]):
        out[i] = tensor[i] / top if top else 0
    return top


cdef inline bint are_close(const double* values, const double* others, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i
    for i in range(size):
        if fabs(values[i] - others[i]) > ROUNDING * others[i]:
            return False
    return True


cdef bint agree(double[:, ::1] packed, Py_ssize_t old, Py_ssize_t new, Py_ssize_t size) noexcept:
    cdef Py_ssize_t m
    for m in range(packed.shape[0]):
        if not are_close(&packed[m, new], &packed[m, old], size):
            return False
    return True


cdef bint find_least(
    double[:, ::1] packed, Py_ssize_t start, Py_ssize_t size, double* least
) noexcept:
    """Returns whether no entry is zero."""
    cdef Py_ssize_t m, i
    cdef bint is_positive = True
    for m in range(packed.shape[0]):
        for i in range(start, start + size):
            is_positive &= packed[m, i] > 0
            if 0 < packed[m, i] < least[0]:
                least[0] = packed[m, i]
    return is_positive

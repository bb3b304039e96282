"""How each branch of a history begins and ends, and what lies between."""

from libc.stdint cimport int32_t

from ._cells cimport DELETE, INSERT, MATCH, event
from ._paths cimport Paths, Stretch

import numpy as np

cdef enum:
    STRAY = 10  # An aligner scatters a few residues over an end gap. Each must buy so many gaps.


cdef struct Overhang:  # its columns count from its own end of the alignment
    int32_t size  # in residues
    int32_t deleted  # the columns as far as its last deletion
    int32_t before_inserted, inserted  # the columns before its insertions, and as far as their last


OVERHANG = np.dtype([(name, "i4") for name in ("size", "deleted", "before_inserted", "inserted")])


def overhangs(Paths history not None):
    """Each branch's two overhangs, its matches between them, and the events there by length."""
    cdef Py_ssize_t n, k, size, first, stop, run, width = history.width
    cdef Overhang[:, ::1] found = np.zeros((2, history.nodes), OVERHANG)
    cdef Py_ssize_t[::1] matches = np.zeros(history.nodes, np.intp)
    cdef Py_ssize_t[::1] events = np.zeros(width + 1, np.intp)
    cdef const Stretch* steps = history.stretches
    for n in range(1, history.nodes):
        size = history.follow(n)
        if not size:
            continue
        first = measure(steps, size, 1, 0, &found[0, n])
        stop = size - measure(steps + size - 1, size - first, -1, width - 1, &found[1, n])
        run = 0
        for k in range(first, stop):
            if kind(steps[k]) == MATCH:
                matches[n] += steps[k].size
            elif k + 1 < stop and kind(steps[k + 1]) == kind(steps[k]):
                run += 1
            else:
                events[run + 1] += 1
                run = 0
    return found.base, matches.base, events.base


cdef inline int kind(Stretch step) noexcept:
    return event(step.above, step.own)


cdef Py_ssize_t measure(
    const Stretch* steps, Py_ssize_t size, Py_ssize_t stride, Py_ssize_t origin, Overhang* found
) noexcept:
    """The overhang is the prefix with the most indels, less STRAY a match. Returns its length."""
    cdef Py_ssize_t k, reach, score = 0, best = 0, length = 0
    for k in range(size):
        score += -STRAY * steps[k * stride].size if kind(steps[k * stride]) == MATCH else 1
        if score > best:
            best, length = score, k + 1
        elif score < best - STRAY * STRAY:
            break
    found.size = best
    for k in range(length):
        reach = (steps[k * stride].columns[0] - origin) * stride + 1
        if kind(steps[k * stride]) == DELETE:
            found.deleted = reach
        elif kind(steps[k * stride]) == INSERT:
            if not found.inserted:
                found.before_inserted = reach - 1
            found.inserted = reach
    return length

"""How each branch of a history begins and ends, and what lies between."""

from libc.stdint cimport int32_t, uint8_t

from ._cells cimport DELETE, INSERT, MATCH, PRESENT, event, next_cell

import numpy as np

cdef enum:
    STRAY = 10  # An aligner scatters a few residues over an end gap. Each must buy so many gaps.


cdef struct Overhang:  # its columns count from its own end of the alignment
    int32_t size  # in residues
    int32_t deleted  # the columns as far as its last deletion
    int32_t before_inserted, inserted  # the columns before its insertions, and as far as their last


OVERHANG = np.dtype([(name, "i4") for name in ("size", "deleted", "before_inserted", "inserted")])


def overhangs(const Py_ssize_t[::1] parents, const uint8_t[:, ::1] present):
    """Each branch's two overhangs, its matches between them, and the events there by length."""
    cdef Py_ssize_t n, c, k, size, first, stop, run, width = present.shape[1]
    cdef Overhang[:, ::1] found = np.zeros((2, present.shape[0]), OVERHANG)
    cdef Py_ssize_t[::1] matches = np.zeros(present.shape[0], np.intp)
    cdef Py_ssize_t[::1] events = np.zeros(width + 1, np.intp)
    cdef uint8_t[::1] letters = np.empty(width + 1, np.uint8)
    cdef int32_t[::1] columns = np.empty(width + 1, np.int32)
    cdef const uint8_t* row
    cdef const uint8_t* above
    for n in range(1, present.shape[0] if width else 0):
        row, above, size = &present[n, 0], &present[parents[n], 0], 0
        c = next_cell(row, above, PRESENT, 0, width)
        while c < width:
            letters[size], columns[size], size = event(above[c], row[c]), c, size + 1
            c = next_cell(row, above, PRESENT, c + 1, width)
        first = measure(&letters[0], &columns[0], size, 1, 0, &found[0, n])
        if size:
            stop = size - measure(
                &letters[size - 1], &columns[size - 1], size - first, -1, width - 1, &found[1, n]
            )
            run = 0
            for k in range(first, stop):
                if letters[k] == MATCH:
                    matches[n] += 1
                elif k + 1 < stop and letters[k + 1] == letters[k]:
                    run += 1
                else:
                    events[run + 1] += 1
                    run = 0
    return found.base, matches.base, events.base


cdef Py_ssize_t measure(
    const uint8_t* letters, const int32_t* columns, Py_ssize_t size, Py_ssize_t stride,
    Py_ssize_t origin, Overhang* found,
) noexcept:
    """The overhang is the prefix with the most indels, less STRAY a match. Returns its length."""
    cdef Py_ssize_t k, reach, score = 0, best = 0, length = 0
    for k in range(size):
        score += -STRAY if letters[k * stride] == MATCH else 1
        if score > best:
            best, length = score, k + 1
        elif score < best - STRAY * STRAY:
            break
    found.size = best
    for k in range(length):
        reach = (columns[k * stride] - origin) * stride + 1
        if letters[k * stride] == DELETE:
            found.deleted = reach
        elif letters[k * stride] == INSERT:
            if not found.inserted:
                found.before_inserted = reach - 1
            found.inserted = reach
    return length

"""Where a record's frame shifts: by its best alignment to the codons of a sound relative."""

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from ..ehmm._buffer cimport Buffer, heed_interrupt, reserved

import numpy as np

cdef int32_t NEVER = -(1 << 30)


cdef struct Path:
    int32_t score
    int32_t shift  # its last, in the list of shifts, or -1


cdef struct Shift:
    int32_t start, size
    int32_t before  # the path's previous one


cdef inline Path better(Path best, Path other, int32_t gain) noexcept nogil:
    return Path(other.score + gain, other.shift) if other.score + gain > best.score else best


def best_reading(
    const Py_ssize_t[::1] guide, const Py_ssize_t[::1] codons, const int32_t[:, ::1] odds,
    const int32_t[::1] before, const int32_t[::1] after, int32_t opening, int32_t extension,
    int32_t shifting,
):
    """The score, the end of the aligned bases, and each partial codon's start and size.

    `codons[j]` is the column of `odds` for the three bases from j, and `guide` has its rows. The
    last row is for an inserted codon. `before[j]` and `after[j]` score the bases left unaligned.
    """
    cdef Py_ssize_t i, j, size, bases = before.shape[0] - 1, count = 0, end = 0
    if after.shape[0] != bases + 1 or codons.shape[0] != max(bases - 2, 0) or not (
        _are_below(guide, odds.shape[0]) and _are_below(codons, odds.shape[1]) and odds.shape[0]
    ):
        raise ValueError("the arrays do not fit together")
    cdef Path none = Path(NEVER, -1), top = none, here, shifted
    cdef Path[:, ::1] room = np.full((4, bases + 1), np.array((NEVER, -1), "i4,i4"))
    cdef Path* above = &room[0, 0]
    cdef Path* row = &room[1, 0]
    cdef Path* deleted = &room[2, 0]
    cdef Path* inserted = &room[3, 0]
    cdef Buffer shifts = Buffer(NULL, 0)
    cdef Shift shift
    try:
        # After i codons of the guide and j bases, with s = 1 or 2:
        # deleted[j] = max(above[j] - opening, deleted[j] - extension)
        # inserted[j] = max(row[j - 3] - opening, inserted[j - 3] - extension) + odds[last, codon]
        # row[j] = max(before[j], deleted[j], inserted[j], above[j - 3] + odds[guide, codon],
        #              above[j - s] - shifting, row[j - s] - shifting)
        for i in range(guide.shape[0] + 1):
            with nogil:
                for j in range(bases + 1):
                    deleted[j] = better(better(none, deleted[j], -extension), above[j], -opening)
                    here = better(Path(before[j], -1), deleted[j], 0)
                    if j >= 3:
                        inserted[j] = better(none, inserted[j - 3], -extension)
                        inserted[j] = better(inserted[j], row[j - 3], -opening)
                        inserted[j].score += odds[odds.shape[0] - 1, codons[j - 3]]
                        here = better(here, inserted[j], 0)
                        if i:
                            here = better(here, above[j - 3], odds[guide[i - 1], codons[j - 3]])
                    shift.size = 0
                    for size in range(1, min(j, 2) + 1):
                        shifted = better(above[j - size], row[j - size], 0)
                        if shifted.score - shifting > here.score:
                            here = Path(shifted.score - shifting, count)
                            shift = Shift(j - size, size, shifted.shift)
                    if shift.size:
                        (<Shift*>reserved(&shifts, (count + 1) * sizeof(Shift)))[count] = shift
                        count += 1
                    row[j] = here
                    if here.score + after[j] > top.score:
                        top, end = Path(here.score + after[j], here.shift), j
            above, row = row, above
            heed_interrupt()
        found = []
        while top.shift >= 0:
            shift = (<Shift*>shifts.data)[top.shift]
            found.append((shift.start, shift.size))
            top.shift = shift.before
        found.reverse()
        return top.score, end, found
    finally:
        free(shifts.data)


cdef bint _are_below(const Py_ssize_t[::1] indices, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        if not 0 <= indices[i] < size:
            return False
    return True

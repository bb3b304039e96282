"""The stretches in which a sequence matches a profile well, without a gap."""

from libc.stdint cimport int16_t

from ...ehmm._hints cimport cloned

import numpy as np


def segments(const float[:, ::1] scores, const int16_t[::1] codes, float least, float dip):
    """The pairs (column, residue, its segment's score) in each diagonal's best segment, if that
    scores at least `least`. `scores` is code x column. The way down a `dip` in its score is left
    out, as two gaps that cancel may lie there.

        run[diagonal] = max(run[diagonal] + the cell's score, 0)
    """
    cdef Py_ssize_t width = scores.shape[1], size = codes.shape[0], d, i = 0, start, shift, at_peak
    cdef Py_ssize_t count = 0
    if not width or not size:
        return np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)
    if not 0 <= np.min(codes) <= np.max(codes) < scores.shape[0]:
        raise ValueError("the codes do not fit the scores")
    cdef float[:, ::1] room = np.zeros((2, width + size), np.float32)
    cdef float[::1] best = room[1]
    with nogil:
        sweep(&scores[0, 0], &codes[0], width, size, &room[0, 0], &best[0])
    cdef Py_ssize_t[::1] strong = np.flatnonzero(np.asarray(best) >= max(least, 1e-6))
    cdef Py_ssize_t[:, ::1] places = np.empty((2, len(strong) * min(width, size)), np.intp)
    cdef double[::1] gains = np.empty(places.shape[1])
    cdef float run, peak
    with nogil:
        for d in range(strong.shape[0]):
            # Residue i meets the column i + shift.
            shift, run = strong[d] - size + 1, 0
            start = max(-shift, 0)
            for i in range(max(-shift, 0), min(size, width - shift)):
                run += scores[codes[i], i + shift]
                if run <= 0:
                    run, start = 0, i + 1
                elif run >= best[strong[d]]:
                    break
            run, peak, at_peak = 0, 0, count
            for i in range(start, i + 1):
                run += scores[codes[i], i + shift]
                places[0, count], places[1, count], gains[count] = i + shift, i, best[strong[d]]
                count += 1
                if run >= peak:
                    peak, at_peak = run, count
                elif run < peak - dip:
                    peak, count = run + dip, at_peak
    return places.base[0, :count], places.base[1, :count], gains.base[:count]


cdef cloned sweep(
    const float* scores, const int16_t* codes, Py_ssize_t width, Py_ssize_t size, float* runs,
    float* best,
) noexcept nogil:
    cdef Py_ssize_t i, column, first
    cdef const float* row
    cdef float run
    for i in range(size):
        row, first = scores + codes[i] * width, size - 1 - i
        for column in range(width):
            run = max(runs[first + column] + row[column], <float>0)
            runs[first + column], best[first + column] = run, max(best[first + column], run)
    return 0

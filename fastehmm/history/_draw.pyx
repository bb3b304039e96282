"""Random paths through a transducer, and random residues."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, log
from libc.stdint cimport uint8_t, uint64_t

from ..ehmm._random cimport drawn

import numpy as np

from ..ehmm import Transducer
from ..errors import ModelError

cdef enum:
    SIGNAL_MASK = 0xFFFF


def draw_from_rows(const double[:, ::1] table, const Py_ssize_t[::1] rows, uint64_t stream):
    """For each of `rows`, a place in that row of `table`, in proportion to the entries."""
    result = np.empty(rows.shape[0], np.intp)
    cdef Py_ssize_t[::1] places = result
    cdef Py_ssize_t i
    for i in range(rows.shape[0]):
        if not 0 <= rows[i] < table.shape[0] or not table.shape[1]:
            raise IndexError(f"the table has no row {rows[i]}")
        places[i] = drawn(&table[rows[i], 0], table.shape[1], &stream)
        if not i & SIGNAL_MASK:
            PyErr_CheckSignals()
    return result


cdef class PathSampler:
    """Draws a transducer's paths in proportion to their weights, given the residues absorbed."""

    cdef bytes types
    cdef Py_ssize_t size, start, end
    cdef const double[:, ::1] weights
    # From each state to each wait state, through any insertions.
    cdef double[:, ::1] to_wait
    # The transitions of state s are those from `first[s]` to `first[s + 1]`.
    cdef Py_ssize_t[::1] first, targets

    def __init__(self, transducer: Transducer):
        self.types = transducer.types.encode()
        self.weights, self.size = transducer.matrix, len(self.types)
        if self.weights.shape[0] != self.size or self.weights.shape[1] != self.size:
            raise ValueError("a transducer has a row and a column for each state")
        self.start, self.end = self.types.index(b"S"), self.types.index(b"E")
        self.first = np.zeros(self.size + 1, np.intp)
        self.targets = np.empty(self.size * self.size, np.intp)
        cdef Py_ssize_t i, j, count = 0
        for i in range(self.size):
            for j in range(self.size):
                if self.weights[i, j]:
                    self.targets[count] = j
                    count += 1
            self.first[i + 1] = count
        self.eliminate_insertions()

    cdef int eliminate_insertions(self) except -1:
        cdef const uint8_t* types = self.types
        cdef double[:, ::1] reach = np.array(self.weights)
        cdef Py_ssize_t i, j, k
        cdef double through
        # Eliminate each insert state k: reach[i, j] += reach[i, k] reach[k, j] / (1 - reach[k, k]).
        for k in range(self.size):
            if types[k] != c"I":
                continue
            if not reach[k, k] < 1:
                raise ModelError("its insertions never end: they loop with a weight of 1 or more")
            through, reach[k, k] = 1 / (1 - reach[k, k]), 0
            for j in range(self.size):
                reach[k, j] *= through
            for i in range(self.size):
                through, reach[i, k] = reach[i, k], 0
                for j in range(self.size):
                    reach[i, j] += through * reach[k, j]
        self.to_wait = reach
        return 0

    cdef double fill(self, double[:, ::1] ahead) except? 1:
        """`ahead[k, s]`: the weight from s to End with k residues left, up to a factor a row.

        Returns the log weight of all the paths.
        """
        cdef const uint8_t* types = self.types
        cdef Py_ssize_t k, s, w, t
        cdef double value, largest, log_scale = 0
        ahead[0, self.end] = 1
        # For a wait state w, ahead[0, w] = τ(w, End), and ahead[k, w] = Σ τ(w, s) ahead[k - 1, s]
        # over the M and D states. For any other, ahead[k, s] = Σ to_wait[s, w] ahead[k, w].
        for k in range(ahead.shape[0]):
            for w in range(self.size):
                if types[w] != c"W":
                    continue
                if k == 0:
                    value = self.weights[w, self.end]
                else:
                    value = 0
                    for t in range(self.first[w], self.first[w + 1]):
                        s = self.targets[t]
                        if s != self.end:
                            value += self.weights[w, s] * ahead[k - 1, s]
                ahead[k, w] = value
                for s in range(self.size):
                    ahead[k, s] += self.to_wait[s, w] * value
            largest = 0
            for s in range(self.size):
                if s != self.end:
                    largest = max(largest, ahead[k, s])
            if not 0 < largest < INFINITY:
                return -INFINITY
            if not 0.01 < largest < 100:
                log_scale += log(largest)
                for s in range(self.size):
                    if s != self.end:
                        ahead[k, s] /= largest
            if not k & SIGNAL_MASK:
                PyErr_CheckSignals()
        return log(ahead[ahead.shape[0] - 1, self.start]) + log_scale

    def draw(self, Py_ssize_t residues, Py_ssize_t most_insertions, uint64_t stream):
        """A path's letters, and the log weight of all the paths that absorb as many residues.

        The path is cut short once it has more than `most_insertions`.
        """
        if residues < 0:
            raise ValueError("residues must be 0 or more")
        cdef const uint8_t* types = self.types
        cdef double[:, ::1] ahead = np.zeros((residues + 1, self.size))
        cdef double[::1] options = np.empty(self.size)
        cdef double log_total = self.fill(ahead)
        cdef Py_ssize_t t, to, row, count, state = self.start, left = residues, moves = 0
        cdef bytearray path = bytearray()
        # P(state → to) is in proportion to τ(state, to) · ahead[residues left after `to`, to].
        while state != self.end and most_insertions >= 0:
            count = self.first[state + 1] - self.first[state]
            for t in range(count):
                to = self.targets[self.first[state] + t]
                row = left - (types[to] == c"M" or types[to] == c"D")
                options[t] = self.weights[state, to] * ahead[row, to] if row >= 0 else 0
            t = drawn(&options[0], count, &stream)
            if t < 0:
                raise ModelError(f"its transducer has no path that absorbs {residues:,} residues")
            state = self.targets[self.first[state] + t]
            if types[state] == c"I":
                most_insertions -= 1
                path.append(types[state])
            elif types[state] == c"M" or types[state] == c"D":
                left -= 1
                path.append(types[state])
            moves += 1
            if not moves & SIGNAL_MASK:
                PyErr_CheckSignals()
        return path, log_total

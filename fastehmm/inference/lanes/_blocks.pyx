"""Deals pairs into the lanes of one block after another, and checks and collects the results."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, ldexp
from libc.stdint cimport int32_t
from libc.string cimport memset

from ._block cimport PAIRS, Found
from ._sweep cimport PairSweep

import numpy as np

cdef extern from "<fenv.h>" nogil:
    int FE_UNDERFLOW
    int feclearexcept(int)
    int fetestexcept(int)

cdef extern from * nogil:
    """
    #if defined(__x86_64__) || defined(_M_X64)
    #include <xmmintrin.h>
    #define SWAP_FLUSHING(mode) do { unsigned old = _MM_GET_FLUSH_ZERO_MODE(); \
        _MM_SET_FLUSH_ZERO_MODE(*(mode)); *(mode) = old; } while (0)
    #else
    #define SWAP_FLUSHING(mode)
    #define _MM_FLUSH_ZERO_ON 0
    #endif
    """
    # Some processors take a hundred times as long over a denormal result.
    void SWAP_FLUSHING(unsigned* mode)
    unsigned _MM_FLUSH_ZERO_ON

PAIRS_A_BLOCK = PAIRS

cdef double FLOOR = ldexp(1, -960)  # more than any one sum can lose by underflow
cdef double AGREEMENT = 1e-13  # in bits


@cython.final
cdef class Blocks:
    """Pair k reads the `rows` that `codes` name over `spans[k]`: (start, length) twice.

    Its weights are column `models[k]` of `weights`, and its tensors that row of `tensors`.
    A total that cannot be vouched for is NaN.
    """

    cdef PairSweep sweep
    cdef const double[:, ::1] rows, weights, tensors
    cdef const int32_t[::1] codes
    cdef const Py_ssize_t[:, ::1] spans
    cdef const Py_ssize_t[::1] models
    cdef Py_ssize_t pair[PAIRS]
    cdef Py_ssize_t blocks
    cdef Py_ssize_t count  # of the lanes in use
    cdef double[::1] totals
    cdef readonly object log2_totals

    def __cinit__(
        self, PairSweep sweep not None, *, const double[:, ::1] rows, const int32_t[::1] codes,
        const Py_ssize_t[:, ::1] spans, const double[:, ::1] weights, const double[:, ::1] tensors,
        const Py_ssize_t[::1] models,
    ):
        self.sweep, self.rows, self.codes, self.spans = sweep, rows, codes, spans
        self.weights, self.tensors, self.models = weights, tensors, models
        self.totals = self.log2_totals = np.empty(len(spans))
        self.blocks = (len(spans) + PAIRS - 1) // PAIRS

    def forward(self):
        cdef Py_ssize_t block
        with nogil:
            for block in range(self.blocks):
                self.fill(block * PAIRS, NULL)

    def posteriors(self, double threshold):
        """For each pair: the positions i and j of each likely match, in order, and its weight."""
        cdef Py_ssize_t block
        cdef double arrived[PAIRS]
        found = []
        self.sweep.block.threshold = threshold
        for block in range(self.blocks):
            with nogil:
                self.fill(block * PAIRS, arrived)
            found += self.sorted_matches()
        return found

    def counts(self, Py_ssize_t emitted_size):
        """Weight x pair, and pair x the entries of each label's tensor."""
        cdef Py_ssize_t block, start, lane, k, pairs = self.spans.shape[0]
        cdef double arrived[PAIRS]
        found = np.empty((self.weights.shape[0], pairs)), np.empty((pairs, emitted_size))
        cdef double[:, ::1] uses = found[0], emitted = found[1]
        with nogil:
            for block in range(self.blocks):
                start = block * PAIRS
                self.fill(start, arrived)
                for lane in range(self.count):
                    for k in range(uses.shape[0]):
                        uses[k, start + lane] = (
                            self.sweep.block.uses[k * PAIRS + lane]
                            * self.sweep.weights[k * PAIRS + lane]
                        )
                    for k in range(emitted_size):
                        emitted[start + lane, k] = self.sweep.emitted[k * PAIRS + lane]
        return found

    cdef int fill(self, Py_ssize_t start, double* arrived) except -1 nogil:
        """One block: forwards, and back if there is room for `arrived`."""
        cdef unsigned mode = _MM_FLUSH_ZERO_ON
        cdef double* totals = &self.totals[start]
        cdef Py_ssize_t lane
        cdef bint underflowed
        self.load(start)
        SWAP_FLUSHING(&mode)
        try:
            self.sweep.fill_tables()
            feclearexcept(FE_UNDERFLOW)
            self.sweep.forward(arrived != NULL, 0)
            underflowed = fetestexcept(FE_UNDERFLOW) != 0
            for lane in range(self.count):
                totals[lane] = self.sweep.log2_total[lane]
            if arrived != NULL:
                self.sweep.backward(arrived)
            # What underflowed was lost, so those totals are lower bounds. A floor gives upper ones.
            if underflowed:
                self.sweep.forward(False, FLOOR)
        finally:
            SWAP_FLUSHING(&mode)
        for lane in range(self.count):
            if not totals[lane] < INFINITY:
                totals[lane] = NAN
            elif underflowed and not self.sweep.log2_total[lane] - totals[lane] < AGREEMENT:
                totals[lane] = NAN
            elif arrived != NULL and totals[lane] > -INFINITY:
                if not fabs(arrived[lane] - 1) < 1e-11:
                    totals[lane] = NAN
        return 0

    cdef void load(self, Py_ssize_t start) noexcept nogil:
        """Spare lanes repeat the last pair."""
        cdef Py_ssize_t lengths[2][PAIRS]
        cdef Py_ssize_t lane, pair, k, model
        self.count = min(<Py_ssize_t>PAIRS, self.spans.shape[0] - start)
        for lane in range(PAIRS):
            self.pair[lane] = pair = start + min(lane, self.count - 1)
            lengths[0][lane], lengths[1][lane] = self.spans[pair, 1], self.spans[pair, 3]
        self.sweep.begin(lengths[0], lengths[1])
        self.load_profiles(self.sweep.first, 0)
        self.load_profiles(self.sweep.second, 2)
        for lane in range(PAIRS):
            model = self.models[self.pair[lane]]
            for k in range(self.weights.shape[0]):
                self.sweep.weights[k * PAIRS + lane] = self.weights[k, model]
            for k in range(self.tensors.shape[1]):
                self.sweep.tensors[k * PAIRS + lane] = self.tensors[model, k]

    cdef void load_profiles(self, double* profiles, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t lane, position, first, a, symbols = self.rows.shape[1]
        cdef const double* row
        cdef double* out
        for lane in range(PAIRS):
            first, out = self.spans[self.pair[lane], column], profiles + lane
            for position in range(self.spans[self.pair[lane], column + 1]):
                row, out = &self.rows[self.codes[first + position], 0], out + symbols * PAIRS
                for a in range(symbols):
                    out[a * PAIRS] = row[a]

    cdef list sorted_matches(self):
        cdef const Found* found = self.sweep.found
        cdef Py_ssize_t k, at, size = self.sweep.block.found - found
        cdef Py_ssize_t pitch = self.sweep.first_length + 1
        cdef Py_ssize_t[::1] ends = np.empty(PAIRS * pitch + 1, np.intp)
        arrays = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        cdef int32_t[::1] first = arrays[0], second = arrays[1]
        cdef double[::1] probabilities = arrays[2]
        with nogil:
            # A counting sort by pair and i. Within those, the sweep found the largest j first.
            memset(&ends[0], 0, ends.shape[0] * sizeof(Py_ssize_t))
            for k in range(size):
                ends[found[k].pair * pitch + found[k].i] += 1
            for k in range(1, ends.shape[0]):
                ends[k] += ends[k - 1]
            for k in range(size):
                ends[found[k].pair * pitch + found[k].i] -= 1
                at = ends[found[k].pair * pitch + found[k].i]
                first[at], second[at] = found[k].i - 1, found[k].j - 1
                probabilities[at] = found[k].probability
        parts = [slice(ends[k * pitch], ends[(k + 1) * pitch]) for k in range(self.count)]
        return [(arrays[0][part], arrays[1][part], arrays[2][part]) for part in parts]

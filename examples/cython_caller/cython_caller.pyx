# cython: language_level=3, freethreading_compatible=True
"""Loops that call fastehmm without the GIL. States are arrays (rows, branches)."""

from libc.stdint cimport int64_t

from fastehmm cimport capi

import numpy as np


cdef void* data(array):
    return <void*><size_t>array.ctypes.data


cdef class Pairs:
    """Pairs of tuples, each with the emitter of its destination."""

    cdef object ehmm, arrays  # the owners of the pointers below
    cdef const capi.Handle* model
    cdef const int64_t* src
    cdef const int64_t* dst
    cdef int64_t* emitters
    cdef int64_t count, width

    def __cinit__(self, ehmm, srcs, dsts):
        self.ehmm, self.model = ehmm, capi.handle(ehmm)
        self.count, self.width = len(srcs), capi.branches(self.model)
        srcs, dsts = np.array(srcs, np.int64, order="C"), np.array(dsts, np.int64, order="C")
        if not srcs.shape == dsts.shape == (self.count, self.width):
            raise ValueError("give two arrays with one row a pair and one column a branch")
        self.arrays = srcs, dsts, np.empty(self.count, np.int64)
        self.src, self.dst = <int64_t*>data(srcs), <int64_t*>data(dsts)
        self.emitters = <int64_t*>data(self.arrays[2])
        cdef int64_t i
        for i in range(self.count):
            self.emitters[i] = capi.emitter(self.model, self.dst + i * self.width)
            if self.emitters[i] < 0 or capi.emitter(self.model, self.src + i * self.width) < 0:
                raise ValueError(f"pair {i} holds a tuple that is no collapsed state")

    def count_allowed(self):
        cdef int64_t i, total = 0
        cdef int allowed = 0
        with nogil:
            for i in range(self.count):
                capi.allowed_given(
                    self.model, self.src + i * self.width, self.dst + i * self.width,
                    self.emitters[i], &allowed,
                )
                total += allowed
        return total

    def one_by_one(self, bint check_again=False):
        """Each probability, from one call a pair."""
        result = np.empty(self.count)
        cdef double* out = <double*>data(result)
        cdef const int64_t* src = self.src
        cdef const int64_t* dst = self.dst
        cdef int64_t i, m
        cdef int status = capi.OK
        with nogil:
            for i in range(self.count):
                if check_again:
                    status |= capi.probability(self.model, src, dst, out + i)
                else:
                    m = self.emitters[i]
                    status |= capi.probability_given(self.model, src, dst, m, out + i)
                src += self.width
                dst += self.width
        assert status == capi.OK
        return result

    def all_at_once(self):
        """Each probability, from one call for all."""
        result = np.empty(self.count)
        cdef double* out = <double*>data(result)
        with nogil:
            answered = capi.probabilities(self.model, self.src, self.dst, self.count, out)
        assert answered == self.count
        return result

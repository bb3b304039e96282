"""The ways through a family's doubtful steps that a search kept, to be summed under any weights.

A layer's states are combinations of the states of the branches in doubt. An edge is one branch's
own transition, so a column's edges multiply to its W·X·Y·Z.
"""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memmove, memset

from ..ehmm._buffer cimport reserved
from ..ehmm._random cimport uniform

import numpy as np


@cython.final
cdef class Trellis:
    """Not for several threads at once. `weights` is (node, from, to), as in the search."""

    def __cinit__(self, const Step[::1] steps, Py_ssize_t nodes, Py_ssize_t states):
        self.steps, self.nodes, self.states, self.widest = steps, nodes, states, 1
        self.first_edge = np.zeros(len(steps) + 1, np.intp)
        self.first_state = np.zeros(len(steps) + 2, np.intp)
        self.first_state[1] = 1
        (<double*>reserved(&self.alphas, 8))[0] = 1
        reserved(&self.edges, 0)

    def __dealloc__(self):
        free(self.edges.data)
        free(self.alphas.data)
        free(self.betas.data)
        free(self.numbers.data)

    def __len__(self):
        return self.first_edge[len(self.steps)]

    cdef int _check(self, const double[:, :, ::1] weights) except -1:
        shape = weights.shape[0], weights.shape[1], weights.shape[2]
        if not self.complete or shape != (self.nodes, self.states, self.states):
            raise ValueError("the weights do not fit a finished trellis")
        return 0

    def forward(self, const double[:, :, ::1] weights, bint best=False):
        """The log of the total weight, or of the best way's. The other methods follow on it."""
        self._check(weights)
        cdef Py_ssize_t k, e, i, size
        cdef double* alpha = <double*>self.alphas.data
        cdef double* source
        cdef double* target
        cdef const double* table
        cdef const Edge* edge
        cdef double value, top, scale = 1, log_scale = 0
        with nogil:
            # α[k + 1](target) = Σ α[k](source) · weight(edge), over step k's edges; or max for Σ.
            # α[0] = 1. A layer is rescaled if it drifts or has one state, as the last one has.
            for k in range(self.steps.shape[0]):
                source, target = alpha + self.first_state[k], alpha + self.first_state[k + 1]
                size = self.first_state[k + 2] - self.first_state[k + 1]
                table, top = &weights[self.steps[k].node, 0, 0], 0
                memset(target, 0, 8 * size)
                for e in range(self.first_edge[k], self.first_edge[k + 1]):
                    edge = <Edge*>self.edges.data + e
                    value = source[edge.source] * weight(edge, table, self.states)
                    value = max(value, target[edge.target]) if best else value + target[edge.target]
                    target[edge.target], top = value, max(top, value)
                if top < 1e-305:
                    log_scale = -INFINITY
                    break
                if top < 1e-10 or top > 1e10 or size == 1:
                    value = 1 / top
                    for i in range(size):
                        target[i] *= value
                    if 1e-100 < scale < 1e100 and 1e-100 < top < 1e100:
                        scale *= top
                    else:
                        log_scale, scale = log_scale + log(scale) + log(top), 1
        return log_scale + log(scale) - self.tiers * TIER_BITS * log(2)

    def counts(self, const double[:, :, ::1] weights):
        """The expected uses of each weight."""
        self._check(weights)
        cdef double[:, :, ::1] counts = np.zeros_like(weights)
        with nogil:
            self._backward(weights, 0, self.steps.shape[0], -1, &counts[0, 0, 0], NULL)
        return counts.base

    def posteriors(self, const double[:, :, ::1] weights):
        """Steps x states: the probability that the step enters the state."""
        self._check(weights)
        entered = np.zeros((len(self.steps) + 1, self.states))
        cdef double[:, ::1] view = entered
        with nogil:
            self._backward(weights, 0, self.steps.shape[0], -1, NULL, &view[0, 0])
        return entered[:len(self.steps)]

    def trace(self, const double[:, :, ::1] weights, bint best, uint64_t seed=0):
        """The state that each step enters, or 255: on the best way, or on one drawn."""
        self._check(weights)
        entered = np.full(len(self.steps), IDLE, np.uint8)
        cdef uint8_t[::1] state = entered
        cdef Py_ssize_t k, e, at = 0
        cdef const Edge* edge
        cdef const Edge* chosen
        cdef double value, total
        with nogil:
            # Of the edges into the state at hand, take the one with the most α[k](source) · weight,
            # or draw one in proportion to that.
            for k in range(self.steps.shape[0] - 1, -1, -1):
                chosen, total = NULL, 0
                for e in range(self.first_edge[k], self.first_edge[k + 1]):
                    edge = <Edge*>self.edges.data + e
                    if edge.target != at:
                        continue
                    value = (<double*>self.alphas.data)[self.first_state[k] + edge.source]
                    value *= weight(edge, &weights[self.steps[k].node, 0, 0], self.states)
                    if value > total if best else uniform(&seed) * (total + value) < value:
                        chosen = edge
                    total = max(total, value) if best else total + value
                if chosen == NULL:
                    raise ValueError("no way has any weight")
                state[k], at = chosen.after, chosen.source
        return entered

    cdef int _backward(
        self, const double[:, :, ::1] weights, Py_ssize_t first, Py_ssize_t last, double floor,
        double* counts, double* entered,
    ) except -1 nogil:
        """Adds up each edge's posterior where asked, and marks those up to `floor` as dropped."""
        cdef Py_ssize_t k, e, i, size, states = self.states
        cdef double* later = <double*>reserved(&self.betas, 16 * self.widest)
        cdef double* beta = later + self.widest
        cdef const double* alpha
        cdef const double* table
        cdef Edge* edge
        cdef double total, top, share
        for i in range(self.widest):
            later[i] = 1
        # β[k](source) = Σ weight(edge) · β[k + 1](target), up to a factor a layer. An edge's
        # posterior is α[k](source) · weight · β[k + 1](target) / Σ α[k] β[k].
        for k in range(last - 1, first - 1, -1):
            alpha = <double*>self.alphas.data + self.first_state[k]
            size = self.first_state[k + 1] - self.first_state[k]
            table, total, top = &weights[self.steps[k].node, 0, 0], 0, 0
            memset(beta, 0, 8 * size)
            for e in range(self.first_edge[k], self.first_edge[k + 1]):
                edge = <Edge*>self.edges.data + e
                beta[edge.source] += weight(edge, table, states) * later[edge.target]
            for i in range(size):
                total += alpha[i] * beta[i]
                top = max(top, beta[i] if alpha[i] > 0 else 0)
            if total < 1e-305:
                raise FloatingPointError("the gap patterns' weights are beyond the range")
            total = 1 / total
            for e in range(self.first_edge[k], self.first_edge[k + 1]):
                edge = <Edge*>self.edges.data + e
                share = alpha[edge.source] * weight(edge, table, states) * later[edge.target]
                share *= total
                if share <= floor:
                    edge.after = DROPPED
                elif edge.after != IDLE and counts != NULL:
                    counts[(self.steps[k].node * states + edge.before) * states + edge.after] += (
                        share
                    )
                elif edge.after != IDLE and entered != NULL:
                    entered[k * states + edge.after] += share
            top = 1 / top
            for i in range(size):
                later[i] = beta[i] * top if alpha[i] > 0 else 0
        return 0

    cdef int thin(
        self, const double[:, :, ::1] weights, Py_ssize_t first, Py_ssize_t last, double floor
    ) except -1 nogil:
        """Drops the unlikely edges of the newest steps. Their first and last layers stay whole."""
        self._backward(weights, first, last, floor, NULL, NULL)
        cdef int32_t* sources = <int32_t*>reserved(&self.numbers, 8 * self.widest)
        cdef int32_t* targets = sources + self.widest
        cdef Edge* edges = <Edge*>self.edges.data
        cdef double* alpha = <double*>self.alphas.data
        cdef Edge edge
        cdef Py_ssize_t k, e, i, size, kept = self.first_edge[first], start = kept
        cdef Py_ssize_t frontier = self.first_state[last]
        cdef Py_ssize_t whole = self.first_state[last + 1] - frontier
        cdef Py_ssize_t old_start = self.first_state[first + 1], old_size
        for i in range(self.widest):
            sources[i] = i
        # Invariant: `sources` has the new number of each state of layer k, or -1 if no kept edge
        # reaches it. Only the last layer's α is moved: `forward` finds the others again.
        for k in range(first, last):
            old_size, old_start = self.first_state[k + 2] - old_start, self.first_state[k + 2]
            size = whole if k == last - 1 else 0
            for i in range(old_size):
                targets[i] = i if size else -1
            for e in range(start, self.first_edge[k + 1]):
                edge = edges[e]
                if edge.after != DROPPED and sources[edge.source] >= 0:
                    if targets[edge.target] < 0:
                        targets[edge.target], size = size, size + 1
                    edge.source, edge.target = sources[edge.source], targets[edge.target]
                    edges[kept], kept = edge, kept + 1
            start, self.first_edge[k + 1] = self.first_edge[k + 1], kept
            self.first_state[k + 2] = self.first_state[k + 1] + size
            sources, targets = targets, sources
        memmove(alpha + self.first_state[last], alpha + frontier, 8 * whole)
        return 0

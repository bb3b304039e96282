"""The beam search over the ancestors' gap patterns, one branch of one column at a time."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ..ehmm._buffer cimport Buffer, heed_interrupt, reserved
from ..ehmm._random cimport mixed
from ..inference._steps cimport as_bits, as_double
from ._cells cimport DELETE, EITHER, END, INSERT, MATCH, OPEN, PRESENT, STATUS
from ._doubts cimport (
    ABOVE, AHEAD, BEYOND, CLOSES, ENDS, HAS_CHILDREN, LAST_CHILD, LINE, OPENS, SUMMED, Step,
)
from ._trellis cimport IDLE, Edge, Trellis, raised

import numpy as np

cdef enum:
    HOLDS = 128  # in a slot, beside its state plus 1: the node has a residue in this column
    BINS = 1024
    THIN_EVERY = 1 << 19  # edges


cdef struct Candidate:
    uint64_t key  # a sum over the slots, so a step changes it in constant time
    double weight, outlook, promise  # the last is what it is ranked by
    int32_t source, number, tier
    uint8_t slot


cdef struct Move:
    double weight
    double outlook  # what it multiplies that by
    uint64_t key  # what it adds
    uint8_t before, after, slot


@cython.final
cdef class Search:
    """A state has a byte for each span that is under way. Equal states merge.

    Each layer keeps at most `beam` states, and none below `floor` times the best. They are
    ranked by weight times outlook, which is the weight of each branch's next likely event:
    a state that has opened gaps early may be about to extend them for nothing.
    """

    cdef readonly Trellis trellis
    cdef readonly bint exact
    cdef const uint8_t[:, ::1] types
    cdef const double[:, :, ::1] weights, prospects
    cdef Py_ssize_t beam, width, size
    cdef double floor
    cdef int32_t[::1] slot_of, width_from
    cdef Buffer candidates, table, keys, outlooks, tiers, slots, next_slots, moves
    cdef Py_ssize_t done, thinned
    cdef bint has_tiers  # in this group

    def __cinit__(
        self, const Step[::1] steps, const uint8_t[:, ::1] types, const double[:, :, ::1] weights,
        Py_ssize_t beam, double floor, bint exact,
    ):
        cdef Py_ssize_t k, spans = 1
        for k in range(steps.shape[0]):
            spans = max(spans, steps[k].span + 1)
        self.types, self.weights, self.beam, self.floor = types, weights, beam, floor
        self.prospects = prospects_of(types, weights)
        self.trellis = Trellis(steps.base, types.shape[0], types.shape[1])
        self.exact, self.size = exact, 1
        self.slot_of = np.zeros(spans, np.int32)
        self.width_from = np.zeros(len(steps) + 1, np.int32)
        self._assign_slots()
        reserved(&self.moves, 256 * types.shape[1] * sizeof(Move))

    def __dealloc__(self):
        free(self.candidates.data)
        free(self.table.data)
        free(self.keys.data)
        free(self.outlooks.data)
        free(self.tiers.data)
        free(self.slots.data)
        free(self.next_slots.data)
        free(self.moves.data)

    cdef int _assign_slots(self) except -1:
        """A span holds a slot from its first step to its last. With none held, a group ends."""
        cdef int32_t[::1] spare = np.zeros(len(self.slot_of), np.int32)
        cdef Py_ssize_t k, spares = 0, used = 0, first = 0
        cdef Step step
        for k in range(len(self.trellis.steps)):
            step = self.trellis.steps[k]
            if step.flags >> OPENS:
                if not spares:
                    spare[0], spares, used = used, 1, used + 1
                spares -= 1
                self.slot_of[step.span] = spare[spares]
            if step.flags & CLOSES:
                spare[spares], spares = self.slot_of[step.span], spares + 1
                if spares == used:
                    self.width_from[first], first, spares, used = (used + 15) & ~15, k + 1, 0, 0
        return 0

    def advance(self, double thin_floor):
        """Takes some steps. Returns (steps done, edges kept, whether there is no way on)."""
        cdef Trellis t = self.trellis
        cdef Py_ssize_t budget = 1 << 22, before
        cdef bint alive = True
        with nogil:
            while self.done < t.steps.shape[0] and budget > 0 and alive:
                before = t.first_edge[self.done]
                alive = self._step(self.done)
                if alive:
                    self.done += 1
                    budget -= t.first_edge[self.done] - before
                    before = t.first_edge[self.done] - t.first_edge[self.thinned]
                    if before > THIN_EVERY or self.width_from[self.done]:
                        self._thin(thin_floor)
            if alive and self.done == t.steps.shape[0]:
                self._thin(thin_floor)
                t.complete = True
            heed_interrupt()
        return self.done, t.first_edge[self.done], not alive

    cdef int _thin(self, double floor) except -1 nogil:
        if self.done > self.thinned:
            self.trellis.thin(self.weights, self.thinned, self.done, 0 if self.exact else floor)
        self.thinned = self.done
        return 0

    cdef Py_ssize_t _list_moves(
        self, const Step* step, uint8_t own, bint above, Move* moves
    ) noexcept nogil:
        """From a slot holding `own`, under a parent that has a residue or not."""
        cdef Py_ssize_t state, count = 0, slot = self.slot_of[step.span]
        cdef int status = step.flags & STATUS, letter, line = step.flags & LINE
        cdef int before = (step.flags >> OPENS or own) - 1
        cdef bint allowed, is_read = status == OPEN and (step.flags & HAS_CHILDREN) != 0
        for state in range(self.types.shape[1]):
            letter = self.types[step.node, state]
            if step.flags & ENDS:
                allowed = letter == END
            elif step.flags & SUMMED:
                allowed = above and letter == EITHER
            elif letter == DELETE:
                allowed = above and status != PRESENT and not line
            else:
                allowed = status != 0 and letter == (MATCH if above else INSERT if line else -1)
            if allowed and self.weights[step.node, before, state] > 0:
                moves[count] = Move(self.weights[step.node, before, state], 1, 0, before, state, 0)
                moves[count].slot = state + 1 | HOLDS * (letter != DELETE and is_read)
                count += 1
        if not (above or status == PRESENT or step.flags & ENDS):
            moves[count], count = Move(1, 1, 0, before, IDLE, before + 1), count + 1
        for state in range(count):
            if step.flags & CLOSES:
                moves[state].slot = 0
            else:
                moves[state].outlook = self.prospects[
                    step.node, (moves[state].slot & HOLDS - 1) - 1, step.flags >> BEYOND & 3
                ]
            moves[state].outlook /= self.prospects[step.node, before, step.flags >> AHEAD & 3]
            moves[state].key = key_of(slot, moves[state].slot) - key_of(slot, own)
        return count

    cdef int _step(self, Py_ssize_t k) except -1 nogil:
        """Builds layer k + 1. False if it is empty."""
        cdef const Step* step = &self.trellis.steps[k]
        if self.width_from[k]:
            self.width = self.width_from[k]
            memset(reserved(&self.slots, self.width), 0, self.width)
            (<uint64_t*>reserved(&self.keys, 8))[0] = 0
            (<double*>reserved(&self.outlooks, 8))[0] = 1
            (<int32_t*>reserved(&self.tiers, 4))[0] = self.has_tiers = 0
        cdef Py_ssize_t count = self._expand(k, step)
        if count:
            self._keep(k, step, count)
            if self.width_from[k + 1] or k + 1 == self.trellis.steps.shape[0]:
                self.trellis.tiers += (<int32_t*>self.tiers.data)[0]
        return count > 0

    cdef Py_ssize_t _expand(self, Py_ssize_t k, const Step* step) except -1 nogil:
        cdef Py_ssize_t states = self.types.shape[1], most = self.size * states, mask = 15
        while mask < 4 * self.size or mask < most:
            mask += mask + 1
        cdef int32_t* table = <int32_t*>reserved(&self.table, 4 * (mask + 1))
        cdef Candidate* found = <Candidate*>reserved(&self.candidates, most * sizeof(Candidate))
        cdef Py_ssize_t e = self.trellis.first_edge[k]
        cdef Edge* edges = <Edge*>reserved(&self.trellis.edges, (e + most) * sizeof(Edge))
        cdef const double* alpha = <double*>self.trellis.alphas.data + self.trellis.first_state[k]
        cdef const double* outlook = <double*>self.outlooks.data
        cdef const int32_t* tier = <int32_t*>self.tiers.data
        cdef Candidate* target
        cdef Py_ssize_t slot = self.slot_of[step.span]
        cdef Py_ssize_t parent = self.slot_of[step.span_above] if step.span_above >= 0 else -1
        cdef bint above = step.flags >> ABOVE & PRESENT
        cdef signed char[256] listed
        cdef const uint8_t* slots = <uint8_t*>self.slots.data
        cdef const Move* move
        cdef Py_ssize_t i, j, kind, place, count = 0
        cdef uint64_t key, base
        memset(table, 255, 4 * (mask + 1))
        memset(listed, 255, 256)
        # Forward, over the kept states s of layer k, and the moves ψ → ψ' of the step's branch:
        #     α[k + 1](s with ψ' in the branch's slot) += α[k](s) · weight(ψ, ψ')
        # The moves depend only on that slot, and on whether the parent holds a residue.
        # States with one key are one candidate, on the lowest tier of their sources.
        for i in range(self.size):
            base = (<uint64_t*>self.keys.data)[i]
            if parent >= 0:
                above = slots[parent] >> 7
                if above and step.flags & LAST_CHILD:
                    base += key_of(parent, slots[parent] ^ HOLDS) - key_of(parent, slots[parent])
            kind = slots[slot] | above << 7
            move = <Move*>self.moves.data + kind * states
            if listed[kind] < 0:
                listed[kind] = self._list_moves(step, slots[slot], above, <Move*>move)
            for j in range(listed[kind]):
                key = base + move[j].key
                place = key & mask
                while table[place] >= 0 and found[table[place]].key != key:
                    place = (place + 1) & mask
                if table[place] < 0:
                    found[count] = Candidate(key, 0, outlook[i], 0, i, -1, tier[i], move[j].slot)
                    found[count].outlook *= move[j].outlook
                    table[place], count = count, count + 1
                target = &found[table[place]]
                if tier[i] < target.tier:
                    target.weight = raised(target.weight, tier[i] - target.tier)
                    target.outlook, target.tier = outlook[i] * move[j].outlook, tier[i]
                target.weight += raised(alpha[i] * move[j].weight, target.tier - tier[i])
                edges[e] = Edge(i, table[place], move[j].before, move[j].after, 0)
                e += 1
            slots += self.width
        self.trellis.first_edge[k + 1] = e
        return count

    cdef int _keep(self, Py_ssize_t k, const Step* step, Py_ssize_t count) except -1 nogil:
        cdef Candidate* found = <Candidate*>self.candidates.data
        cdef Py_ssize_t i, size = 0, width = self.width, room = min(count, self.beam)
        cdef double top = 1e-305, heaviest = 1e-305
        for i in range(count):
            found[i].promise = found[i].weight * found[i].outlook
            top, heaviest = max(top, found[i].promise), max(heaviest, found[i].weight)
        self._raise_light_states(k, count, top, heaviest)
        # The guess may be wrong, so a state that is heavy now is as good as a promising one.
        cdef double scale = top / heaviest
        for i in range(count):
            found[i].promise = max(found[i].promise, min(found[i].weight * scale, top))
        cdef double least = top * self.floor, sure = least
        cdef Py_ssize_t ties = 0
        if count > self.beam:
            ties = cut(found, count, self.beam, top, &least, &sure)
        cdef Py_ssize_t start = self.trellis.first_state[k + 1]
        cdef double* alpha = <double*>reserved(&self.trellis.alphas, 8 * (start + room)) + start
        cdef uint64_t* keys = <uint64_t*>reserved(&self.keys, 8 * room)
        cdef uint8_t* slots = <uint8_t*>reserved(&self.next_slots, room * width)
        cdef Py_ssize_t slot = self.slot_of[step.span]
        cdef bint clears = step.span_above >= 0 and (step.flags & LAST_CHILD) != 0
        cdef double* outlook = <double*>reserved(&self.outlooks, 8 * room)
        cdef int32_t* tier = <int32_t*>reserved(&self.tiers, 4 * room)
        top, scale = 1 / heaviest, 1 / scale
        # Keep each promise from `sure` up, and the first `ties` from `least` up. The kept weights
        # are divided by the heaviest, so they only rank: the trellis finds the total again.
        for i in range(count):
            if found[i].promise < sure and found[i].promise >= least:
                ties -= 1
            if found[i].promise < (least if ties >= 0 else sure) or size == room:
                self.exact = False
                continue
            memcpy(slots, <uint8_t*>self.slots.data + found[i].source * width, width)
            slots[slot] = found[i].slot
            if clears:
                slots[self.slot_of[step.span_above]] &= HOLDS - 1
            alpha[size], keys[size], found[i].number = found[i].weight * top, found[i].key, size
            outlook[size] = min(max(found[i].outlook * scale, 1e-150), 1e150)
            tier[size] = found[i].tier
            self.exact &= found[i].weight > 1e-290  # or it is lost to underflow
            slots, size = slots + width, size + 1
        self.slots, self.next_slots, self.size = self.next_slots, self.slots, size
        self.trellis.first_state[k + 2] = start + size
        self.trellis.widest = max(self.trellis.widest, size)

        cdef Edge* edges = <Edge*>self.trellis.edges.data
        cdef Py_ssize_t kept = self.trellis.first_edge[k]
        if size < count:
            for i in range(self.trellis.first_edge[k], self.trellis.first_edge[k + 1]):
                edges[kept] = edges[i]
                edges[kept].target = found[edges[i].target].number
                kept += edges[kept].target >= 0
            self.trellis.first_edge[k + 1] = kept
        return 0

    cdef void _raise_light_states(
        self, Py_ssize_t k, Py_ssize_t count, double top, double heaviest
    ) noexcept nogil:
        """Hundreds of gaps that open in one column would take a state out of range."""
        cdef Candidate* found = <Candidate*>self.candidates.data
        cdef Edge* edges = <Edge*>self.trellis.edges.data
        cdef const int32_t* tier = <int32_t*>self.tiers.data
        cdef Py_ssize_t i
        for i in range(count):
            if found[i].weight < 1e-90 * heaviest and found[i].promise > 1e-30 * top:
                found[i].weight = raised(found[i].weight, 1)
                found[i].outlook = raised(found[i].outlook, -1)
                found[i].tier += 1
                self.has_tiers = True
        if self.has_tiers:
            for i in range(self.trellis.first_edge[k], self.trellis.first_edge[k + 1]):
                edges[i].rise = max(found[edges[i].target].tier - tier[edges[i].source], -100)


cdef object prospects_of(const uint8_t[:, ::1] types, const double[:, :, ::1] weights):
    """Node x state x M, D, I or E: the weight of doing that next. A guess rules nothing out."""
    sums = np.asarray(weights) @ (np.asarray(types)[:, :, None] == list(b"MDIE"))
    least = np.where(sums > 0, sums, 1).min(axis=1, keepdims=True)
    return np.maximum(sums, least).clip(1e-12, 1e12)


cdef inline uint64_t key_of(uint64_t slot, uint8_t content) noexcept nogil:
    return mixed(slot << 8 | content) if content else 0


cdef Py_ssize_t cut(
    const Candidate* found, Py_ssize_t count, Py_ssize_t beam, double top, double* least,
    double* sure,
) noexcept nogil:
    """Bounds between which the beam ends, and how many of the weights between them fit."""
    cdef int32_t[BINS] histogram
    cdef Py_ssize_t i, rank
    cdef uint64_t best = as_bits(top) >> 49  # eight bins for each power of two
    memset(histogram, 0, sizeof(histogram))
    for i in range(count):
        if found[i].promise >= least[0]:
            rank = best - (as_bits(found[i].promise) >> 49)
            histogram[min(rank, BINS - 1)] += 1
    for rank in range(BINS):
        if histogram[rank] > beam:
            sure[0] = as_double((best - rank + 1) << 49)
            if rank < BINS - 1:
                least[0] = max(least[0], as_double((best - rank) << 49))
            break
        beam -= histogram[rank]
    return beam

"""Which ancestors must hold a residue in each column, and which are in real doubt.

A column's residues form a connected subtree. Arrays are nodes x columns.
"""

from libc.stdint cimport int32_t, uint8_t

from ..ehmm._buffer cimport heed_interrupt

import numpy as np

cdef enum:
    LANES = 64  # columns screened together
    BEFORE = 2  # shifts to the events next to a cell on its branch, in the sparest history
    AFTER = 4
    DELETED = 1
    INSERTED = 2

cdef double KNOWN = 1e12
FORBIDDEN = 1e6  # the cost of a step with no weight
cdef double NEVER = FORBIDDEN


def connect(const Py_ssize_t[::1] parents, uint8_t[:, ::1] status):
    """Mark the nodes between residues as present, and an empty column as absent throughout.

    Returns each column's highest such node or -1, and the first gap found between residues.
    """
    cdef Py_ssize_t n, c, nodes = status.shape[0], columns = status.shape[1]
    tops = np.full(columns, -1, np.int32)
    cdef int32_t[::1] top = tops
    cdef uint8_t ONE = 4, SEVERAL = 8, cell, held  # children with a residue below
    broken = None
    for n in range(nodes - 1, -1, -1):
        for c in range(columns):
            cell = status[n, c]
            held = cell & (PRESENT | ONE)
            top[c] = n if cell & (PRESENT | SEVERAL) else top[c]
            if n and held:
                status[parents[n], c] |= ONE | (status[parents[n], c] & ONE) << 1
    for n in range(nodes):
        for c in range(columns):
            cell = status[n, c]
            if cell & ONE and n >= top[c]:
                if (cell & STATUS) == ABSENT and broken is None:
                    broken = n, c
                cell = PRESENT
            status[n, c] = cell & STATUS if top[c] >= 0 else ABSENT
    return tops, broken


def screen(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, const int32_t[::1] top,
    const double[:, ::1] costs, double cutoff, uint8_t[:, ::1] status,
):
    """Settle each open cell whose other value costs `cutoff` more than the best pattern does.

    `costs[n]` is -log weight of M, D and I, and of I straight after D. A cell stays open unless
    two views agree: each column alone, and with the events beside it free to extend into it.
    Returns whether only impossible patterns were lost.
    """
    cdef Py_ssize_t block, start, nodes = status.shape[0], columns = status.shape[1]
    cdef double[:, :, ::1] gains = np.zeros((nodes, LANES, 2)), messages = np.empty_like(gains)
    cdef bint exact = True
    with nogil:
        mark_neighbours(parents, status)
        for block in range((columns + LANES - 1) // LANES):
            start = block * LANES
            exact &= settle(
                parents, ends, top, costs, cutoff, status, start, min(LANES, columns - start),
                gains, messages,
            )
            if block % (1 + 100000 // nodes) == 0:
                heed_interrupt()
    return exact


cdef void mark_neighbours(const Py_ssize_t[::1] parents, uint8_t[:, ::1] status) noexcept nogil:
    cdef Py_ssize_t n, k, c, side, columns = status.shape[1]
    cdef uint8_t last, above, own
    for n in range(1, status.shape[0]):
        for side in range(2):
            last = 0
            for k in range(columns):
                c = columns - 1 - k if side else k
                above, own = status[parents[n], c] & PRESENT, status[n, c] & PRESENT
                status[n, c] |= last << (AFTER if side else BEFORE)
                if above | own:
                    last = (above > own) * DELETED + (above < own) * INSERTED


cdef inline void step_costs(
    const double* costs, uint8_t cell, bint line, double* delete, double* insert
) noexcept nogil:
    """In both views. Only off the line can a branch delete, and only on it insert."""
    cdef int before = cell >> BEFORE & 3, after = cell >> AFTER & 3
    delete[0] = delete[1] = KNOWN * KNOWN if line else costs[1]
    insert[0] = insert[1] = costs[2] if line else KNOWN * KNOWN
    if line and cell >> BEFORE:
        if before == DELETED and costs[3] >= NEVER:
            insert[1] = NEVER
        elif before == INSERTED or after == INSERTED:
            insert[1] = 0
    elif cell >> BEFORE:
        if after == INSERTED and costs[3] >= NEVER:
            delete[1] = NEVER
        elif before == DELETED or after == DELETED:
            delete[1] = 0


cdef bint settle(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, const int32_t[::1] top,
    const double[:, ::1] costs, double cutoff, uint8_t[:, ::1] status, Py_ssize_t start,
    Py_ssize_t lanes, double[:, :, ::1] gains, double[:, :, ::1] messages,
) noexcept nogil:
    """Min-sum up the tree and down. A gain is the cost with a residue less the cost without."""
    cdef Py_ssize_t n, lane, view, parent, nodes = status.shape[0]
    cdef double[2] delete, insert
    cdef double above, match, own
    cdef double* gain
    cdef uint8_t cell
    cdef bint exact = True
    for n in range(nodes):
        for lane in range(lanes):
            gains[n, lane, 0] = gains[n, lane, 1] = 0
    for n in range(nodes - 1, -1, -1):
        parent, match = max(parents[n], 0), costs[n, 0]
        for lane in range(lanes):
            cell, gain = status[n, start + lane], &gains[n, lane, 0]
            if (cell & STATUS) != OPEN:
                gain[0] = gain[1] = -KNOWN if cell & PRESENT else KNOWN
            if n and (cell | status[parent, start + lane]) & OPEN:
                step_costs(
                    &costs[n, 0], cell, on_line(n, ends[n], top[start + lane]), delete, insert
                )
                for view in range(2):
                    own = min(match + gain[view], delete[view]) - min(insert[view] + gain[view], 0)
                    messages[n, lane, view] = own
                    gains[parent, lane, view] += own
    for n in range(nodes):
        parent, match = parents[n], costs[n, 0]
        for lane in range(lanes):
            cell, gain = status[n, start + lane], &gains[n, lane, 0]
            if cell & OPEN:
                step_costs(
                    &costs[n, 0], cell, on_line(n, ends[n], top[start + lane]), delete, insert
                )
                for view in range(2):
                    above = gains[parent, lane, view] - messages[n, lane, view] if n else KNOWN
                    gain[view] += min(above + match, insert[view]) - min(above + delete[view], 0)
                if min(gain[0], gain[1]) > cutoff or max(gain[0], gain[1]) < -cutoff:
                    exact &= max(gain[0], -gain[0]) > NEVER / 2
                    cell = ABSENT if gain[0] > 0 else PRESENT
            status[n, start + lane] = cell & STATUS
    return exact


def branch_steps(const Py_ssize_t[::1] parents, const uint8_t[:, ::1] present, bint matches):
    """Each branch's letters M, D and I, with their columns and where each branch starts.

    Without `matches`, a run of M is listed once, as it only parts two events.
    """
    cdef Py_ssize_t n, c, size, fill
    cdef int letter, last
    starts = np.zeros(present.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] start = starts
    cdef uint8_t[::1] step
    cdef int32_t[::1] column
    for fill in range(2):
        size = start[present.shape[0]]
        step = steps = np.empty(size, np.uint8)
        column = columns = np.empty(size, np.int32)
        size = 0
        for n in range(present.shape[0]):
            last = 0
            for c in range(present.shape[1]):
                letter = event(n and present[parents[n], c], present[n, c])
                if letter and (matches or letter != MATCH or last != MATCH):
                    if fill:
                        step[size], column[size] = letter, c
                    size, last = size + 1, letter
            start[n + 1] = size
    return steps, columns, starts

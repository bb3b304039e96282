# The rule of _rule.pxd with its loops exchanged: one node at a time, for a block of pairs.
# The node's tables then stay in registers, and the states are checked in vector lanes.

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from ._memory cimport PREFETCH
from ._rule cimport IN_VIEW, INSERT, Branch, Tables, eclipses, fits_under, index_t, may_be

cdef enum:
    PAIRS = 32

cdef struct Row:  # one node of a block. Sources come first in an array, then destinations.
    uint8_t chi[2 * PAIRS]
    uint8_t eclipsed[2 * PAIRS]  # by an inserter whose subtree ends just before this node
    uint8_t changed[PAIRS]


cdef inline bint look_up(
    bint logs, const Branch* b, const index_t* psi, const index_t* psi_,
    Py_ssize_t step, Py_ssize_t step_, Row* row, double* totals,
) noexcept nogil:
    """Take in one node's terms. An inserter starts again: INSERT slots on is the empty product."""
    cdef const double* terms = b.log_term if logs else b.term
    cdef const uint8_t* chi = b.chi
    cdef uint64_t source, destination, size = b.size
    cdef Py_ssize_t i
    cdef uint8_t chi_
    cdef double total
    for i in range(PAIRS):
        source, destination = psi[i * step], psi_[i * step_]
        if source >= size or destination >= size:
            return False
        chi_ = chi[destination]
        row.chi[i], row.chi[PAIRS + i], row.changed[i] = chi[source], chi_, source != destination
        total = totals[i + (chi_ & INSERT)]
        source = source * size + destination
        totals[i] = total + terms[source] if logs else total * terms[source]
    return True


cdef inline bint block_product(
    bint logs, const Tables* t, const index_t* phi, const index_t* phi_,
    Py_ssize_t step, Py_ssize_t step_, Row* rows, double* out,
) noexcept nogil:
    """W·X·Y·Z, or its log, for PAIRS pairs. False if any tuple is no collapsed state."""
    cdef double totals[INSERT + PAIRS]
    cdef uint8_t eclipsed[2 * PAIRS]
    cdef uint8_t misfit[2 * PAIRS]
    cdef uint8_t inserts[2 * PAIRS]
    cdef uint8_t changed[PAIRS]
    cdef uint8_t blocked[PAIRS]
    cdef uint8_t any_misfit = 0
    cdef Py_ssize_t n, i, line = 64 // sizeof(index_t)
    cdef Row* row
    cdef Row* parent
    cdef Row* after
    for i in range(PAIRS):
        totals[i] = totals[INSERT + i] = not logs
        changed[i] = blocked[i] = 0
    # total = term(n) if the destination inserts at n, else total · term(n): the product from m on.
    for n in range(t.branches):
        # The processor cannot foresee so many streams, so ask for the next block bit by bit.
        for i in range((PAIRS + line - 1) // line):
            PREFETCH(phi + PAIRS * (step + n) + i * line)
            PREFETCH(phi_ + PAIRS * (step_ + n) + i * line)
        if not look_up(logs, &t.branch[n], phi + n, phi_ + n, step, step_, &rows[n], totals):
            return False
        memset(rows[n].eclipsed, IN_VIEW, 2 * PAIRS)
    memset(eclipsed, IN_VIEW, 2 * PAIRS)
    memset(misfit, 0, 2 * PAIRS)
    # At n, `eclipsed` is whether an inserter's subtree has ended, and `changed` whether a node
    # before n differs. A destination that inserts after a change is `blocked`: its W is 0.
    for n in range(1, t.branches):
        row, parent, after = &rows[n], &rows[t.branch[n].parent], &rows[t.branch[n].end]
        for i in range(2 * PAIRS):
            eclipsed[i] |= row.eclipsed[i]
            misfit[i] |= row.chi[i] & ~may_be(fits_under(parent.chi[i]), eclipsed[i])
            inserts[i] = eclipses(row.chi[i])
        for i in range(2 * PAIRS):
            after.eclipsed[i] |= inserts[i]
        for i in range(PAIRS):
            changed[i] |= rows[n - 1].changed[i]
            blocked[i] |= changed[i] & inserts[PAIRS + i]
    for i in range(2 * PAIRS):
        any_misfit |= misfit[i]
    for i in range(PAIRS):
        if logs:
            out[i] = totals[i] - (INFINITY if blocked[i] else 0)
        else:
            out[i] = totals[i] * (1 - blocked[i])
    return not any_misfit

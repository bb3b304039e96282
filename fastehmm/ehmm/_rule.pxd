# The erratum's test and product. Every other kernel gets its transitions from here.
#
# Between two collapsed states, the rows of Y, Z and the second W come to one term: δ from
# a wait state to a wait state, and υ otherwise. (Past γ(φ') every destination is a wait
# state, where υ = τ; past γ(φ) every source is one too.) X is τ, which is υ into an insert
# state. So one table a branch holds every term from m on, and the root's table is τ.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, exp
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp

# Signed indices are read as unsigned, so one comparison checks both ends of their range.
ctypedef fused index_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:  # the types χ, as bits
    START = 1
    END = 2
    WAIT = 4
    MATCH = 8
    DELETE = 16
    INSERT = 32

cdef enum:  # whether a node is eclipsed, as a mask, which vector lanes can use
    IN_VIEW = 0
    IN_ECLIPSE = 255

cdef enum Region:  # the rows of the erratum's table
    BEFORE  # W
    EMITTER  # X
    BELOW  # Y
    ECLIPSED  # Z
    AFTER  # W

cdef enum:  # the queries
    IS_STATE
    BETA
    GAMMA
    # The queries from here on take two states.
    ALLOWED
    PROBABILITY
    LOG_PROBABILITY
    FACTORS

cdef struct Branch:
    const uint8_t* chi  # each state's type
    const uint8_t* fits  # for each state of the parent, the types that can stand under it
    const double* term  # source x destination
    const double* log_term
    uint64_t size
    Py_ssize_t parent
    Py_ssize_t end  # one past the last descendant

cdef struct Tables:
    const Branch* branch
    Py_ssize_t branches
    double floor  # a partial product below this may have lost digits that matter


cdef class Rule:
    cdef Tables tables
    cdef readonly object tree
    cdef readonly tuple transducers
    cdef object _storage
    cdef int _read(self, object state, uint64_t* into, str role) except -1
    cdef Py_ssize_t _checked_beta(self, const uint64_t* phi, str role) except -1
    cdef object _ask(self, int query, object src, object dst, object threads)


cdef Py_ssize_t answer_pairs(
    const Tables* t, int query, const uint64_t* phi, const uint64_t* phi_, Py_ssize_t count,
    double* out,
) noexcept nogil


cdef inline uint8_t fits_under(uint8_t parent) noexcept nogil:
    """The types that a node may have under a parent of this type, unless it is eclipsed."""
    cdef uint8_t emitting = MATCH | DELETE | INSERT if <uint8_t>(parent & (MATCH | INSERT)) else 0
    cdef uint8_t silent = WAIT if <uint8_t>(parent & (DELETE | WAIT)) else 0
    cdef uint8_t starting = INSERT if parent == START else 0
    return emitting | silent | starting | parent & (START | END)


cdef inline uint8_t eclipses(uint8_t chi) noexcept nogil:
    """What a node of this type does to every node past its subtree."""
    return IN_ECLIPSE if chi == INSERT else IN_VIEW


cdef inline uint8_t may_be(uint8_t fits, uint8_t eclipse) noexcept nogil:
    """A node's types in a collapsed state: W in eclipse, or else what `fits` under its parent."""
    return fits & ~eclipse | WAIT & eclipse


cdef inline Py_ssize_t beta(const Tables* t, const index_t* phi) noexcept nogil:
    """β(φ) of a collapsed state. For any other tuple, ~n: node n cannot follow those before."""
    cdef const Branch* b = t.branch
    cdef Py_ssize_t n = 1, emitter = 0, eclipsed = t.branches
    cdef unsigned int chi
    if phi[0] >= b.size:
        return ~0
    # Invariant: the nodes before n fit, `emitter` is their last inserter, and `eclipsed` its γ.
    while n < eclipsed:
        b += 1
        if phi[n] >= b.size:
            return ~n
        chi = b.chi[phi[n]] & may_be(b.fits[phi[b.parent]], IN_VIEW)
        if chi - 1 >= INSERT - 1:  # one test for both rare cases: no type, and I
            if not eclipses(chi):
                return ~n
            emitter, eclipsed = n, b.end
        n += 1
    for n in range(n, t.branches):
        b += 1
        if phi[n] >= b.size or not b.chi[phi[n]] & may_be(0, IN_ECLIPSE):
            return ~n
    return emitter


cdef inline Py_ssize_t gamma(const Tables* t, Py_ssize_t emitter) noexcept nogil:
    """γ(φ), from β(φ)."""
    return t.branch[emitter].end


cdef inline Region region(
    const Tables* t, Py_ssize_t n, Py_ssize_t source_emitter, Py_ssize_t m
) noexcept nogil:
    if n <= m:
        return BEFORE if n < m else EMITTER
    if n < gamma(t, m):
        return BELOW
    return ECLIPSED if n < gamma(t, source_emitter) else AFTER


cdef inline double term(const Branch* b, uint64_t psi, uint64_t psi_) noexcept nogil:
    return b.term[psi * b.size + psi_]


cdef inline double log_term(const Branch* b, uint64_t psi, uint64_t psi_) noexcept nogil:
    return b.log_term[psi * b.size + psi_]


cdef inline bint holds(const Branch* b, uint64_t psi, uint64_t psi_) noexcept nogil:
    """A node's condition, from m on. The logarithm cannot underflow, as the term can."""
    return log_term(b, psi, psi_) != -INFINITY


cdef inline bint unchanged(const index_t* phi, const index_t* phi_, Py_ssize_t m) noexcept nogil:
    """W's first product."""
    cdef Py_ssize_t n
    if m > 16:
        return memcmp(phi, phi_, m * sizeof(index_t)) == 0
    for n in range(m):
        if phi[n] != phi_[n]:
            return False
    return True


cdef inline bint outside(const Branch* b, uint64_t psi, uint64_t psi_) noexcept nogil:
    return psi >= b.size or psi_ >= b.size


cdef inline double guarded_log_product(
    bint guard, const Tables* t, const index_t* phi, const index_t* phi_, Py_ssize_t m
) noexcept nogil:
    """With `guard`, a constant, NaN takes the place of a look-up outside a table."""
    cdef double total = 0
    cdef Py_ssize_t n
    if not unchanged(phi, phi_, m):
        return -INFINITY
    for n in range(m, t.branches):
        if guard and outside(&t.branch[n], phi[n], phi_[n]):
            return NAN
        total += log_term(&t.branch[n], phi[n], phi_[n])
    return total


cdef inline double guarded_product(
    bint guard, const Tables* t, const index_t* phi, const index_t* phi_, Py_ssize_t m
) noexcept nogil:
    cdef double total = 1, lowest = 1
    cdef Py_ssize_t n
    if not unchanged(phi, phi_, m):
        return 0
    for n in range(m, t.branches):
        if guard and outside(&t.branch[n], phi[n], phi_[n]):
            return NAN
        total *= term(&t.branch[n], phi[n], phi_[n])
        lowest = lowest if lowest < total else total
    if lowest >= t.floor and total <= DBL_MAX:
        return total
    # Weights above 1 can bring a product back from beyond the range of a double.
    return exp(log_product(t, phi, phi_, m))


cdef inline double log_product(
    const Tables* t, const index_t* phi, const index_t* phi_, Py_ssize_t m
) noexcept nogil:
    """log W·X·Y·Z between collapsed states, with m = β(φ'): finite exactly when allowed."""
    return guarded_log_product(False, t, phi, phi_, m)


cdef inline double product(
    const Tables* t, const index_t* phi, const index_t* phi_, Py_ssize_t m
) noexcept nogil:
    """W·X·Y·Z between collapsed states, with m = β(φ')."""
    return guarded_product(False, t, phi, phi_, m)


cdef inline Py_ssize_t states_of(const Branch* b, int types) noexcept nogil:
    cdef Py_ssize_t psi, count = 0
    for psi in range(<Py_ssize_t>b.size):
        count += (b.chi[psi] & types) != 0
    return count


cdef inline Py_ssize_t all_states(const Tables* t) noexcept nogil:
    cdef Py_ssize_t n, count = 0
    for n in range(t.branches):
        count += t.branch[n].size
    return count

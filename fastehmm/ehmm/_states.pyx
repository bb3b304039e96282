"""The collapsed states in order: walking through them, and finding a state's index.

Start is first and End last. Between them states go by emitter, then as tuples with S lowest.
So one emitter's states are a mixed-radix range: the prefix before the emitter, its own
state, its descendants, then the eclipsed nodes.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from ._memory cimport allocate
from ._rule cimport (
    DELETE, END, INSERT, MATCH, START, WAIT, Branch, Rule, Tables, all_states, beta, gamma,
    holds, index_t, states_of,
)

cdef int64_t MANY = <int64_t>1 << 62
cdef uint64_t UNSET = <uint64_t>-1
TOO_MANY = MANY


cdef inline int64_t times(int64_t a, int64_t b) noexcept nogil:
    return MANY if <double>a * <double>b >= <double>MANY else a * b


cdef inline int64_t plus(int64_t a, int64_t b) noexcept nogil:
    return MANY if a >= MANY - b else a + b


@cython.final
cdef class StateSpace:
    """Every state of a rule or, given a checked `source`, its successors."""

    def __cinit__(self, Rule rule not None, const uint64_t[::1] source=None):
        cdef const Tables* t = &rule.tables
        self.rule = rule
        self._owner = [source]
        if source is not None:
            self.source = &source[0]
        self.ways = <Ways*>allocate(self._owner, (t.branches + 1) * sizeof(Ways))
        count_subtrees(t, self.source, self.ways)
        count_prefixes(t, self.source, self.ways)
        self.size = plus(self.ways[t.branches].first_index, self.ways[t.branches].prefixes)
        if source is None:
            fill_ranks(t, self.ways, <Ranks*>allocate(self._owner, all_states(t) * sizeof(Ranks)))

    cdef int start(self, Walk* walk, list owner) except -1:
        """Put `walk` before the first state."""
        cdef Py_ssize_t branches = self.rule.tables.branches
        walk[0] = Walk(
            &self.rule.tables, self.ways, self.source,
            <uint64_t*>allocate(owner, branches * sizeof(uint64_t)),
            <int*>allocate(owner, branches * sizeof(int)), -1, 0,
        )
        return 0

    def fill(self, index_t[:, ::1] out):
        """Write every state into `out`, which has `size` rows."""
        cdef Walk walk
        cdef list owner = []
        cdef Py_ssize_t row = 0, n
        self.start(&walk, owner)
        with nogil:
            while row < out.shape[0] and advance(&walk):
                for n in range(out.shape[1]):
                    out[row, n] = <index_t>walk.phi[n]
                row += 1

    def index(self, const uint64_t[:, ::1] states, int64_t[::1] out):
        """Write the index of each of `states`, which are checked already."""
        cdef const Tables* t = &self.rule.tables
        cdef list owner = []
        cdef uint64_t* below = <uint64_t*>allocate(owner, 3 * t.branches * sizeof(uint64_t))
        cdef uint64_t* prefix = below + t.branches
        cdef const uint64_t* phi
        cdef uint64_t rank
        cdef Py_ssize_t row, e, n
        with nogil:
            for row in range(states.shape[0]):
                phi = &states[row, 0]
                e = beta(t, phi)
                if e == 0 and t.branch[0].chi[phi[0]] & (START | END):
                    out[row] = 0 if t.branch[0].chi[phi[0]] == START else self.size - 1
                    continue
                rank_parts(t, self.ways, phi, gamma(t, e), below, prefix, prefix + t.branches)
                rank = below[e]
                for n in range(gamma(t, e), t.branches):
                    rank = rank * self.ways[n].waits + self.ways[n].ranks[phi[n]].eclipsed
                out[row] = block_start(&self.ways[e], prefix[e], phi[e]) + rank


cdef int64_t choices(
    const Tables* t, const uint64_t* source, Py_ssize_t n, int types
) noexcept nogil:
    """How many states of these types node n can take."""
    cdef const Branch* b = &t.branch[n]
    cdef uint64_t psi
    cdef int64_t count = 0
    for psi in range(b.size):
        count += b.chi[psi] & types != 0 and (source == NULL or holds(b, source[n], psi))
    return count


cdef void count_subtrees(const Tables* t, const uint64_t* source, Ways* ways) noexcept nogil:
    cdef Py_ssize_t n
    cdef Ways* own
    cdef Ways* parent
    for n in range(t.branches + 1):
        ways[n].below_waits = ways[n].below_follows = ways[n].waits_from = 1
        ways[n].later_waits = ways[n].later_follows = 1
    # With W, M and D the node's numbers of choices, and below_* a product over its children:
    #     subtree_waits = W below_waits    subtree_follows = M below_follows + D below_waits
    for n in range(t.branches - 1, -1, -1):
        own = &ways[n]
        own.waits = choices(t, source, n, WAIT)
        own.waits_from = times(own.waits, ways[n + 1].waits_from)
        own.subtree_waits = times(own.waits, own.below_waits)
        own.subtree_follows = plus(
            times(choices(t, source, n, MATCH), own.below_follows),
            times(choices(t, source, n, DELETE), own.below_waits),
        )
        if n > 0:
            parent = &ways[t.branch[n].parent]
            own.later_waits, own.later_follows = parent.below_waits, parent.below_follows
            parent.below_waits = times(parent.below_waits, own.subtree_waits)
            parent.below_follows = times(parent.below_follows, own.subtree_follows)


cdef void count_prefixes(const Tables* t, const uint64_t* source, Ways* ways) noexcept nogil:
    cdef Py_ssize_t n, end
    cdef int64_t block, emitting, index = 0
    ways[0].prefixes = ways[t.branches].prefixes = 1
    # Emitter n has prefixes(n) · I · below_follows(n) · waits_from(γ) states, with I its inserts.
    # The root's block also has Start, and the states in which the root does not insert.
    for n in range(t.branches):
        end = t.branch[n].end
        block = times(choices(t, source, n, INSERT), ways[n].below_follows)
        block = times(times(ways[n].prefixes, block), ways[end].waits_from)
        if n == 0:
            block = plus(plus(block, source == NULL), ways[0].subtree_follows)
            block = plus(block, ways[0].subtree_waits)
        ways[n].first_index = index
        index = plus(index, block)
        if not choices(t, source, n, END):
            ways[t.branches].prefixes = 0

        # One prefix is all S; in the others, the parent emits. A source allows only its own.
        emitting = ways[n].prefixes - 1 if source == NULL else 0
        if end > n + 1:
            block = times(emitting, states_of(&t.branch[n], MATCH | INSERT))
            if source == NULL:
                block = plus(block, states_of(&t.branch[n], INSERT if n else MATCH | INSERT))
            ways[n + 1].prefixes = plus(1, block)
        if n > 0 and end < t.branch[t.branch[n].parent].end:
            ways[end].prefixes = plus(1, times(emitting, ways[n].subtree_follows))
    ways[t.branches].first_index = index


# Walking

cdef bint advance_from(Walk* walk, Py_ssize_t first) noexcept nogil:
    """Move to the next state if it has the same emitter, and the same nodes before `first`."""
    return search(walk, walk.free - 1, first, walk.free)


cdef bint advance_before(Walk* walk, Py_ssize_t stop) noexcept nogil:
    """Move to the next state with another emitter, or other nodes before `stop`, if any."""
    cdef Py_ssize_t n, branches = walk.tables.branches
    if walk.emitter >= 0 and search(walk, stop - 1, 0, walk.free):
        return True
    while walk.emitter < branches:
        walk.emitter += 1
        n = walk.emitter
        if n < branches and walk.ways[n].first_index == walk.ways[n + 1].first_index:
            continue
        n = choose_types(walk)
        walk.phi[n] = UNSET
        if search(walk, n, 0, branches):
            walk.free = gamma(walk.tables, walk.emitter % branches)
            if walk.ways[walk.free].waits_from > 1:
                walk.free = branches
            return True
    return False


cdef Py_ssize_t choose_types(Walk* walk) noexcept nogil:
    """Set the types around the emitter, less any dead end. Returns the first free node."""
    cdef const Tables* t = walk.tables
    cdef const Ways* ways = walk.ways
    cdef Py_ssize_t n, parent, e = walk.emitter
    cdef bint may_emit = True
    if e == t.branches:
        for n in range(t.branches):
            walk.types[n] = END
        return 0
    for n in range(t.branches):
        walk.types[n] = WAIT if n >= gamma(t, e) else (
            START
            | (MATCH | (INSERT if n == 0 else 0) if ways[n].below_follows else 0)
            | (DELETE | WAIT if ways[n].below_waits else 0)
        )
    if e == 0:
        return 0
    walk.types[e] = INSERT
    if walk.source != NULL:
        for n in range(e):
            walk.phi[n] = walk.source[n]
        return e
    while e > 0:
        parent = t.branch[e].parent
        n = parent + 1
        while n < e:
            may_emit &= ways[n].subtree_follows > 0
            n = t.branch[n].end
        walk.types[parent] = START | (MATCH | INSERT if may_emit else 0)
        may_emit &= states_of(&t.branch[parent], MATCH | INSERT) > 0
        e = parent
    return 0


cdef inline bint search(Walk* walk, Py_ssize_t n, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Give node n its next state and later nodes their first, backing up as far as `first`."""
    cdef const Tables* t = walk.tables
    cdef const uint64_t* source = walk.source
    cdef const Branch* b
    cdef uint64_t* phi = walk.phi
    cdef Py_ssize_t e = walk.emitter if walk.emitter < t.branches else 0
    cdef Py_ssize_t eclipsed = gamma(t, e)
    cdef uint64_t psi
    cdef int types
    if source != NULL:
        first = max(first, e)
    # Invariant: the nodes before n fit each other, and node n has tried its states up to phi[n].
    while n >= first:
        b = &t.branch[n]
        types = walk.types[n]
        if 0 < n < eclipsed:
            types &= b.fits[phi[b.parent]]
        psi = phi[n]
        if psi == UNSET and types & START and source == NULL:
            types = START
        else:
            psi = UNSET if psi == UNSET or b.chi[psi] == START else psi
            types &= ~START
        psi += 1
        while psi < b.size and not (
            b.chi[psi] & types and (source == NULL or holds(b, source[n], psi))
        ):
            psi += 1
        if psi == b.size:
            n -= 1
            continue
        phi[n] = psi
        n += 1
        if n == stop:
            return True
        phi[n] = UNSET
    return False


# Indices

cdef void fill_ranks(const Tables* t, Ways* ways, Ranks* ranks) noexcept nogil:
    """Where counts have stopped at their limit these are meaningless, and unused."""
    cdef Py_ssize_t n
    cdef uint64_t psi, waits, follows, block, size
    cdef const Branch* b
    cdef Ways* own
    cdef int chi
    for n in range(t.branches):
        b, own = &t.branch[n], &ways[n]
        own.ranks = ranks
        own.inserts = own.emitters = waits = follows = block = 0
        for psi in range(b.size):
            chi = b.chi[psi]
            size = choice_ways(own, chi)
            ranks[psi] = Ranks(
                block + (n == 0),  # Start comes before the root's own states
                waits,
                waits * size if chi == WAIT else follows,
                own.later_waits if chi == WAIT else own.later_follows,
                own.inserts if n else own.emitters,
                own.emitters,
            )
            waits += chi == WAIT
            follows += size if chi & (MATCH | DELETE) else 0
            own.inserts += chi == INSERT
            own.emitters += chi & (MATCH | INSERT) != 0
            if chi == INSERT or (n == 0 and not chi & (START | END)):
                block += size * ways[b.end].waits_from
        own.prefix_step = block
        ranks += b.size


cdef void rank_parts(
    const Tables* t, const Ways* ways, const uint64_t* phi, Py_ssize_t branches, uint64_t* below,
    uint64_t* prefix, uint64_t* subtree,
) noexcept nogil:
    """Rank the first nodes' descendants and prefixes. Where none exists it means nothing."""
    cdef const Branch* branch = t.branch
    cdef Py_ssize_t n, end
    cdef const Ranks* own
    cdef uint64_t rank
    for n in range(branches):
        below[n] = 0
    # Mixed radix: below(n) = Σ subtree(child) · (the ways of the child's later siblings), and
    # subtree(n) = below(n) + (the ways that n's earlier states take up).
    for n in range(branches - 1, 0, -1):
        own = &ways[n].ranks[phi[n]]
        subtree[n] = rank = below[n] + own.following
        below[branch[n].parent] += rank * own.weight
    prefix[0] = 0
    # Prefix 0 is all S. A first child's extends its parent's by the parent's state, and a later
    # child's extends its elder sibling's by that sibling's subtree.
    for n in range(branches):
        end, rank = branch[n].end, prefix[n]
        if end > n + 1:
            own = &ways[n].ranks[phi[n]]
            if rank:
                prefix[n + 1] = (
                    1 + (rank - 1) * ways[n].emitters + ways[n].inserts + own.under_emitting
                )
            else:
                prefix[n + 1] = 0 if branch[n].chi[phi[n]] == START else 1 + own.under_start
        if end < branches and branch[end].parent == branch[n].parent:
            prefix[end] = 1 + (rank - 1) * ways[n].subtree_follows + subtree[n] if rank else 0

"""What an ancestor's row must remember of its past, for the family's sum to be right.

Two pasts may share a context if each branch that meets at the ancestor foresees the same future of
the row after both. If only such pasts did, the messages would be exact, and so would the sum.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from ..ehmm._buffer cimport reserved
from ..ehmm._random cimport mixed
from ._cells cimport PRESENT
from ._doubts cimport OPEN_ABOVE, SHARED
from ._trellis cimport (
    MOST_CONTEXTS, MOST_IN_LAYER, NOWHERE, Edge, context_count, copied, edge_count, index_sources,
    layer_size, state_count,
)


cdef enum:
    DIMENSIONS = 8
    FARTHEST = 10  # distance that counts: a past cannot be wrong by much more than its own mass


# States that foresee the same future of the row may still differ in what lies hidden below it.
cdef double OWN_WORTH = 0.03
cdef int32_t[DIMENSIONS] BITS = [1, 2, 4, 8, 16, 32, 64, 128]  # a table, which can be a vector


cdef struct Outlook:
    # The expected surprise at each later cell of the row, summed with random signs. Two outlooks'
    # mean squared difference estimates the χ² distance between the futures that they foresee.
    float[DIMENSIONS] values


cdef struct Branch:
    const Trellis* trellis
    int flag  # of its steps at the row's cells
    Py_ssize_t end  # of its states, which are numbered on from the last branch's
    Py_ssize_t start, stop  # the steps from the row's cell at hand to its next


cdef struct Flow:  # an edge
    double probability  # given its source; at a cell, over the belief in its choice
    int32_t target, held  # the latter is whether the row has a residue


cdef struct Entry:
    double probability
    Py_ssize_t state


cdef struct Past:
    double mass
    Py_ssize_t origin  # its old context
    Py_ssize_t choice  # that led to it
    Py_ssize_t start, stop  # its entries: the branches' states, in their order
    Outlook outlook


cdef int begin_contexts(Contexts* contexts, const Trellis* own) except -1 nogil:
    """The first context is the last open cell's value, unless a certain residue came since."""
    cdef Py_ssize_t k, i, cell = 0, size = 0
    cdef bint remembers = False
    for k in range(own.size):
        contexts.cells += (own.steps[k].flags & SHARED) != 0
    contexts.first = <int32_t*>copied(NULL, 4 * (contexts.cells + 1))
    contexts.following = <uint8_t*>copied(NULL, 4 * contexts.cells)
    contexts.belief = <double*>copied(NULL, 32 * contexts.cells)
    memset(contexts.following, 0, 4 * contexts.cells)
    for k in range(own.size):
        if own.steps[k].flags & SHARED:
            if remembers:
                for i in range(contexts.first[cell - 1], size):
                    contexts.following[i] = i & 1
            contexts.first[cell], cell, size = size, cell + 1, size + 2 + 2 * remembers
            remembers = True
        elif own.steps[k].flags & PRESENT:
            remembers = False
    contexts.first[cell] = size
    for i in range(size):
        contexts.belief[i] = 1
    return 0


cdef void release_contexts(Contexts* contexts) noexcept nogil:
    free(contexts.first)
    free(contexts.following)
    free(contexts.belief)
    memset(contexts, 0, sizeof(Contexts))


cdef void release_refiner(Refiner* r) noexcept nogil:
    cdef Buffer* buffer = &r.branches
    while buffer <= &r.origins:
        free(buffer.data)
        buffer += 1


cdef int add_branch(
    Refiner* r, const Trellis* t, bint is_own, const Scratch* scratch
) except -1 nogil:
    """After `tell`. It is the ancestor's own branch, or a child's."""
    cdef Py_ssize_t k, i, e, base = r.state_count, end = base + state_count(t)
    cdef const Contexts* contexts = t.own.contexts if is_own else t.above.contexts
    cdef Py_ssize_t choice, cell = contexts.cells
    cdef int flag = SHARED if is_own else OPEN_ABOVE
    cdef const double* share = <double*>scratch.shares.data
    cdef int32_t* firsts = <int32_t*>reserved(&r.first_flows, 4 * (end + 1))
    cdef Flow* flows = <Flow*>reserved(&r.flows, (r.flow_count + edge_count(t)) * sizeof(Flow))
    cdef Outlook* outlooks = <Outlook*>reserved(&r.outlooks, end * sizeof(Outlook))
    cdef int32_t[MOST_IN_LAYER + 1] first
    cdef double[2 * MOST_CONTEXTS] rarity
    cdef float[2 * MOST_CONTEXTS] surprises
    cdef Outlook outlook, signs = random_signs(cell)
    cdef Py_ssize_t state, targets
    cdef double total, probability
    cdef float surprise
    cdef Edge edge
    flows += r.flow_count
    memset(&outlooks[end - 1], 0, sizeof(Outlook))
    firsts[end - 1] = r.flow_count + edge_count(t)
    # outlook(state) = Σ P(edge | state) · (surprise(choice) · signs(cell) + outlook(target))
    for k in range(t.size - 1, -1, -1):
        index_sources(t, k, first)
        rarity[0], surprises[0] = 1, 0
        if t.steps[k].flags & flag:
            cell -= 1
            weigh_choices(contexts, cell, rarity, surprises, &signs)
        state, targets = base + t.layers[k].first_state, base + t.layers[k + 1].first_state
        for i in range(layer_size(t, k)):
            total, surprise = 1e-300, 0
            for e in range(first[i], first[i + 1]):
                total += share[e]
            total = 1 / total
            memset(&outlook, 0, sizeof(Outlook))
            for e in range(first[i], first[i + 1]):
                edge, probability = t.edges[e], share[e] * total
                choice = edge.own if is_own else edge.above
                flows[e] = Flow(probability * rarity[choice], targets + edge.target, choice & 1)
                surprise += probability * surprises[choice]
                add_to(&outlook, probability, &outlooks[targets + edge.target])
            if surprise:
                add_to(&outlook, surprise, &signs)
            outlooks[state + i], firsts[state + i] = outlook, r.flow_count + first[i]
    for state in range(base, end):
        signs = random_signs(~state)
        add_to(&outlooks[state], OWN_WORTH, &signs)
    r.state_count, r.flow_count, r.branch_count = end, firsts[end - 1], r.branch_count + 1
    (<Branch*>reserved(&r.branches, r.branch_count * sizeof(Branch)))[r.branch_count - 1] = Branch(
        t, flag, end, 0, 0
    )
    return 0


cdef inline void weigh_choices(
    const Contexts* contexts, Py_ssize_t cell, double* rarity, float* surprises, Outlook* signs
) noexcept nogil:
    """In each context, the surprise has mean 0 and variance 1 under the beliefs."""
    cdef const double* belief = contexts.belief + contexts.first[cell]
    cdef Py_ssize_t i
    for i in range(2 * context_count(contexts, cell)):
        rarity[i] = 1 / (belief[i] + 1e-300)
        surprises[i] = sqrt(min(belief[i ^ 1] * rarity[i], 1e12)) * (1 if i & 1 else -1)
    signs[0] = random_signs(cell)


cdef inline Outlook random_signs(uint64_t seed) noexcept nogil:
    cdef uint64_t bits = mixed(seed + 1)
    cdef Outlook signs
    cdef Py_ssize_t i
    for i in range(DIMENSIONS):
        signs.values[i] = 1 if <int32_t>bits & BITS[i] else -1
    return signs


cdef inline void add_to(Outlook* total, float factor, const Outlook* more) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(DIMENSIONS):
        total.values[i] += factor * more.values[i]


cdef int refine(
    Refiner* r, const Contexts* old, double tolerance, Py_ssize_t most, Contexts* finer
) except -1 nogil:
    """Splits the contexts, by the branches added since last time. Fills `r.origins` too."""
    cdef Past[MOST_CONTEXTS] contexts
    cdef Past[2 * MOST_CONTEXTS] pasts
    cdef Past past
    cdef Py_ssize_t cell, choice, origin, i, count, used, size = 1, total = 0
    cdef int32_t* first = <int32_t*>reserved(&r.first, 4 * (old.cells + 1))
    cdef uint8_t* following
    cdef int32_t* origins
    cdef double belief, coarser = tolerance
    memset(reserved(&r.sums, 8 * r.state_count), 0, 8 * r.state_count)
    first_past(r, contexts)
    # Each context and choice make a past. With p the choice's probability in the old context,
    # and p(branch) that given the states in which this context leaves the branch's trellis:
    #     mass(past) = mass(context) · p · Π p(branch) / p
    for cell in range(old.cells):
        r.entries, r.next_entries = r.next_entries, r.entries
        move_on(r)
        first[cell], total, count, used = total, total + 2 * size, 0, 0
        following = <uint8_t*>reserved(&r.following, total) + first[cell]
        origins = <int32_t*>reserved(&r.origins, 4 * total) + first[cell]
        for choice in range(2 * size):
            origin = old.first[cell] + 2 * contexts[choice // 2].origin + choice % 2
            origins[choice], following[choice], belief = origin, NOWHERE, old.belief[origin]
            if not belief:
                continue
            past.mass, past.origin = contexts[choice // 2].mass * belief, old.following[origin]
            past.choice, past.start = choice, used
            extend(r, &contexts[choice // 2], choice % 2, &past)
            i, count, used = count, count + 1, past.stop
            while i and pasts[i - 1].mass < past.mass:
                pasts[i], i = pasts[i - 1], i - 1
            pasts[i] = past
        # Where there would be too many contexts, those that matter least must go.
        coarser, size = max(tolerance, coarser / 2), most + 1
        while size > most:
            size = gather(pasts, count, coarser, most, contexts, following)
            coarser *= 3 if size > most else 1
    first[old.cells] = total
    r.branch_count = r.state_count = r.flow_count = 0
    finer.cells, finer.change = old.cells, old.change
    finer.first = <int32_t*>copied(first, 4 * (old.cells + 1))
    finer.following = <uint8_t*>copied(r.following.data, total)
    finer.belief = <double*>copied(NULL, 8 * total)
    for i in range(total):
        finer.belief[i] = old.belief[(<int32_t*>r.origins.data)[i]]
    return 0


cdef int first_past(Refiner* r, Past* past) except -1 nogil:
    """The branches' states before the first cell."""
    cdef Entry* entries = <Entry*>reserved(&r.entries, r.branch_count * sizeof(Entry))
    cdef Past start
    cdef Branch* branch
    cdef Py_ssize_t i
    for i in range(r.branch_count):
        branch = <Branch*>r.branches.data + i
        entries[i] = Entry(1, branch.end - state_count(branch.trellis))
        while not branch.trellis.steps[branch.stop].flags & branch.flag:
            branch.stop += 1
    start.start, start.stop, past.start, past.mass, past.origin = 0, r.branch_count, 0, 1, 0
    return extend(r, &start, 0, past)


cdef void move_on(Refiner* r) noexcept nogil:
    cdef Branch* branch
    cdef Py_ssize_t i
    for i in range(r.branch_count):
        branch = <Branch*>r.branches.data + i
        branch.start, branch.stop = branch.stop, branch.stop + 1
        while branch.stop < branch.trellis.size:
            if branch.trellis.steps[branch.stop].flags & branch.flag:
                break
            branch.stop += 1


cdef int extend(Refiner* r, const Past* context, int held, Past* past) except -1 nogil:
    """Follows each branch from the context's entries to the next cell, and writes the past's."""
    cdef const Entry* given = <Entry*>r.entries.data + context.start
    cdef const Entry* last = <Entry*>r.entries.data + context.stop
    cdef const int32_t* first = <int32_t*>r.first_flows.data
    cdef const Flow* flows = <Flow*>r.flows.data
    cdef double* sums = <double*>r.sums.data
    cdef const Branch* branch
    cdef const Entry* sources
    cdef Entry* targets
    cdef Py_ssize_t n, k, i, e, size, count
    cdef double total, flow
    past.stop = past.start
    memset(&past.outlook, 0, sizeof(Outlook))
    for n in range(r.branch_count):
        branch, sources, size = <Branch*>r.branches.data + n, given, 0
        while given < last and given.state < branch.end:
            given, size = given + 1, size + 1
        for k in range(branch.start, branch.stop):
            targets = <Entry*>reserved(
                &r.next_layer, layer_size(branch.trellis, k + 1) * sizeof(Entry)
            )
            count = 0
            for i in range(size):
                for e in range(first[sources[i].state], first[sources[i].state + 1]):
                    flow = sources[i].probability * flows[e].probability
                    if flows[e].held == held * (k == branch.start) and flow:
                        if not sums[flows[e].target]:
                            targets[count].state, count = flows[e].target, count + 1
                        sums[flows[e].target] += flow
            for i in range(count):
                targets[i].probability, sums[targets[i].state] = sums[targets[i].state], 0
            r.layer, r.next_layer, sources, size = r.next_layer, r.layer, targets, count
        total = 0
        for i in range(size):
            total += sources[i].probability
        past.mass = min(max(past.mass * total, 1e-200), 1e50)
        targets = <Entry*>reserved(&r.next_entries, (past.stop + size) * sizeof(Entry)) + past.stop
        for i in range(size):
            flow = sources[i].probability / total
            targets[i] = Entry(flow, sources[i].state)
            add_to(&past.outlook, flow, <Outlook*>r.outlooks.data + sources[i].state)
        past.stop += size
    return 0


cdef Py_ssize_t gather(
    Past* pasts, Py_ssize_t count, double tolerance, Py_ssize_t most, Past* contexts,
    uint8_t* following,
) noexcept nogil:
    """From the heaviest down, each past joins the nearest context of its origin, or founds one.

    It founds one if its mass times its distance is above the `tolerance`. Returns the number of
    contexts, and stops as soon as that is above `most`.
    """
    cdef Py_ssize_t i, j, nearest, size = 0
    cdef double distance, least, total = 0
    cdef Past* past
    for i in range(count):
        total += pasts[i].mass
    for i in range(count):
        past, nearest, least = pasts + i, -1, INFINITY
        past.mass /= total
        for j in range(size):
            if contexts[j].origin == past.origin:
                distance = distance_between(&past.outlook, &contexts[j].outlook)
                if nearest < 0 or distance < least:
                    nearest, least = j, distance
        if nearest < 0 or past.mass * min(least, FARTHEST) > tolerance:
            if size == most:
                return most + 1
            contexts[size], nearest, size = past[0], size, size + 1
        else:
            contexts[nearest].mass += past.mass
        following[past.choice] = nearest
    return size


cdef inline double distance_between(const Outlook* a, const Outlook* b) noexcept nogil:
    cdef float total = 0
    cdef Py_ssize_t i
    for i in range(DIMENSIONS):
        total += (a.values[i] - b.values[i]) * (a.values[i] - b.values[i])
    return total / DIMENSIONS

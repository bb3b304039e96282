"""Counts states and transitions by recursion over the tree, without enumerating either."""

from ._rule cimport DELETE, END, INSERT, MATCH, START, WAIT, Branch, Rule, holds, states_of


def count_states(Rule rule not None, object one):
    """The number of collapsed states, in the arithmetic of `one`: an int or a Decimal.

    Four counts go up the tree. A subtree can be all waiting; follow an emitting parent;
    or hold the emitter, under an emitting parent or under a parent in S.
    """
    cdef const Branch* b
    cdef Py_ssize_t n
    cdef tuple nothing = (one, one, 0, 0)
    cdef dict below = {}  # only open nodes are kept, as the numbers can be huge
    # With M, D, I and W the node's numbers of states, and primes for its children's forest:
    #     wait = W wait'                          follow = M follow' + D wait'
    #     emit = I (follow' + emit') + M emit'    start = I (follow' + emit') + start'
    # In a forest, subtrees before the emitter's follow, or stay in S; those after it wait.
    for n in range(rule.tables.branches - 1, -1, -1):
        b = &rule.tables.branch[n]
        wait, follow, emit, start = below.pop(n, nothing)
        inserting = states_of(b, INSERT) * (follow + emit)
        matching = states_of(b, MATCH) * emit
        follow = states_of(b, MATCH) * follow + states_of(b, DELETE) * wait
        wait = states_of(b, WAIT) * wait
        if n == 0:
            return 2 + wait + follow + inserting + matching + start
        later_wait, later_follow, later_emit, later_start = below.get(b.parent, nothing)
        below[b.parent] = (
            wait * later_wait,
            follow * later_follow,
            (inserting + matching) * later_wait + follow * later_emit,
            (inserting + start) * later_wait + later_start,
        )


# A forest's pairs of (source, destination) are counted for each source case and each
# destination case.
cdef enum:  # the source: the parent is in S or emits, and the forest holds an inserter or not
    IN_START
    IN_START_WITH_INSERT
    FOLLOWING
    FOLLOWING_WITH_INSERT
    WAITING
    SOURCE_CASES

cdef enum:  # the destination
    TO_SAME  # the forest lies before m
    TO_FOLLOW
    TO_WAIT
    TO_END
    TO_EMITTER  # the forest holds m
    CASES


def count_transitions(Rule rule not None):
    """The number of allowed transitions."""
    cdef Py_ssize_t n, parent
    cdef list pairs, nothing = [0] * (SOURCE_CASES * CASES)
    cdef dict below = {}
    for source in (IN_START, FOLLOWING, WAITING):
        nothing[source * CASES:source * CASES + TO_EMITTER] = [1] * TO_EMITTER
    # forest(n and its later siblings) = side_by_side(subtree(n), forest(the later siblings)), and
    # subtree(n) = subtree_pairs(forest(n's children)). A transition is any pair but TO_SAME.
    for n in range(rule.tables.branches - 1, 0, -1):
        pairs = subtree_pairs(&rule.tables.branch[n], below.pop(n, nothing), False)
        parent = rule.tables.branch[n].parent
        below[parent] = side_by_side(pairs, below[parent]) if parent in below else pairs
    pairs = subtree_pairs(&rule.tables.branch[0], below.pop(0, nothing), True)
    return sum(pairs) - sum(pairs[TO_SAME::CASES])


cdef list subtree_pairs(const Branch* b, list children, bint root):
    """The counts for a node and its descendants, from those for its children's forest."""
    cdef list pairs = [0] * (SOURCE_CASES * CASES)
    cdef Py_ssize_t psi, psi_, inner, source, size = b.size
    cdef Py_ssize_t ways[INSERT + 1]
    cdef int chi
    for psi in range(size):
        chi = b.chi[psi]
        if chi == END:
            continue
        ways[END] = ways[WAIT] = ways[MATCH] = ways[DELETE] = ways[INSERT] = 0
        for psi_ in range(size):
            if holds(b, psi, psi_):
                ways[b.chi[psi_]] += 1
        source = IN_START if chi == START else FOLLOWING if chi & (MATCH | INSERT) else WAITING
        for inner in range(source, min(source + 2, <Py_ssize_t>SOURCE_CASES)):
            below = children[inner * CASES:(inner + 1) * CASES]
            same, follow, wait, end, emitter = below
            counts = (
                same,
                ways[MATCH] * follow + ways[DELETE] * wait,
                ways[WAIT] * wait,
                ways[END] * end,
                ways[INSERT] * follow + emitter,
            )
            if chi == INSERT:
                add(pairs, IN_START_WITH_INSERT, counts)
                if not root:
                    add(pairs, FOLLOWING_WITH_INSERT, counts)
            else:
                add(pairs, FOLLOWING if chi == DELETE else inner, counts)
    return pairs


cdef void add(list pairs, Py_ssize_t source, tuple counts) except *:
    cdef Py_ssize_t case
    for case in range(CASES):
        pairs[source * CASES + case] += counts[case]


cdef list side_by_side(list left, list right):
    """The counts for a subtree followed by its later siblings."""
    cdef list pairs = [0] * (SOURCE_CASES * CASES)
    cdef Py_ssize_t plain
    add(pairs, WAITING, joined(left, WAITING, right, WAITING))
    for plain in (IN_START, FOLLOWING):
        add(pairs, plain, joined(left, plain, right, plain))
        add(pairs, plain + 1, joined(left, plain, right, plain + 1))
        add(pairs, plain + 1, joined(left, plain + 1, right, WAITING))
    return pairs


cdef tuple joined(list left, Py_ssize_t i, list right, Py_ssize_t j):
    i *= CASES
    j *= CASES
    return (
        left[i + TO_SAME] * right[j + TO_SAME],
        left[i + TO_FOLLOW] * right[j + TO_FOLLOW],
        left[i + TO_WAIT] * right[j + TO_WAIT],
        left[i + TO_END] * right[j + TO_END],
        left[i + TO_SAME] * right[j + TO_EMITTER] + left[i + TO_EMITTER] * right[j + TO_WAIT],
    )

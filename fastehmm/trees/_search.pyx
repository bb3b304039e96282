"""Pruning on an unrooted tree that changes: one branch at a time gets its best length and shape.

Each inner node keeps one message, which points towards the branch last looked at. A change at that
branch spoils none of them, and a look at another turns only those on the way.

A class has the modes M = U' D, where D = diag(sqrt(f)) and D Q / D = U diag(decays) U'. Then

    P(t) x = x + (1 / D) U (expm1(decays t) M x)
    L(t)   = the sum over classes of weight (sum of f x y + sum of (M x) (M y) expm1(decays t))

for a site with x and y at a branch's ends. In this form, single precision keeps a short branch's
digits. A branch's score is the sum of the sites' log L(t), less t: an exponential prior, of mean 1,
without which a saturated branch would have no peak.
"""

cimport cython
from libc.math cimport exp, expm1f, fabs, log
from libc.stdint cimport uint8_t
from libc.string cimport memset

from ..ehmm._hints cimport cloned
from ._tiles cimport MOST_SYMBOLS, SITES, add_rows, multiply, scale_to, transform

import numpy as np

SITES_A_BLOCK = SITES

cdef float TOP = 2.0 ** 28, FLOOR = 2.0 ** -28  # of a message, so that four multiply within range
cdef float LEAST = 1e-34  # of a site's likelihood, whose terms can cancel
cdef double LONGEST_STEP = 1.5, CLOSE_ENOUGH = 0.02  # in log length
cdef int MOST_STEPS = 30
# In log likelihood:
cdef double LEAST_GAIN = 0.01  # of an interchange
cdef double BEYOND_DOUBT = 10.0  # a branch that is this much better than none is not interchanged


@cython.final
cdef class Search:
    """Leaves are the first nodes. `neighbours` and `lengths` are node x 3, with -1 for none.

    `letters` are leaf x block x site, and are rows of `profiles`, of which row 0 allows all. Each
    block is summed over its row of `classes`. The other arrays go by class.
    """

    cdef readonly Py_ssize_t[:, ::1] neighbours
    cdef readonly double[:, ::1] lengths
    cdef const uint8_t[:, :, ::1] letters
    cdef const Py_ssize_t[:, ::1] classes
    cdef const float[:, ::1] profiles, priors, decays
    cdef const float[:, :, ::1] to_modes, from_modes
    cdef const float[::1] weights
    cdef Py_ssize_t leaves, blocks, each, size
    cdef double shortest, longest
    cdef Py_ssize_t[::1] towards, stale
    cdef float[:, :, ::1] messages  # inner node x block x its tiles
    cdef uint8_t[:, ::1] held  # node x block: whether its message has any residue
    # The branch in hand: the four parts that meet at it, and its curve.
    cdef float[:, :, ::1] parts, factors
    cdef uint8_t[:, ::1] parts_held
    cdef float[:, ::1] terms, bases, room

    def __cinit__(
        self, *, neighbours, lengths, letters, profiles, classes, weights, frequencies, decays,
        vectors, double shortest, double longest,
    ):
        self.leaves, self.blocks, sites = letters.shape
        count, symbols = frequencies.shape
        self.each, self.size = classes.shape[1], symbols + -symbols % 4
        nodes, spare = 2 * self.leaves - 2, (0, self.size - symbols)
        if not (
            is_binary_tree(neighbours, self.leaves) and lengths.shape == (nodes, 3)
            and sites == SITES and letters.max(initial=0) < len(profiles) and self.each
            and len(classes) == self.blocks and ((0 <= classes) & (classes < count)).all()
            and decays.shape == frequencies.shape == vectors.shape[:2] and len(weights) == count
            and 0 < symbols == vectors.shape[2] == profiles.shape[1] <= MOST_SYMBOLS
        ):
            raise ValueError("the arrays do not fit together")

        def padded(array, axes=1):
            widths = [(0, 0)] + [spare] * axes
            return np.ascontiguousarray(np.pad(array, widths), np.float32)

        roots = np.sqrt(frequencies)[:, :, None]
        self.to_modes = padded((vectors * roots).transpose(0, 2, 1), 2)
        self.from_modes, self.decays = padded(vectors / roots, 2), padded(decays)
        self.priors, self.profiles = padded(frequencies * weights[:, None]), padded(profiles * TOP)
        self.weights, self.classes, self.letters = weights.astype(np.float32), classes, letters
        self.neighbours, self.lengths = neighbours.copy(), lengths.copy()
        self.shortest, self.longest = shortest, longest
        self.towards, self.stale = np.full(nodes, -1, np.intp), np.empty(2 * nodes, np.intp)
        tiles = self.each * self.size * SITES
        self.messages = np.empty((self.leaves - 2, self.blocks, tiles), np.float32)
        self.held = np.pad(letters.any(axis=2), ((0, self.leaves - 2), (0, 0))).view(np.uint8)
        self.parts = np.empty((4, self.blocks, tiles), np.float32)
        self.parts_held = np.empty((4, self.blocks), np.uint8)
        self.terms = np.empty((self.blocks, tiles), np.float32)
        self.bases = np.empty((self.blocks, SITES), np.float32)
        self.factors = np.empty((3, count, self.size), np.float32)
        self.room = np.empty((3, tiles), np.float32)

    def improve(self, Py_ssize_t a, Py_ssize_t b, Py_ssize_t fixed):
        """Gives a branch its best length, in the best of the three ways to pair the subtrees
        around it. `b` keeps its neighbour `fixed`.

        Returns the gain, and the neighbours that left `a` and `b`, or -1.
        """
        if not (0 <= min(a, b) and max(a, b) < len(self.towards) and slot(self, a, b) < 3):
            raise ValueError("no branch joins these nodes")
        if b >= self.leaves and (fixed == a or slot(self, b, fixed) == 3):
            raise ValueError("the fixed node is no other neighbour")
        cdef Py_ssize_t[2] moved = [-1, -1]
        cdef double gain = 0
        with nogil:
            improve_branch(self, a, b, fixed, &gain, moved)
        return gain, moved[0], moved[1]


cdef bint is_binary_tree(neighbours, Py_ssize_t leaves):
    nodes = 2 * leaves - 2
    if leaves < 2 or neighbours.shape != (nodes, 3):
        return False
    near, reached = neighbours.tolist(), [(0, -1)]
    for node, source in reached:
        own = near[node][:1 if node < leaves else 3]
        if len(reached) > nodes or min(own) < 0 or max(own) >= nodes or node and source not in own:
            return False
        reached += [(other, node) for other in own if other != source]
    return len(reached) == len({node for node, _ in reached}) == nodes


cdef inline Py_ssize_t slot(Search s, Py_ssize_t node, Py_ssize_t near) noexcept nogil:
    """Or 3, if it is no neighbour."""
    cdef Py_ssize_t k
    for k in range(1 if node < s.leaves else 3):
        if s.neighbours[node, k] == near:
            return k
    return 3


cdef cloned improve_branch(
    Search s, Py_ssize_t a, Py_ssize_t b, Py_ssize_t fixed, double* gain, Py_ssize_t* moved
) noexcept nogil:
    """Parts 0 and 1 are at `a`, and 2 and 3 at `b`. Part 3 is the fixed one."""
    cdef Py_ssize_t[4] senders
    cdef Py_ssize_t k, partner = 1
    cdef double length = s.lengths[a, slot(s, a, b)], peak, score, before, best
    others(s, a, b, -1, senders)
    others(s, b, a, fixed, senders + 2)
    turn_towards(s, a, b)
    for k in range(4):
        receive(s, senders[k], a if k < 2 else b, k)
    if is_informed(s):
        set_curve(s, 1)
        before, peak = score_at(s, length), peak_from(s, length)
        best = score_at(s, peak)
        best, length = (best, peak) if best > before else (before, length)
        if min(a, b) >= s.leaves and best < score_at(s, s.shortest) + BEYOND_DOUBT:
            for k in range(2, 4):
                set_curve(s, k)
                peak = peak_from(s, length)
                score = score_at(s, peak)
                if score > best + LEAST_GAIN:
                    best, length, partner = score, peak, k
        gain[0] = best - before
    s.lengths[a, slot(s, a, b)] = s.lengths[b, slot(s, b, a)] = length
    # Part 2 goes to `a`: in place of 1 if it is to be with 0, and in place of 0 if 3 is.
    k = 0 if partner == 3 else 1
    if partner != 1:
        moved[0], moved[1] = senders[k], senders[2]
        interchange(s, a, b, senders[k], senders[2])
    keep(s, a, b, 1 - k, k if partner == 1 else 2)
    keep(s, b, a, 3, 2 if partner == 1 else k)
    return 0


cdef inline void others(
    Search s, Py_ssize_t node, Py_ssize_t but, Py_ssize_t last, Py_ssize_t* found
) noexcept nogil:
    """Its two other neighbours. A leaf has itself, and -1."""
    found[0], found[1] = node, -1
    if node >= s.leaves:
        found[0] = s.neighbours[node, (slot(s, node, but) + 1) % 3]
        found[1] = s.neighbours[node, (slot(s, node, but) + 2) % 3]
        if found[0] == last:
            found[0], found[1] = found[1], found[0]


cdef inline void interchange(
    Search s, Py_ssize_t a, Py_ssize_t b, Py_ssize_t from_a, Py_ssize_t from_b
) noexcept nogil:
    cdef Py_ssize_t i = slot(s, a, from_a), j = slot(s, b, from_b)
    s.neighbours[a, i], s.neighbours[b, j] = from_b, from_a
    s.lengths[a, i], s.lengths[b, j] = s.lengths[b, j], s.lengths[a, i]
    s.neighbours[from_a, slot(s, from_a, a)] = s.towards[from_a] = b
    s.neighbours[from_b, slot(s, from_b, b)] = s.towards[from_b] = a


cdef inline void turn_towards(Search s, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Renews the messages that point elsewhere, the farthest first."""
    cdef Py_ssize_t[2] senders
    cdef Py_ssize_t k, node, at = 0, count = 4
    s.stale[0], s.stale[1], s.stale[2], s.stale[3] = a, b, b, a
    while at < count:
        node = s.stale[at]
        others(s, node, s.stale[at + 1], -1, senders)
        for k in range(2):
            if senders[k] >= s.leaves and s.towards[senders[k]] != node:
                s.stale[count], s.stale[count + 1] = senders[k], node
                count += 2
        at += 2
    for at in range(count - 2, 2, -2):
        others(s, s.stale[at], s.stale[at + 1], -1, senders)
        for k in range(2):
            receive(s, senders[k], s.stale[at], k)
        keep(s, s.stale[at], s.stale[at + 1], 0, 1)


cdef inline void keep(
    Search s, Py_ssize_t node, Py_ssize_t to, Py_ssize_t first, Py_ssize_t second
) noexcept nogil:
    """An inner node's message becomes the product of two parts."""
    cdef Py_ssize_t block
    cdef float* out
    if node < s.leaves:
        return
    s.towards[node] = to
    for block in range(s.blocks):
        s.held[node, block] = s.parts_held[first, block] | s.parts_held[second, block]
        if s.held[node, block]:
            out = &s.messages[node - s.leaves, block, 0]
            product(s, block, first, second, out)
            scale_to(TOP, out, s.each * s.size)


cdef inline void product(
    Search s, Py_ssize_t block, Py_ssize_t first, Py_ssize_t second, float* out
) noexcept nogil:
    """A part with no residue is TOP throughout."""
    cdef Py_ssize_t i, count = s.each * s.size * SITES
    cdef const float* own = &s.parts[first if s.parts_held[first, block] else second, block, 0]
    if s.parts_held[first, block] and s.parts_held[second, block]:
        multiply(own, &s.parts[second, block, 0], out, s.each * s.size)
    elif s.parts_held[first, block] or s.parts_held[second, block]:
        for i in range(count):
            out[i] = own[i] * TOP
    else:
        for i in range(count):
            out[i] = TOP * TOP


cdef inline void receive(
    Search s, Py_ssize_t sender, Py_ssize_t node, Py_ssize_t part
) noexcept nogil:
    """A part becomes a neighbour's message at this end of their branch, or a leaf's own."""
    cdef Py_ssize_t block, k, c, i, m, area = s.size * SITES
    cdef float* modes = &s.room[1, 0]
    cdef const float* tile
    cdef float* out
    cdef float factor
    if sender >= 0:
        move_to(s, 0 if sender == node else s.lengths[node, slot(s, node, sender)], False)
    for block in range(s.blocks):
        s.parts_held[part, block] = sender >= 0 and s.held[sender, block]
        if not s.parts_held[part, block]:
            continue
        if sender < s.leaves:
            spell(s, sender, block, &s.room[0, 0])
        for k in range(s.each):
            c, out, tile = s.classes[block, k], &s.parts[part, block, k * area], &s.room[0, 0]
            if sender >= s.leaves:
                tile = &s.messages[sender - s.leaves, block, k * area]
            if sender == node:
                memset(out, 0, area * sizeof(float))
            else:
                transform(&s.to_modes[c, 0, 0], tile, modes, s.size)
                for m in range(s.size):
                    factor = s.factors[0, c, m]
                    for i in range(SITES):
                        modes[m * SITES + i] *= factor
                transform(&s.from_modes[c, 0, 0], modes, out, s.size)
            for i in range(area):
                out[i] = max(out[i] + tile[i], FLOOR)


cdef inline void spell(Search s, Py_ssize_t leaf, Py_ssize_t block, float* tile) noexcept nogil:
    cdef Py_ssize_t site, a
    cdef const float* profile
    for site in range(SITES):
        profile = &s.profiles[s.letters[leaf, block, site], 0]
        for a in range(s.size):
            tile[a * SITES + site] = profile[a]


cdef inline bint is_informed(Search s) noexcept nogil:
    """Whether some block has residues on both sides of the branch."""
    cdef Py_ssize_t block
    for block in range(s.blocks):
        if s.parts_held[0, block] | s.parts_held[1, block]:
            if s.parts_held[2, block] | s.parts_held[3, block]:
                return True
    return False


cdef inline bint is_telling(Search s, Py_ssize_t block) noexcept nogil:
    """A block with residues in one part alone is the same in any shape."""
    cdef Py_ssize_t part, count = 0
    for part in range(4):
        count += s.parts_held[part, block]
    return count > 1


cdef inline void set_curve(Search s, Py_ssize_t partner) noexcept nogil:
    """That of the branch with part 0 and this one at an end."""
    cdef Py_ssize_t block, k, c, area = s.size * SITES
    cdef float* x = &s.room[0, 0]
    cdef float* y = &s.room[1, 0]
    cdef float* spare = &s.room[2, 0]
    cdef float* terms
    for block in range(s.blocks):
        if not is_telling(s, block):
            continue
        product(s, block, 0, partner, x)
        product(s, block, 2 if partner == 1 else 1, 2 if partner == 3 else 3, y)
        memset(&s.bases[block, 0], 0, SITES * sizeof(float))
        for k in range(s.each):
            c, terms = s.classes[block, k], &s.terms[block, k * area]
            multiply(x + k * area, y + k * area, spare, s.size)
            add_rows(&s.priors[c, 0], spare, &s.bases[block, 0], s.size)
            transform(&s.to_modes[c, 0, 0], x + k * area, terms, s.size)
            transform(&s.to_modes[c, 0, 0], y + k * area, spare, s.size)
            multiply(terms, spare, terms, s.size)


cdef inline void move_to(Search s, double length, bint weighted) noexcept nogil:
    """`factors` become those of the terms in L, t L' and t^2 L''."""
    cdef Py_ssize_t c, m
    cdef float exponent, change, weight
    for c in range(s.decays.shape[0]):
        weight = s.weights[c] if weighted else 1
        for m in range(s.size):
            exponent = s.decays[c, m] * <float>length
            change = expm1f(exponent)
            s.factors[0, c, m] = weight * change
            s.factors[1, c, m] = weight * (1 + change) * exponent
            s.factors[2, c, m] = s.factors[1, c, m] * exponent


cdef inline void at_block(Search s, Py_ssize_t block, Py_ssize_t order, float* sums) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(SITES):
        sums[k] = 0 if order else s.bases[block, k]
    for k in range(s.each):
        add_rows(
            &s.factors[order, s.classes[block, k], 0], &s.terms[block, k * s.size * SITES], sums,
            s.size,
        )


cdef inline double score_at(Search s, double length) noexcept nogil:
    cdef float[SITES] likelihoods
    cdef Py_ssize_t block, site
    cdef double total = -length, even, odd
    move_to(s, length, True)
    for block in range(s.blocks):
        if is_telling(s, block):
            at_block(s, block, 0, likelihoods)
            even = odd = 1
            for site in range(0, SITES, 2):
                even *= max(likelihoods[site], LEAST)
                odd *= max(likelihoods[site + 1], LEAST)
            total += log(even) + log(odd)
    return total


cdef inline void differentiate(Search s, double length, double* slopes) noexcept nogil:
    """The score's first and second derivatives by the log length."""
    cdef float[SITES] likelihoods, firsts, seconds
    cdef double[2][SITES] sums
    cdef Py_ssize_t block, site
    cdef float inverse, first
    memset(sums, 0, sizeof(sums))
    move_to(s, length, True)
    for block in range(s.blocks):
        if is_telling(s, block):
            at_block(s, block, 0, likelihoods)
            at_block(s, block, 1, firsts)
            at_block(s, block, 2, seconds)
            for site in range(SITES):
                inverse = <float>1 / max(likelihoods[site], LEAST)
                inverse = inverse if likelihoods[site] > LEAST else <float>0
                first = firsts[site] * inverse
                sums[0][site] += first
                sums[1][site] += first + seconds[site] * inverse - first * first
    slopes[0] = slopes[1] = -length
    for site in range(SITES):
        slopes[0] += sums[0][site]
        slopes[1] += sums[1][site]


cdef inline double peak_from(Search s, double start) noexcept nogil:
    """By Newton's method on the log length, within a bracket that narrows."""
    cdef double least = log(s.shortest), most = log(s.longest)
    cdef double at = min(max(log(max(start, s.shortest)), least), most)
    cdef double below = least - 1, above = most + 1, step, before
    cdef double[2] slopes
    for _ in range(MOST_STEPS):
        differentiate(s, exp(at), slopes)
        if slopes[0] > 0:
            below, step = at, LONGEST_STEP
        else:
            above, step = at, -LONGEST_STEP
        if fabs(slopes[0]) < -slopes[1] * LONGEST_STEP:
            step = -slopes[0] / slopes[1]
        if not below <= at + step <= above:
            step = (below + above) / 2 - at
        before, at = at, min(max(at + step, least), most)
        if fabs(at - before) < CLOSE_ENOUGH:
            break
    return min(max(exp(at), s.shortest), s.longest)

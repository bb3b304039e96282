"""A trellis is the ways through some doubtful steps, in layers. An edge is one branch's move.

It holds either all the branches of a small group, or one branch. Then it hears from the other
branches at its two ends, and tells them what it has found.
"""

from libc.math cimport INFINITY, fabs, log
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from ..ehmm._buffer cimport reserved
from ..ehmm._random cimport uniform
from ._doubts cimport OPEN_ABOVE, SHARED

cdef double LEAST_BELIEF = 1e-30
cdef double[2] SILENCE = [1, 1]  # what is heard of a cell that is not shared


cdef void release(Trellis* t) noexcept nogil:
    free(t.layers)
    free(t.edges)
    free(t.above.message)
    free(t.own.message)


cdef void release_scratch(Scratch* scratch) noexcept nogil:
    cdef size_t i
    for i in range(sizeof(Scratch) // sizeof(Buffer)):
        free((<Buffer*>scratch)[i].data)


cdef void* copied(const void* data, Py_ssize_t size) except NULL nogil:
    """Memory of the caller's own. With no `data`, it is left unset."""
    cdef void* own = malloc(size + 1)
    if own == NULL:
        with gil:
            raise MemoryError
    return memcpy(own, data, size) if data != NULL else own


cdef int adopt(Trellis* t, Scratch* scratch) except -1 nogil:
    """Takes the layers and edges that were built in `scratch`."""
    free(t.layers)
    free(t.edges)
    t.layers, t.edges = NULL, NULL
    t.layers = <Layer*>copied(scratch.layers.data, (t.size + 2) * sizeof(Layer))
    t.edges = <Edge*>copied(scratch.edges.data, edge_count(t) * sizeof(Edge))
    return 0


cdef int hear(const End* end, Buffer* heard, double least) except -1 nogil:
    """The other branches' messages are the belief without this one's."""
    if end.contexts == NULL:
        return 0
    cdef Py_ssize_t i, count = choice_count(end.contexts)
    cdef double* weights = <double*>reserved(heard, 8 * count)
    for i in range(count):
        weights[i] = max(end.contexts.belief[i] / end.message[i], least)
    return 0


cdef inline double* at_cell(
    const End* end, bint is_open, Py_ssize_t* cell, Py_ssize_t way, void* by_choice,
    double* otherwise,
) noexcept nogil:
    """The entries of a step's cell. Called for each step in turn, it moves `cell` that `way`."""
    if end.contexts == NULL or not is_open:
        return otherwise
    cell[0] += way
    return <double*>by_choice + end.contexts.first[cell[0] - way]


cdef int forward(Trellis* t, const Branches* branches, Scratch* scratch, bint best) except -1 nogil:
    """After `hear`. Sets `log_weight`. Returns the number of steps that some way gets through."""
    cdef double* weight = <double*>reserved(&scratch.shares, 8 * edge_count(t))
    cdef double* alpha = <double*>reserved(&scratch.alphas, 8 * state_count(t))
    cdef double* scales = <double*>reserved(&scratch.scales, 8 * t.size)
    cdef Py_ssize_t k, e, i, cell_above = 0, own_cell = 0
    cdef const double* table
    cdef const double* above
    cdef const double* own
    cdef const double* source
    cdef double* target
    cdef Edge edge
    cdef double value, top, log_scale = 0
    memset(alpha, 0, 8 * state_count(t))
    alpha[0], t.log_weight = 1, -INFINITY
    # weight(edge) = υ(move) · heard(parent's choice) · heard(own choice)
    # α[k + 1](target) = Σ α[k](source) · weight(edge), over step k's edges; or max for Σ.
    for k in range(t.size):
        table = branches.weights + t.steps[k].node * branches.moves
        above = at_cell(
            &t.above, t.steps[k].flags & OPEN_ABOVE, &cell_above, 1, scratch.above.data, SILENCE
        )
        own = at_cell(&t.own, t.steps[k].flags & SHARED, &own_cell, 1, scratch.own.data, SILENCE)
        source, target = alpha + t.layers[k].first_state, alpha + t.layers[k + 1].first_state
        top = 0
        for e in range(t.layers[k].first_edge, t.layers[k + 1].first_edge):
            edge = t.edges[e]
            weight[e] = table[edge.move] * above[edge.above] * own[edge.own]
            value = source[edge.source] * weight[e]
            top = max(top, value)
            if best:
                target[edge.target] = max(target[edge.target], value)
            else:
                target[edge.target] += value
        if not 1e-305 < top < INFINITY:
            return k
        scales[k] = 1
        if not 1e-20 < top < 1e20:
            scales[k], log_scale = 1 / top, log_scale + log(top)
            for i in range(layer_size(t, k + 1)):
                target[i] *= scales[k]
    t.log_weight = log_scale + log(alpha[state_count(t) - 1])
    return t.size


cdef int backward(const Trellis* t, Scratch* scratch, bint best) except -1 nogil:
    """After `forward`. Leaves the edges' shares, and the choices' in place of what was heard.

    With `best`, a share is the best way through the edge over the best.
    """
    cdef double* share = <double*>scratch.shares.data
    cdef double* betas = <double*>reserved(&scratch.betas, 8 * state_count(t))
    cdef const double* alpha
    cdef const double* later
    cdef double* beta
    cdef double* above
    cdef double* own
    cdef double[4] unheard = [0, 0, 0, 0]
    cdef Py_ssize_t k, e
    cdef Py_ssize_t cell_above = cleared(&t.above, &scratch.above)
    cdef Py_ssize_t own_cell = cleared(&t.own, &scratch.own)
    cdef Edge edge
    cdef double value, scale, part
    memset(betas, 0, 8 * state_count(t))
    betas[state_count(t) - 1] = 1 / (<double*>scratch.alphas.data)[state_count(t) - 1]
    # β[k](source) = Σ weight(edge) · β[k + 1](target), scaled so that Σ α[k] β[k] = 1.
    # share(edge) = α[k](source) · weight(edge) · β[k + 1](target)
    # share(choice) = Σ share(edge), over the edges that make it; or max for each Σ.
    for k in range(t.size - 1, -1, -1):
        alpha = <double*>scratch.alphas.data + t.layers[k].first_state
        beta, later = betas + t.layers[k].first_state, betas + t.layers[k + 1].first_state
        scale = (<double*>scratch.scales.data)[k]
        above = at_cell(
            &t.above, t.steps[k].flags & OPEN_ABOVE, &cell_above, -1, scratch.above.data, unheard
        )
        own = at_cell(
            &t.own, t.steps[k].flags & SHARED, &own_cell, -1, scratch.own.data, unheard + 2
        )
        for e in range(t.layers[k].first_edge, t.layers[k + 1].first_edge):
            edge = t.edges[e]
            value = min(share[e] * scale * later[edge.target], 1e300)  # reached only where α is 0
            part = share[e] = alpha[edge.source] * value
            if best:
                beta[edge.source] = max(beta[edge.source], value)
                above[edge.above] = max(above[edge.above], part)
                own[edge.own] = max(own[edge.own], part)
            else:
                beta[edge.source] += value
                above[edge.above] += part
                own[edge.own] += part
    return 0


cdef inline Py_ssize_t cleared(const End* end, Buffer* by_choice) noexcept nogil:
    """Returns the last cell."""
    if end.contexts == NULL:
        return 0
    memset(by_choice.data, 0, 8 * choice_count(end.contexts))
    return end.contexts.cells - 1


cdef void tell(Trellis* t, const Scratch* scratch, Manner manner) noexcept nogil:
    """After `backward`: makes the beliefs at both ends agree with the choices' shares."""
    t.change_seen = believe(&t.above, <double*>scratch.above.data, manner)
    t.change_seen += believe(&t.own, <double*>scratch.own.data, manner)


cdef double believe(End* end, const double* shares, Manner manner) noexcept nogil:
    """Returns how much of the contexts' change this trellis has now taken in."""
    if end.contexts == NULL:
        return 0
    cdef double* belief = end.contexts.belief
    cdef Py_ssize_t context, i
    cdef double total, new, change = 0
    # belief(choice) = share(choice) / share(its context), and the message moves in proportion.
    for context in range(choice_count(end.contexts) // 2):
        i = 2 * context
        total = max(shares[i], shares[i + 1]) if manner == BEST else shares[i] + shares[i + 1]
        if total < 1e-200:
            continue
        for i in range(2 * context, 2 * context + 2):
            if manner == BUILDING and not shares[i]:
                belief[i] = 0
            elif belief[i]:
                new = max(shares[i] / total, LEAST_BELIEF)
                change = max(change, fabs(new - belief[i]) * total)
                if manner == DAMPED:
                    new = (new + belief[i]) / 2
                end.message[i] *= new / belief[i]
                belief[i] = new
    end.contexts.change += change
    return end.contexts.change - change * (manner == DAMPED)


cdef int thin(Trellis* t, Scratch* scratch, double floor) except -1 nogil:
    """After `backward`: drops the edges whose share is below `floor`, but each state's best."""
    cdef const double* share = <double*>scratch.shares.data
    cdef int32_t* sources = <int32_t*>reserved(&scratch.keys, 4 * state_count(t))
    cdef int32_t* targets
    cdef double* heaviest = <double*>scratch.betas.data
    cdef Py_ssize_t k, e, i, size, kept = 0, start = 0, old_size = 1, old_start = 1
    cdef Edge edge
    memset(sources, 0, 4 * state_count(t))
    sources[0] = 1
    # `sources` has 1 + the new number of each state of layer k, or 0 if no kept edge reaches it.
    for k in range(t.size):
        memset(heaviest, 0, 8 * old_size)
        targets, size = sources + old_size, 0
        old_size, old_start = t.layers[k + 2].first_state - old_start, t.layers[k + 2].first_state
        for e in range(start, t.layers[k + 1].first_edge):
            heaviest[t.edges[e].source] = max(heaviest[t.edges[e].source], share[e])
        for e in range(start, t.layers[k + 1].first_edge):
            edge = t.edges[e]
            if sources[edge.source] and 0 < share[e] >= min(floor, heaviest[edge.source]):
                edge.source, targets[edge.target] = sources[edge.source] - 1, 1
                t.edges[kept], kept = edge, kept + 1
        for i in range(old_size):
            size += targets[i]
            targets[i] *= size
        for e in range(t.layers[k].first_edge, kept):
            t.edges[e].target = targets[t.edges[e].target] - 1
        start, t.layers[k + 1].first_edge = t.layers[k + 1].first_edge, kept
        t.layers[k + 2].first_state, sources = t.layers[k + 1].first_state + size, targets
    cdef void* shrunk = realloc(t.edges, kept * sizeof(Edge) + 1)
    if shrunk != NULL:
        t.edges = <Edge*>shrunk
    return 0


cdef double trace(
    const Trellis* t, const Scratch* scratch, bint best, uint64_t* stream, uint16_t* moves
) noexcept nogil:
    """After a `forward` that got through: each step's move, on the best way or on one drawn.

    Returns the log of that way's share in the trellis.
    """
    cdef Py_ssize_t k, e, chosen, at = 0
    cdef const double* alpha
    cdef double value, total, log_share = -t.log_weight
    # Of the edges into the state at hand, take the one with the most α[k](source) · weight,
    # or draw one in proportion to that.
    for k in range(t.size - 1, -1, -1):
        alpha = <double*>scratch.alphas.data + t.layers[k].first_state
        chosen, total = t.layers[k].first_edge, 0
        for e in range(t.layers[k].first_edge, t.layers[k + 1].first_edge):
            if t.edges[e].target == at:
                value = alpha[t.edges[e].source] * (<double*>scratch.shares.data)[e]
                if value > total if best else uniform(stream) * (total + value) < value:
                    chosen = e
                total = max(total, value) if best else total + value
        moves[k], at = t.edges[chosen].move, t.edges[chosen].source
        log_share += log((<double*>scratch.shares.data)[chosen])
    return log_share

# Felsenstein's pruning, step by step. A caller chooses only which cells, and in what order.
#
# A cell is a residue of node n, with symbol b, under a residue of its parent, with symbol a. Given
# the column's class k, with table P = P[n, k], frequencies f = f[k] and weight w[k]:
#
#   up     inside[b]    = seen[b] x the product of the children's message[b]     combine
#          message[a]   = sum over b of P[a, b] inside[b]                        send
#   top    total[k]     = sum over b of f[b] inside[b]                           total_at_top
#          likelihood   = sum over k of w[k] total[k]                            shares_from_logs
#          posterior[b] = (w[k] total[k] / likelihood) f[b] inside[b] / total[k] posterior_at_top
#   down   ratio[a]     = the parent's posterior[a] / message[a]                 ratios_of
#          slope[a, b] += ratio[a] inside[b]                                     count
#          posterior[b] = inside[b] x the sum over a of ratio[a] P[a, b]         step_down
#
# Posteriors are joint with the class. `slope` is d log(likelihood) / d P, and P x slope is the
# table's expected uses. No step down depends on the scale of `inside`, so any factor can be taken
# out on the way up. The steps at the top also serve all classes at once, with w[k] f[k, b] for f.

from libc.math cimport INFINITY, exp, log

from ._vectors cimport Product, add_multiple, dot, multiply, multiply_out, real, times_matrix


cdef inline double divisor(double value) noexcept nogil:
    """What is impossible has a posterior of zero, not NaN."""
    return max(value, 1e-305)


# Up


cdef inline Py_ssize_t only_symbol(Py_ssize_t size, const double* inside) noexcept nogil:
    """The symbol that has 1 where all others have 0, or -1. Steps are shorter for those."""
    cdef Py_ssize_t b, only = -1
    for b in range(size):
        if inside[b] != 0:
            if inside[b] != 1 or only >= 0:
                return -1
            only = b
    return only


cdef inline const real* send(
    Py_ssize_t size, const real* inside, Py_ssize_t only, const real* transposed, real* room
) noexcept nogil:
    """The message: in `room` or, for an `only` symbol, in the table itself."""
    if only >= 0:
        return transposed + only * size
    times_matrix(size, inside, transposed, room)
    return room


cdef inline void combine(Py_ssize_t size, real* inside, const real* message) noexcept nogil:
    multiply(size, inside, message)


# Range. There are three ways to stay in it: rescale each class now and then; keep logs, where a
# symbol can fall far behind and still win; or, for a search, give every message a total of 1.


cdef inline double rescale(
    Py_ssize_t size, double* inside, const double* frequencies
) noexcept nogil:
    """Leaves numbers of a safe size, and returns the log of the factor taken out."""
    cdef Py_ssize_t b
    cdef double total = total_at_top(size, <const double*>inside, frequencies)
    if total > 1e-30 or total == 0:
        return 0
    for b in range(size):
        inside[b] /= total
    return log(total)


cdef inline double from_logs(
    Py_ssize_t size, const double* logs, double least, double* values
) noexcept nogil:
    """Numbers up to 1, and at `least` if possible at all. Returns the log of the factor."""
    cdef Py_ssize_t b
    cdef double top = -INFINITY
    for b in range(size):
        top = max(top, logs[b])
    for b in range(size):
        values[b] = max(exp(logs[b] - top), least) if logs[b] > -INFINITY else 0
    return top


cdef inline void combine_logs(
    Py_ssize_t size, double* logs, const double* message, double log_factor
) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(size):
        logs[a] += log(message[a]) + log_factor


cdef inline void send_logs(
    Py_ssize_t size, const double* logs, const double* transposed, double* above, double* room
) noexcept nogil:
    """`send` and `combine`, from logs to logs, for any table. `room` holds two vectors."""
    cdef Py_ssize_t a, b
    cdef double top = from_logs(size, logs, 0, room)
    cdef Py_ssize_t only = only_symbol(size, room)
    cdef const double* message = send(size, <const double*>room, only, transposed, room + size)
    for a in range(size):
        if message[a] >= 1e-280:
            combine_logs(1, above + a, message + a, top)
            continue
        # The table may pass on nothing but the symbols that underflowed.
        for b in range(size):
            room[b] = -INFINITY
            if transposed[b * size + a] > 0 and logs[b] > -INFINITY:
                room[b] = log(transposed[b * size + a]) + logs[b]
        above[a] += shares_from_logs(size, room, 0)


cdef inline void send_normalised(
    Py_ssize_t classes, Py_ssize_t size, const real* inside, const real* transposed,
    const real* priors, real least, real* messages,
) noexcept nogil:
    """Every class's message, scaled to a total of 1 under `priors`, and raised by `least`."""
    cdef Py_ssize_t k, a
    cdef real total = 0
    for k in range(classes):
        a = k * size
        send(size, inside + a, -1, transposed + a * size, messages + a)
        total += total_at_top(size, <const real*>messages + a, priors + a)
    total = 1 / max(total, <real>(1e-30 if real is float else 1e-100))
    for k in range(classes):
        for a in range(size):
            messages[k * size + a] = messages[k * size + a] * total + least


# The top


cdef inline real total_at_top(
    Py_ssize_t size, const real* inside, const real* frequencies
) noexcept nogil:
    return dot(size, inside, frequencies)


cdef inline double shares_from_logs(Py_ssize_t size, double* terms, double least) noexcept nogil:
    """Turns the logs of a sum's terms into their shares of it, and returns the sum's log."""
    cdef Py_ssize_t k
    cdef double top = from_logs(size, terms, least, terms), total = 0
    for k in range(size):
        total += terms[k]
    for k in range(size):
        terms[k] /= divisor(total)
    return top + log(total)


cdef inline void posterior_at_top(
    Py_ssize_t size, const double* inside, const double* frequencies, double share,
    double* posterior,
) noexcept nogil:
    """It totals `share`. It may overwrite `inside`."""
    cdef Py_ssize_t b
    share /= divisor(total_at_top(size, inside, frequencies))
    for b in range(size):
        posterior[b] = frequencies[b] * share * inside[b]


# Down


cdef inline void ratios_of(
    Py_ssize_t size, const double* above, const double* message, double* ratios
) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(size):
        ratios[a] = above[a] / divisor(message[a])


cdef inline void count(
    Py_ssize_t size, const double* ratios, const double* inside, Py_ssize_t only, double* slopes
) noexcept nogil:
    """`slopes` is transposed: the child's symbol x the parent's."""
    cdef Py_ssize_t b
    if only >= 0:
        add_multiple(size, slopes + only * size, 1, ratios)
    else:
        for b in range(size):
            add_multiple(size, slopes + b * size, inside[b], ratios)


cdef inline void step_down(
    Py_ssize_t size, const double* ratios, const double* table, double* inside, double* room
) noexcept nogil:
    """Turns `inside` into the posterior."""
    times_matrix(size, ratios, table, room)
    multiply(size, inside, <const double*>room)


# The same for several cells, whose vectors of four or more symbols lie end to end.


cdef inline void each_times_matrix(
    Py_ssize_t size, Py_ssize_t cells, const double* vectors, const double* matrix, double* out
) noexcept nogil:
    """The sums in `send` and in `step_down`."""
    multiply_out(Product(size, size, vectors, size, 1, matrix, out, False), cells)


cdef inline void count_each(
    Py_ssize_t size, Py_ssize_t cells, const double* ratios, const double* inside, double* slopes
) noexcept nogil:
    multiply_out(Product(size, cells, inside, 1, size, ratios, slopes, True), size)


# Among many symbols, a posterior has few that matter.


cdef inline Py_ssize_t count_above(
    Py_ssize_t size, const double* posterior, double least
) noexcept nogil:
    cdef Py_ssize_t a, found = 0
    for a in range(size):
        found += posterior[a] > least
    return found


cdef inline void descend_sparsely(
    Py_ssize_t size, const double* above, const double* ratios, const double* table, double least,
    double* inside, double* slopes, double* room,
) noexcept nogil:
    """`step_down` and, if there are `slopes`, `count`: for the posteriors above `least`."""
    cdef Py_ssize_t a, b
    for b in range(size):
        room[b] = 0
    for a in range(size):
        if above[a] > least:
            add_multiple(size, room, ratios[a], table + a * size)
    if slopes != NULL:
        for b in range(size):
            if inside[b] * room[b] > least:
                add_multiple(size, slopes + b * size, inside[b], ratios)
    multiply(size, inside, <const double*>room)

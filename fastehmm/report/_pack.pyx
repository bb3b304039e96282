"""A node's row and posteriors as the bytes that family.js reads.

In both, a byte from 128 up skips 1 to 128 columns, and nothing stands for the last skip.
"""

from libc.stdint cimport int32_t, uint8_t

from ..history._cells cimport GAP, MISSING, Cells, Row

cdef enum:
    SKIP = 128
    ENTRY = 5
    LONGEST_RUN = 255


def pack_letters(Cells history not None, Py_ssize_t n, extent):
    """Node n's row without its gaps, which are `?` outside its `extent`.

    A `?` is followed by the length of its run.
    """
    if not 0 <= n < history.nodes:
        raise IndexError(f"there is no node {n}")
    cdef Row row = history.row_of(n)
    cdef Py_ssize_t i, c, start, stop, unknown, after = 0, width = history.width
    start = min(max(extent.start, 0), width)
    stop = min(max(extent.stop, start), width)
    cdef bytearray packed = bytearray(4 * row.size + 3 * width // SKIP + 8)
    cdef uint8_t* first = packed
    cdef uint8_t* end = first
    cdef uint8_t* run = NULL  # the length of the last run of `?`
    # Invariant: the bytes before `end` stand for the columns before `after`.
    for i in range(row.size + 1):
        c = row.columns[i] if i < row.size else width
        if i < row.size and row.letters[i] == GAP:
            continue
        if after < start:
            unknown = min(c, start) - after
            end, after = put_missing(end, unknown, &run), after + unknown
        if c > stop:
            end, after = skip(end, stop - after), max(after, stop)
            end, after = put_missing(end, c - after, &run), c
        if i == row.size:
            break
        end, after = skip(end, c - after), c + 1
        if row.letters[i] == MISSING:
            end = put_missing(end, 1, &run)
        else:
            end[0] = row.letters[i]
            end += 1
    return first[:end - first]


cdef inline uint8_t* put_missing(uint8_t* end, Py_ssize_t columns, uint8_t** run) noexcept:
    cdef Py_ssize_t taken
    while columns > 0:
        if run[0] != end - 1 or run[0][0] == LONGEST_RUN:
            end[0], end[1], run[0] = MISSING, 0, end + 1
            end += 2
        taken = min(columns, LONGEST_RUN - run[0][0])
        run[0][0] += taken
        columns -= taken
    return end


def pack_cells(
    bytes symbols, const uint8_t[::1] letters, const int32_t[::1] columns,
    const int32_t[::1] places, const float[::1] presence, const float[:, ::1] residues,
):
    """Each entry as: presence, a symbol, its probability, the best other symbol, and its.

    The first symbol is the row's if that is a plain one, or else the likeliest.
    Probabilities are percentages. The arrays are as `cells_by_node` checked them.
    """
    cdef Py_ssize_t i, s, shown, other, after = 0, count = residues.shape[1]
    if not 0 < count == len(symbols):
        raise ValueError("the symbols must be ASCII, and as many as the posteriors have")
    cdef const uint8_t* spelled = symbols
    cdef Py_ssize_t index[256]
    cdef Py_ssize_t size = columns.shape[0], width = columns[size - 1] if size else 0
    cdef bytearray packed = bytearray((ENTRY + 1) * size + width // SKIP)
    cdef const float* own
    cdef uint8_t* first = packed
    cdef uint8_t* end = first
    with nogil:
        for s in range(256):
            index[s] = -1
        for s in range(count):
            index[spelled[s]] = s
        # Invariant: the bytes before `end` stand for the columns before `after`.
        for i in range(columns.shape[0]):
            end = skip(end, columns[i] - after)
            after = columns[i] + 1
            shown, own = index[letters[i]], &residues[places[i], 0]
            if places[i] == shown:  # a certain symbol
                end[0], end[1], end[2], end[3], end[4] = 100, letters[i], 100, 0, 0
                end += ENTRY
                continue
            if shown < 0:
                shown = likeliest(own, count, -1)
            other = likeliest(own, count, shown)
            end[0] = percentage(presence[places[i]])
            end[1], end[2] = spelled[shown], percentage(own[shown])
            end[4] = 0 if other == shown else percentage(own[other])
            end[3] = spelled[other] if end[4] else 0
            end += ENTRY
    return first[:end - first]


cdef inline uint8_t* skip(uint8_t* end, Py_ssize_t columns) noexcept nogil:
    while columns > 0:
        end[0] = SKIP - 1 + min(columns, SKIP)
        end += 1
        columns -= SKIP
    return end


cdef inline Py_ssize_t likeliest(
    const float* probabilities, Py_ssize_t count, Py_ssize_t barred
) noexcept nogil:
    cdef Py_ssize_t s, best = 0
    cdef float highest = -1
    for s in range(count):
        if probabilities[s] > highest and s != barred:
            best, highest = s, probabilities[s]
    return best


cdef inline uint8_t percentage(double probability) noexcept nogil:
    return <uint8_t>(100 * min(probability, 1.0) + 0.5) if probability > 0 else 0

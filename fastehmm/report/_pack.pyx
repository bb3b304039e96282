"""A node's row and posteriors as the bytes that family.js reads.

In both, a byte from 128 up skips 1 to 128 columns, and nothing stands for the last skip.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    SKIP = 128
    ENTRY = 5

cdef uint64_t EIGHT_GAPS = 0x2D2D2D2D2D2D2D2D


def pack_letters(const uint8_t[::1] letters):
    """The row without its gaps. A `?` is followed by the length of its run."""
    cdef Py_ssize_t start, i = 0, width = letters.shape[0]
    cdef uint64_t word
    cdef bytearray packed = bytearray(2 * width)
    cdef uint8_t* first = packed
    cdef uint8_t* end = first
    with nogil:
        # Invariant: the bytes before `end` stand for the first i columns, with at most two each.
        while i < width:
            start = i
            while i + 8 <= width:
                memcpy(&word, &letters[i], 8)
                if word != EIGHT_GAPS:
                    break
                i += 8
            while i < width and letters[i] == c"-":
                i += 1
            if i == width:
                break
            end = skip(end, i - start)
            end[0] = letters[i]
            start = i
            i += 1
            if end[0] == c"?":
                while i < width and letters[i] == c"?" and i - start < 255:
                    i += 1
                end += 1
                end[0] = i - start
            end += 1
    return first[:end - first]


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
            if shown < 0:
                shown = likeliest(own, count, -1)
            other = shown if places[i] == shown else likeliest(own, count, shown)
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

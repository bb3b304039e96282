"""The lines of posteriors.tsv."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    STEPS = 10000
    NOT_A_PROBABILITY = STEPS + 1
    SLOT = 8
    MOST_DIGITS = 10

# A tab and the text of each probability. The slot's last byte is their length.
cdef char texts[NOT_A_PROBABILITY + 1][SLOT]


cdef void spell_probabilities() noexcept:
    cdef int step, length
    cdef char* text
    for step in range(STEPS + 1):
        text = texts[step]
        text[0] = b"\t"
        put_number(text + 2, STEPS + step % STEPS)
        text[1], text[2] = c"0" + step // STEPS, c"."
        length = 7
        while text[length - 1] == c"0":
            length -= 1
        text[SLOT - 1] = length - (length == 3)
    memcpy(texts[NOT_A_PROBABILITY], b"\tnan   \x04", SLOT)


spell_probabilities()


def posterior_lines(
    bytes node, list tokens, const uint8_t[::1] letters, const int32_t[::1] columns,
    const int32_t[::1] places, const float[::1] presence, const float[:, ::1] residues,
):
    """A line for each of `columns`. The arrays are as `cells_by_node` checked them.

    `tokens` has the text of each letter.
    """
    cdef const char* text_of[256]
    cdef Py_ssize_t size_of[256]
    cdef Py_ssize_t letter, widest = 0
    cdef bytes token
    for letter in range(256):
        token = tokens[letter]
        text_of[letter], size_of[letter] = token, len(token)
        widest = max(widest, size_of[letter])
    cdef Py_ssize_t i, s, symbols = residues.shape[1], width = len(node)
    cdef const char* name = node
    cdef bytes all_zero = b"\t0" * symbols
    cdef const char* zeros = all_zero
    cdef Py_ssize_t longest = width + MOST_DIGITS + 3 + widest + SLOT * (symbols + 1)
    cdef char* start = <char*>PyMem_Malloc(longest * columns.shape[0])
    cdef char* end = start
    if start == NULL:
        raise MemoryError
    with nogil:
        # A line is: node, column from 1, presence, token, then each symbol's probability.
        # Invariant: `longest` bytes are free for each line to come, as whole slots are copied.
        for i in range(columns.shape[0]):
            memcpy(end, name, width)
            end[width] = b"\t"
            end = put_number(end + width + 1, <unsigned int>columns[i] + 1)
            end = put_probability(end, presence[places[i]])
            end[0], letter = c"\t", letters[i]
            memcpy(end + 1, text_of[letter], size_of[letter])
            end += 1 + size_of[letter]
            if places[i] < symbols:  # a certain symbol
                memcpy(end, zeros, 2 * symbols)
                end[2 * places[i] + 1] = b"1"
                end += 2 * symbols
            else:
                for s in range(symbols):
                    end = put_probability(end, residues[places[i], s])
            end[0] = b"\n"
            end += 1
    try:
        return start[:end - start]
    finally:
        PyMem_Free(start)


cdef inline char* put_probability(char* end, double probability) noexcept nogil:
    cdef double step = probability * STEPS + 0.5
    cdef const char* text = texts[<int>step if 0 <= step < STEPS + 1 else NOT_A_PROBABILITY]
    memcpy(end, text, SLOT)
    return end + text[SLOT - 1]


cdef inline char* put_number(char* end, unsigned int number) noexcept nogil:
    cdef unsigned int rest = number // 10
    cdef int place, digits = 1
    while rest:
        rest //= 10
        digits += 1
    for place in range(digits - 1, -1, -1):
        end[place] = c"0" + number % 10
        number //= 10
    return end + digits

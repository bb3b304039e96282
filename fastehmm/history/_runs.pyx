"""A gapped row as text in which one character stands for a run of gaps, and the way to cells."""

from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_DATA,
    PyUnicode_FromKindAndData,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..ehmm._buffer cimport Buffer, reserved
from ..ehmm._hints cimport ZERO_BYTES
from ._cells cimport Filling

import numpy as np

cdef enum:
    LONGEST_RUN = 255


def squeezed(str row not None, bint drops_spaces):
    """The text, and how often each of its characters repeats. Only `-`, `.` and `~` do."""
    cdef Py_ssize_t start, stop, i = 0, size = 0, length = len(row)
    cdef int kind = PyUnicode_KIND(row)
    cdef void* data = PyUnicode_DATA(row)
    cdef uint32_t letter
    cdef uint64_t word
    cdef Buffer room = Buffer(NULL, 0)
    cdef uint32_t* text = <uint32_t*>reserved(&room, 5 * length)
    cdef uint8_t* repeats = <uint8_t*>(text + length)
    while i < length:
        letter, start, i = PyUnicode_READ(kind, data, i), i, i + 1
        if letter == c"-" or letter == c"." or letter == c"~":
            stop = min(length, start + LONGEST_RUN)
            while kind == 1 and i + 8 <= stop:
                memcpy(&word, <char*>data + i, 8)
                word ^= letter * 0x0101010101010101ULL
                if word:
                    i += ZERO_BYTES(word)
                    break
                i += 8
            while i < stop and PyUnicode_READ(kind, data, i) == letter:
                i += 1
            if size and text[size - 1] == letter and repeats[size - 1] + i - start <= LONGEST_RUN:
                repeats[size - 1] += i - start  # the run goes on from the line before
                continue
        elif drops_spaces and Py_UNICODE_ISSPACE(letter):
            continue
        text[size], repeats[size], size = letter, i - start, size + 1
    try:
        return PyUnicode_FromKindAndData(4, text, size), repeats[:size]
    finally:
        free(room.data)


def width_of(bytes repeats not None):
    cdef const uint8_t* counts = repeats
    cdef Py_ssize_t i, total = 0
    for i in range(len(repeats)):
        total += counts[i]
    return total


def cells_of(list rows not None, Py_ssize_t width):
    """Each row is its text as bytes, its repeats, and a byte for each letter: 1 to keep it."""
    cdef Py_ssize_t n, i, k, column, size, total = 0
    cdef Py_ssize_t[::1] sizes = np.zeros(len(rows), np.intp)
    cdef const uint8_t* letters
    cdef const uint8_t* counts
    cdef const uint8_t* is_kept
    cdef bytes text, repeats, kept
    for n, (text, repeats, kept) in enumerate(rows):
        if len(text) != len(repeats) or len(kept) != 256:
            raise ValueError("a row's runs do not fit its text")
        letters, counts, is_kept, size = text, repeats, kept, 0
        for i in range(len(text)):
            size += counts[i] * (is_kept[letters[i]] == 1)
        sizes[n], total = size, total + size
    cdef Filling out = Filling(len(rows), total)
    for n, (text, repeats, kept) in enumerate(rows):
        letters, counts, is_kept, column, size = text, repeats, kept, 0, 0
        i = 0
        while size < sizes[n]:
            if is_kept[letters[i]] == 1:
                for k in range(counts[i]):
                    out.next.columns[size + k], out.next.letters[size + k] = column + k, letters[i]
                size += counts[i]
            column, i = column + counts[i], i + 1
        out.close(n, size)
    return out.cells(width)

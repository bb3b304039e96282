from libc.stdint cimport int32_t, uint8_t, uint64_t

cdef enum:  # a step's flags, above the two bits of its own node's status
    ABOVE = 2  # a shift to the parent's status
    LINE = 16  # the column may start here
    LAST_CHILD = 32
    ENDS = 64  # the step to End
    CLOSES = 128  # after it, the branch's state is certain
    HAS_CHILDREN = 256
    AHEAD = 9  # a shift to the branch's likely event from this column on, as an index into MDIE
    BEYOND = 11  # and to the one after this column
    SUMMED = 1 << 13  # the cell is UNREAD
    OPENS = 14  # a shift to the state before it plus 1, if that is certain


cdef struct Step:
    int32_t node, column, flags
    int32_t span, span_above  # a span is a branch's steps from one certain state to the next

from libc.stdint cimport int32_t, uint8_t, uint64_t

from ._cells cimport DELETE, END, INSERT, MATCH, OPEN, PRESENT, STATUS

cdef enum:  # a step's flags, above the two bits of its own node's status
    ABOVE = 2  # a shift to the parent's status
    LINE = 16  # the column may start here
    LAST_CHILD = 32
    ENDS = 64  # the step to End
    CLOSES = 128  # after it, the branch's state is certain
    SHARED = 256  # the node's cell is open, and it has children
    OPENS = 9  # a shift to the state before it plus 1, if that is certain
    OPEN_ABOVE = 8  # OPEN << ABOVE


cdef struct Step:
    int32_t node, column, flags, group


cdef struct Branches:
    # A move is numbered before · states + after. The last one, of weight 1, is to stay idle.
    const uint8_t* types  # nodes x states
    const double* weights  # nodes x moves
    Py_ssize_t states, moves


cdef struct Move:
    int32_t number
    uint8_t after, holds  # the branch's state, and whether its node has a residue


cdef inline Py_ssize_t list_moves(
    const Branches* branches, const Step* step, Py_ssize_t before, bint above, Move* moves
) noexcept nogil:
    """From the state `before`, under a parent that has a residue or not. Returns how many."""
    cdef Py_ssize_t state, number, count = 0
    cdef int letter, status = step.flags & STATUS, line = step.flags & LINE
    cdef bint allowed
    for state in range(branches.states):
        letter = branches.types[step.node * branches.states + state]
        number = before * branches.states + state
        if step.flags & ENDS:
            allowed = letter == END
        elif letter == DELETE:
            allowed = above and status != PRESENT and not line
        else:
            allowed = status != 0 and letter == (MATCH if above else INSERT if line else -1)
        if allowed and branches.weights[step.node * branches.moves + number] > 0:
            moves[count] = Move(number, state, letter == MATCH or letter == INSERT)
            count += 1
    if not (above or status == PRESENT or step.flags & ENDS):
        moves[count], count = Move(branches.moves - 1, before, False), count + 1
    return count

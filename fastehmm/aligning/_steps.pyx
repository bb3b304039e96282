"""The states of a branch whose steps' kinds are known."""

from libc.math cimport INFINITY

from ..ehmm._buffer cimport reserved

cdef enum:
    MOST = 64  # states that a step can name

LETTERS = b"DIM"  # by kind, from 1


cdef int choose_states(
    Run* run, const uint8_t[::1] types, const double[:, ::1] logs, Buffer* scratch
) except -1:
    """Gives the steps their likeliest states, under one branch's `Terms`.

    best[i, t] = the greatest of best[i - 1, s] + logs[s, t], for each t of step i's kind.
    """
    cdef Py_ssize_t size = len(types)
    if size > MOST or logs.shape[0] != size or logs.shape[1] != size:
        raise ValueError("the terms do not fit together")
    cdef uint8_t[5][MOST] states  # by kind, between Start and End
    cdef int[5] counts = [0, 0, 0, 0, 0]
    cdef Py_ssize_t i, s, t, kind, before = 0
    for s in range(size):
        kind = (b"S" + LETTERS + b"E").find(types[s])
        if kind >= 0:
            states[kind][counts[kind]] = s
            counts[kind] += 1
    if counts[0] != 1 or counts[4] != 1:
        raise ValueError("the terms do not fit together")
    cdef uint8_t* steps = <uint8_t*>run.buffer.data
    cdef uint8_t* back = <uint8_t*>reserved(scratch, (run.size + 1) * size)
    cdef double[2][MOST] best
    cdef double* here
    cdef double value
    best[1][0] = 0
    for i in range(run.size + 1):
        kind, here = steps[i] & KIND if i < run.size else 4, best[i & 1]
        if not counts[kind]:
            raise ValueError("the model forbids this history")
        for t in range(counts[kind]):
            here[t], back[i * size + t] = -INFINITY, 0
            for s in range(counts[before]):
                value = best[~i & 1][s] + logs[states[before][s], states[kind][t]]
                if value > here[t]:
                    here[t], back[i * size + t] = value, s
        before = kind
    t = 0
    for i in range(run.size - 1, -1, -1):
        t, kind = back[(i + 1) * size + t], steps[i] & KIND
        steps[i] = 4 * states[kind][t] + kind
    return 0

"""The C interface. capi.pxd describes it, and `fastehmm.pointers` gives it to ctypes and Numba."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint64_t

from .ehmm._rule cimport (
    LOG_PROBABILITY,
    PROBABILITY,
    Rule,
    Tables,
    answer_pairs,
    beta,
    guarded_log_product,
    guarded_product,
)

from .ehmm import EHMM
from .errors import ModelError

ctypedef const Tables* Model
ctypedef const uint64_t* State  # a negative index then reads as too large


cdef const Handle* handle(object ehmm) except NULL:
    if not isinstance(ehmm, Rule):
        kind = type(ehmm)
        raise ModelError(f"expected a fastehmm.EHMM, not {kind.__module__}.{kind.__name__}")
    return <const Handle*>&(<Rule>ehmm).tables


cdef int64_t branches(const Handle* model) noexcept nogil:
    return (<Model>model).branches


cdef int64_t emitter(const Handle* model, const int64_t* state) noexcept nogil:
    return beta(<Model>model, <State>state)


cdef inline int checked(bint logs, Model t, State phi, State phi_, double* result) noexcept nogil:
    if beta(t, phi) < 0:
        return BAD_SOURCE
    cdef Py_ssize_t m = beta(t, phi_)
    if m < 0:
        return BAD_DESTINATION
    if logs:
        result[0] = guarded_log_product(False, t, phi, phi_, m)
    else:
        result[0] = guarded_product(False, t, phi, phi_, m)
    return OK


cdef inline int given(
    bint logs, Model t, State phi, State phi_, int64_t m, double* result
) noexcept nogil:
    cdef double value
    if <uint64_t>m >= <uint64_t>t.branches:
        return OUT_OF_RANGE
    if logs:
        value = guarded_log_product(True, t, phi, phi_, m)
    else:
        value = guarded_product(True, t, phi, phi_, m)
    if isnan(value):
        return OUT_OF_RANGE
    result[0] = value
    return OK


cdef int allowed(
    const Handle* model, const int64_t* src, const int64_t* dst, int* result
) noexcept nogil:
    cdef double value = 0
    cdef int status = log_probability(model, src, dst, &value)
    if status == OK:
        result[0] = value != -INFINITY
    return status


cdef int probability(
    const Handle* model, const int64_t* src, const int64_t* dst, double* result
) noexcept nogil:
    return checked(False, <Model>model, <State>src, <State>dst, result)


cdef int log_probability(
    const Handle* model, const int64_t* src, const int64_t* dst, double* result
) noexcept nogil:
    return checked(True, <Model>model, <State>src, <State>dst, result)


cdef int allowed_given(
    const Handle* model, const int64_t* src, const int64_t* dst, int64_t m, int* result
) noexcept nogil:
    cdef double value = 0
    cdef int status = log_probability_given(model, src, dst, m, &value)
    if status == OK:
        result[0] = value != -INFINITY
    return status


cdef int probability_given(
    const Handle* model, const int64_t* src, const int64_t* dst, int64_t m, double* result
) noexcept nogil:
    return given(False, <Model>model, <State>src, <State>dst, m, result)


cdef int log_probability_given(
    const Handle* model, const int64_t* src, const int64_t* dst, int64_t m, double* result
) noexcept nogil:
    return given(True, <Model>model, <State>src, <State>dst, m, result)


cdef int64_t probabilities(
    const Handle* model, const int64_t* srcs, const int64_t* dsts, int64_t count, double* results
) noexcept nogil:
    return answer_pairs(<Model>model, PROBABILITY, <State>srcs, <State>dsts, count, results)


cdef int64_t log_probabilities(
    const Handle* model, const int64_t* srcs, const int64_t* dsts, int64_t count, double* results
) noexcept nogil:
    return answer_pairs(<Model>model, LOG_PROBABILITY, <State>srcs, <State>dsts, count, results)


def handle_address(ehmm: EHMM):
    """An EHMM's handle as an integer, which is valid only while the EHMM lives."""
    return <size_t>handle(ehmm)


def function_addresses():
    """The address of each function that needs no GIL, by name."""
    return {
        "branches": <size_t>&branches,
        "emitter": <size_t>&emitter,
        "allowed": <size_t>&allowed,
        "probability": <size_t>&probability,
        "log_probability": <size_t>&log_probability,
        "allowed_given": <size_t>&allowed_given,
        "probability_given": <size_t>&probability_given,
        "log_probability_given": <size_t>&log_probability_given,
        "probabilities": <size_t>&probabilities,
        "log_probabilities": <size_t>&log_probabilities,
    }

"""The functions of capi.pxd as C function pointers, for ctypes and Numba."""

from ctypes import CFUNCTYPE, POINTER, c_double, c_int, c_int64, c_void_p
from typing import Any

from .capi import function_addresses, handle_address
from .ehmm import EHMM

OK, BAD_SOURCE, BAD_DESTINATION, OUT_OF_RANGE = range(4)

_STATE, _TRUTH, _WEIGHT = POINTER(c_int64), POINTER(c_int), POINTER(c_double)


class Pointers:
    """Each function takes `handle` first, and keeps the EHMM alive for as long as it lives."""

    def __init__(self, ehmm: EHMM) -> None:
        self.handle = handle_address(ehmm)
        addresses = function_addresses()

        def function(name: str, returns: Any, *arguments: Any) -> Any:
            pointer: Any = CFUNCTYPE(returns, c_void_p, *arguments)(addresses[name])
            pointer.ehmm = ehmm
            return pointer

        pair = _STATE, _STATE
        counted = *pair, c_int64
        self.branches = function("branches", c_int64)
        self.emitter = function("emitter", c_int64, _STATE)
        self.allowed = function("allowed", c_int, *pair, _TRUTH)
        self.probability = function("probability", c_int, *pair, _WEIGHT)
        self.log_probability = function("log_probability", c_int, *pair, _WEIGHT)
        self.allowed_given = function("allowed_given", c_int, *counted, _TRUTH)
        self.probability_given = function("probability_given", c_int, *counted, _WEIGHT)
        self.log_probability_given = function("log_probability_given", c_int, *counted, _WEIGHT)
        self.probabilities = function("probabilities", c_int64, *counted, _WEIGHT)
        self.log_probabilities = function("log_probabilities", c_int64, *counted, _WEIGHT)

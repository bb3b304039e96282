"""Arithmetic on natural logarithms, where -inf stands for zero."""

import math
import sys
from collections.abc import Iterable


def log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf


def exp(x: float) -> float:
    return math.exp(x) if x < math.log(sys.float_info.max) else math.inf


def log_sum(logs: Iterable[float]) -> float:
    """The logarithm of the sum of the numbers with these logarithms."""
    terms = list(logs)
    largest = max(terms, default=-math.inf)
    if largest == -math.inf:
        return largest
    return largest + math.log(sum(math.exp(term - largest) for term in terms))

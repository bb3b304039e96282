"""Weights, written plainly or in bits: -log2 of the weight."""

import math
import re
import sys

from .syntax import Form

INFINITE = "infinite"
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MOST_BITS = -math.log2(sys.float_info.min)


def read_number(word: Form | str, form: Form) -> float:
    if not isinstance(word, str) or not _NUMBER.fullmatch(word):
        shown = repr(word) if isinstance(word, str) else "a list"
        raise form.error(f"expected a number such as 0.25, not {shown}")
    if math.isinf(number := float(word)):
        raise form.error(f"{word} is too large")
    return number


def read_weight(word: Form | str, form: Form, in_bits: bool) -> float:
    if in_bits and word == INFINITE:
        return 0.0
    number = read_number(word, form)
    if not in_bits and number < 0:
        raise form.error("a weight cannot be negative")
    bits = number if in_bits else -math.log2(number or 1)
    if abs(bits) > _MOST_BITS:
        raise form.error(f"a weight must be 0, or within {_MOST_BITS:.0f} bits of 1")
    return 2.0**-bits if in_bits else number


def weight_in_bits(weight: float) -> str:
    """With enough digits to be read back."""
    if not weight:
        return INFINITE
    return repr(round(-math.log2(weight), 14) + 0.0).removesuffix(".0")


def as_read_back(weight: float) -> float:
    return 2.0 ** -float(weight_in_bits(weight)) if weight else 0.0


def score(tag: str, log_weight: float) -> str:
    bits = round(-log_weight / math.log(2), 9) + 0.0  # the sum turns -0 into 0
    return f"({tag} {INFINITE if bits == math.inf else format(bits, '.9f')})"

"""The questions of the fixed API, and when two answers to one count as the same."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .cases import Pair

RELATIVE_TOLERANCE = 1e-10
STATE_QUESTIONS = ("is_state", "emitter", "first_eclipsed")
PAIR_QUESTIONS = ("factors", "allowed", "probability", "log_probability")
_TUPLES_TRIED = 3000


class Difference(NamedTuple):
    question: str
    expected: Any
    got: Any
    arguments: tuple[Any, ...] = ()


def same(question: str, expected: Any, got: Any) -> bool:
    """A refusal matches any `ValueError`; numbers match to rounding."""
    if isinstance(expected, Exception) or isinstance(got, Exception):
        return isinstance(expected, ValueError) and isinstance(got, ValueError)
    if isinstance(expected, Sequence):
        return (
            hasattr(got, "__len__")
            and len(got) == len(expected)
            and all(same(question, *parts) for parts in zip(expected, got, strict=True))
        )
    if hasattr(got, "__len__") or not hasattr(got, "__float__"):
        return False
    if not isinstance(expected, float):
        return bool(got == expected)
    # A logarithm is compared to an absolute tolerance near 0; a denormal has few digits.
    floor = RELATIVE_TOLERANCE if question == "log_probability" else 1e-300
    return math.isclose(got, expected, rel_tol=RELATIVE_TOLERANCE, abs_tol=floor)


def ask(model: Any, question: str, *arguments: Any) -> Any:
    """The answer, or the exception raised instead."""
    try:
        return _FORMS.get(question, lambda answer: answer)(getattr(model, question)(*arguments))
    except Exception as error:
        return error


_FORMS: dict[str, Callable[[Any], Any]] = {
    "factors": lambda f: (f.W, f.X, f.Y, f.Z),
    "states": list,
    "successors": list,
}


def difference(got: Any, expected: Any, question: str, *arguments: Any) -> Difference | None:
    right, given = ask(expected, question, *arguments), ask(got, question, *arguments)
    return None if same(question, right, given) else Difference(question, right, given, arguments)


def pair_difference(got: Any, expected: Any, pair: Pair) -> Difference | None:
    """The first question about a pair that `got` answers wrongly, the most basic first."""
    questions: list[tuple[Any, ...]] = [(q, state) for q in STATE_QUESTIONS for state in pair]
    questions += [(q, *pair) for q in PAIR_QUESTIONS]
    return next(filter(None, (difference(got, expected, *asked) for asked in questions)), None)


def whole_difference(got: Any, expected: Any, listed: bool) -> Difference | None:
    """The same for the questions about a whole model, and for tuples that are no states."""
    questions: list[tuple[Any, ...]] = [("count_states",)]
    if listed:
        states = expected.states()
        questions += [("states",), *(("successors", state) for state in states)]
        sizes = [len(transducer.types) for transducer in expected.transducers]
        tuples = list(itertools.islice(itertools.product(*map(range, sizes)), _TUPLES_TRIED))
        questions += [("is_state", each) for each in tuples]
        start = states[0]
        misfits = [each for each in tuples if not expected.is_state(each)]
        for bad in (*misfits[::97], start[1:], (*start[:-1], sizes[-1]), (-1, *start[1:])):
            questions += [(q, bad) for q in ("emitter", "first_eclipsed", "successors")]
            questions += [(q, *p) for q in PAIR_QUESTIONS for p in ((bad, start), (start, bad))]
    return next(filter(None, (difference(got, expected, *asked) for asked in questions)), None)

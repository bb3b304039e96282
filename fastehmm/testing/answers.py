"""The questions of the fixed API, and when two answers to one count as the same."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .cases import Pair, State
from .scope import PAIR_QUESTIONS, REFUSALS, STATE_QUESTIONS, Scope

RELATIVE_TOLERANCE = 1e-10
_TUPLES_TRIED = 3000

type Question = tuple[Any, ...]
"""A method's name and its arguments."""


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


def first_difference(got: Any, expected: Any, questions: Iterable[Question]) -> Difference | None:
    return next(filter(None, (difference(got, expected, *asked) for asked in questions)), None)


def pair_questions(pair: Pair, scope: Scope) -> list[Question]:
    """The most basic first."""
    questions: list[Question] = [(q, state) for q in STATE_QUESTIONS for state in pair]
    questions += [(q, *pair) for q in PAIR_QUESTIONS]
    return [asked for asked in questions if asked[0] in scope]


def whole_questions(model: Any, listed: bool, scope: Scope) -> Iterator[Question]:
    """About a whole model and, if it is small enough to be `listed`, tuples that are no states."""
    questions: list[Question] = [("count_states",)]
    if listed:
        states = model.states()
        sizes = [len(transducer.types) for transducer in model.transducers]
        tuples = list(itertools.islice(itertools.product(*map(range, sizes)), _TUPLES_TRIED))
        start = states[0]
        # On many branches, those all have the same first entries.
        tuples += [_with(start, n, psi) for n, size in enumerate(sizes) for psi in range(size)]
        questions += [("states",), *(("successors", state) for state in states)]
        questions += [("is_state", each) for each in tuples]
        if REFUSALS in scope:
            misfits = [each for each in tuples if not model.is_state(each)][::97]
            outside = [_with(start, n, psi) for n, size in enumerate(sizes) for psi in (-1, size)]
            for bad in (*misfits, start[:-1], (*start, 0), *outside):
                questions += [(q, bad) for q in (*STATE_QUESTIONS, "successors")]
                questions += [(q, *p) for q in PAIR_QUESTIONS for p in ((bad, start), (start, bad))]
    return (asked for asked in questions if asked[0] in scope)


def _with(state: State, n: int, psi: int) -> State:
    return (*state[:n], psi, *state[n + 1 :])

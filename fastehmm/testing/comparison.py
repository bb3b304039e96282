"""Asks a backend and the reference the same questions, and reports the first difference."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from .answers import Difference, first_difference, pair_questions, same, whole_questions
from .cases import Case
from .diagnosis import smallest
from .report import report
from .scope import METHODS, Scope, checked_scope


class Mismatch(AssertionError):
    """A backend differs from the reference. `case` is a smallest one that shows it."""

    case: Case


def check_case(backend: Any, case: Case, *, only: Iterable[str] | None = None) -> None:
    """Raise `AssertionError`, with a smallest failing case, if `backend` is wrong on `case`."""
    __tracebackhide__ = True
    scope = checked_scope(only)
    failure = next(_failures(backend, case, scope), None)
    if failure is not None:
        failing, difference = failure
        if failing.pairs:
            failing, difference = smallest(backend, failing, difference, scope)
        error = Mismatch(report(backend, failing, difference, scope))
        error.case = failing
        raise error


def _failures(backend: Any, case: Case, scope: Scope) -> Iterator[tuple[Case, Difference]]:
    __tracebackhide__ = True
    expected, got = _built(case), _built(case, backend)
    if isinstance(expected, Exception) or isinstance(got, Exception):
        if not same("", expected, got):
            yield replace(case, pairs=()), Difference("EHMM", expected, got)
        return
    if lacking := [name for name in scope if name in METHODS and not hasattr(got, name)]:
        present = [name for name in scope if name in METHODS and name not in lacking]
        raise AssertionError(
            f"the backend's EHMM lacks {', '.join(lacking)}"
            + f": to check what it has, pass only={present}" * bool(present)
        )
    asked: set[tuple[Any, ...]] = set()
    for pair in case.every_pair():
        questions = [each for each in pair_questions(pair, scope) if each not in asked]
        asked.update(questions)
        if difference := first_difference(got, expected, questions):
            yield replace(case, pairs=(pair,)), difference
    questions = list(whole_questions(expected, case.pairs is None, scope))
    if difference := first_difference(got, expected, questions):
        yield (case if case.pairs is None else replace(case, pairs=())), difference


def _built(case: Case, *backend: Any) -> Any:
    """The model, or the exception raised instead."""
    try:
        return case.build(*backend)
    except Exception as error:
        return error

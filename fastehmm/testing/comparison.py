"""Asks a backend and the reference the same questions, and reports the first difference."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .answers import Difference, pair_difference, whole_difference
from .cases import Case
from .diagnosis import report, smallest


def check_case(backend: Any, case: Case) -> None:
    """Raise `AssertionError`, with a smallest failing case, if `backend` is wrong on `case`."""
    __tracebackhide__ = True
    failure = next(_failures(backend, case), None)
    if failure is not None:
        failing, difference = failure
        if failing.pairs:
            failing, difference = smallest(backend, failing, difference)
        raise AssertionError(report(backend, failing, difference))


def _failures(backend: Any, case: Case) -> Iterator[tuple[Case, Difference]]:
    expected = case.build()
    try:
        got = case.build(backend)
    except Exception as error:
        yield replace(case, pairs=()), Difference("EHMM(...)", "an EHMM", error)
        return
    for pair in case.every_pair():
        if difference := pair_difference(got, expected, pair):
            yield replace(case, pairs=(pair,)), difference
    if difference := whole_difference(got, expected, listed=case.pairs is None):
        yield (case if case.pairs is None else replace(case, pairs=())), difference

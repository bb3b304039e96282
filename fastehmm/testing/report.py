"""A failure's message, which fits a screen however large the case is."""

import reprlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .answers import Difference, same
from .cases import Case
from .diagnosis import blame
from .scope import EVERYTHING, EXTREME_WEIGHTS, REFUSALS, Scope

LONGEST_LINE = 160
LONGEST_REPRODUCTION = 1000
_EXTREME = 1e50


def report(backend: Any, case: Case, difference: Difference, scope: Scope) -> str:
    name = getattr(backend, "__name__", "backend")
    question, expected, got, arguments = difference
    brief = reprlib.Repr(maxlist=12, maxtuple=12, maxother=LONGEST_LINE)
    call = f"{question}({', '.join(map(brief.repr, arguments))})"
    wanted = "a ValueError" if isinstance(expected, Exception) else brief.repr(expected)
    given = brief.repr(got)
    if question == "EHMM":
        call = "building the EHMM"
        wanted = f"a ValueError: {expected}" if isinstance(expected, Exception) else "an EHMM"
        given = given if isinstance(got, Exception) else "an EHMM"
    lines = [
        f"{name} differs from the reference in {call}",
        f"  expected: {wanted}",
        f"  got:      {given}",
        *_first_wrong_item(difference),
        f"  parents:  {list(case.parents)}",
        f"  types:    {[types for types, _ in case.transducers]}",
        *blame(backend, case, difference),
        *_way_to_skip(case, difference),
        "Reproduce with:",
    ]
    return "\n".join([*map(_shortened, lines), _reproduction(backend, name, case, scope)])


def _shortened(text: str) -> str:
    line = " ".join(text.splitlines())
    return line if len(line) <= LONGEST_LINE else f"{line[: LONGEST_LINE - 3]}..."


def _first_wrong_item(difference: Difference) -> Iterator[str]:
    """Long lists are cut short, perhaps before they differ."""
    question, expected, got, _ = difference
    if isinstance(expected, list) and isinstance(got, list):
        for place, (right, given) in enumerate(zip(expected, got, strict=False)):
            if not same(question, right, given):
                yield f"  wrong:    item {place} is {given}, not {right}"
                return
        yield f"  wrong:    there are {len(got)} items, not {len(expected)}"


def _way_to_skip(case: Case, difference: Difference) -> Iterator[str]:
    if isinstance(difference.expected, Exception):
        yield f"  To accept bad input unchecked, leave {REFUSALS!r} out of `only`."
    elif any(max(row) > _EXTREME for _, weights in case.transducers for row in weights):
        yield f"  To accept that on such weights, leave {EXTREME_WEIGHTS!r} out of `only`."


def _reproduction(backend: Any, name: str, case: Case, scope: Scope) -> str:
    only = f", only={list(scope)}" * (scope != EVERYTHING)
    literal = repr(case).replace("0.0,", "0,")
    line = (
        f"import {name}; " * isinstance(backend, ModuleType)
        + "from math import inf, nan; " * ("inf" in literal or "nan" in literal)
        + f"from fastehmm.testing import Case, check_case; check_case({name}, {literal}{only})"
    )
    if len(line) <= LONGEST_REPRODUCTION:
        return line
    return f"check_case({name}, error.case{only})  # `error` is this exception: the case is long"

"""Shrinks a failing case, and finds the factor and the node at fault from outside a backend."""

import math
import reprlib
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

from .answers import PAIR_QUESTIONS, Difference, ask, pair_difference, same
from .cases import Case, Pair

_FACTOR_OF_ROW = "WXYZW"


def smallest(backend: Any, case: Case, difference: Difference) -> tuple[Case, Difference]:
    """Drop nodes from a case of one pair for as long as the same question fails."""
    n = len(case.parents) - 1
    shrunk = False
    while n > 0:
        smaller = _without_node(case, n)
        found = _difference(backend, smaller)
        if found and found.question == difference.question:
            case, difference, shrunk = smaller, found, True
        n -= 1
        if n == 0 and shrunk:
            n, shrunk = len(case.parents) - 1, False
    return case, difference


def report(backend: Any, case: Case, difference: Difference) -> str:
    name = getattr(backend, "__name__", "backend")
    question, expected, got, arguments = difference
    call = question if "(" in question else f"{question}({', '.join(map(repr, arguments))})"
    brief = reprlib.Repr()
    brief.maxlist = brief.maxtuple = 12
    brief.maxother = 200
    wanted = "a ValueError" if isinstance(expected, Exception) else brief.repr(expected)
    lines = [
        f"{name} differs from the reference in {call}",
        f"  expected: {wanted}",
        f"  got:      {brief.repr(got)}",
        f"  parents:  {list(case.parents)}",
        f"  types:    {[types for types, _ in case.transducers]}",
        *_blame(backend, case, difference),
        "Reproduce with:",
        f"import {name}; " * isinstance(backend, ModuleType)
        + f"from fastehmm.testing import Case, check_case; check_case({name}, {case})",
    ]
    return "\n".join(lines)


def _pair(case: Case) -> Pair:
    return next(case.every_pair())


def _difference(backend: Any, case: Case) -> Difference | None:
    expected = case.build()
    if not all(map(expected.is_state, _pair(case))):
        return None
    try:
        return pair_difference(case.build(backend), expected, _pair(case))
    except Exception:
        return None  # another fault, which is not the one being shrunk


def _without_node(case: Case, n: int) -> Case:
    """Its children go to its parent."""
    lifted = [case.parents[n] if parent == n else parent - (parent > n) for parent in case.parents]
    source, destination = ((*state[:n], *state[n + 1 :]) for state in _pair(case))
    return Case(
        (*lifted[:n], *lifted[n + 1 :]),
        (*case.transducers[:n], *case.transducers[n + 1 :]),
        ((source, destination),),
    )


def _blame(backend: Any, case: Case, difference: Difference) -> Iterator[str]:
    question, expected, got, arguments = difference
    if isinstance(expected, Exception) or isinstance(got, Exception):
        return
    if question in ("emitter", "first_eclipsed"):
        symbol = "β, the m of factor X," if question == "emitter" else "γ, the bound of factor Y,"
        yield f"  wrong:    {symbol} is node {expected}, not node {got}"
    if question == "is_state" and expected:
        emitter = case.build().emitter(*arguments)
        yield f"  wrong:    this is a state, whose β, the m of factor X, is node {emitter}"
    elif question == "is_state":
        yield f"  wrong:    node {case.build()._misfit(*arguments)} cannot have its type"
    if question not in PAIR_QUESTIONS:
        return
    model, pair = case.build(), _pair(case)
    rows = [[row] if isinstance(row, int) else row for row in model._regions(*pair)]
    factor_of = {n: _FACTOR_OF_ROW[i] for i, row in enumerate(rows) for n in row}
    if model.allowed(*pair) and model.probability(*pair) == 0 and got in (False, -math.inf):
        yield "  wrong:    every node's condition holds, but the product W·X·Y·Z underflows"
        return
    nodes = [n for n in range(len(case.parents)) if _sways(backend, case, question, n)]
    factors = sorted({factor_of[n] for n in nodes})
    if question == "factors" and len(got) == 4:
        factors = [f for f, *both in zip("WXYZ", expected, got, strict=True) if not same(f, *both)]
    # A node that is not in the wrong factor can sway the outcome, but is not to blame.
    members = [n for n in factor_of if factor_of[n] in factors]
    nodes = [n for n in nodes if n in members] or nodes or members
    if question == "factors" and factors == ["W"] and expected[0] == 1:
        # All of W's own nodes are unchanged, so it has taken in a neighbour that is not.
        neighbours = sorted({model.emitter(pair[1]), len(case.parents) - len(rows[-1]) - 1})
        nodes = [n for n in neighbours if pair[0][n] != pair[1][n]] or nodes
    if factors:
        places = ", ".join(f"node {n}" for n in nodes) or "no node: it is an empty product"
        yield f"  wrong:    factor {' and '.join(factors)}, at {places} (nodes count from 0)"


def _sways(backend: Any, case: Case, question: str, n: int) -> bool:
    """Whether a change at node n alone changes how wrong the backend is."""
    error = _error(backend, case, question)
    return any(not same("", error, _error(backend, probe, question)) for probe in _probes(case, n))


def _probes(case: Case, n: int) -> Iterator[Case]:
    types, weights = case.transducers[n]
    halved = (types, [[weight / 2 for weight in row] for row in weights])
    yield replace(case, transducers=(*case.transducers[:n], halved, *case.transducers[n + 1 :]))
    source, destination = _pair(case)
    if source[n] != destination[n] and types[source[n]] == types[destination[n]]:
        yield replace(case, pairs=((source, (*destination[:n], source[n], *destination[n + 1 :])),))


def _error(backend: Any, case: Case, question: str) -> list[float]:
    """The ratio of each number in the backend's answer to the right one."""
    answers = [ask(model, question, *_pair(case)) for model in (case.build(backend), case.build())]
    try:
        got, right = (answer if question == "factors" else [answer] for answer in answers)
        if question == "log_probability":
            return [0.0 if got == right else float(got[0] - right[0])]
        return [g / r if r else math.inf if g else 1.0 for g, r in zip(got, right, strict=True)]
    except TypeError, ValueError:
        return []

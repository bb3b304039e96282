"""Shrinks a failing case, and finds the factor and the node at fault from outside a backend."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from .answers import Difference, ask, first_difference, pair_questions, same
from .cases import Case, Pair
from .scope import PAIR_QUESTIONS, Scope

_NODES_NAMED = 5


class Term(NamedTuple):
    """A node's part in a transition."""

    node: int
    factor: str
    source: int
    destination: int
    is_zero: bool


def terms(model: Any, pair: Pair) -> list[Term]:
    """For each node of a reference model."""
    before, m, below, eclipsed, after = model._regions(*pair)
    factors = zip("WXYZ", ([*before, *after], [m], below, eclipsed), strict=True)
    return [
        Term(n, factor, pair[0][n], pair[1][n], log == -math.inf)
        for (factor, nodes), logs in zip(factors, model._terms(*pair, logs=True), strict=True)
        for n, log in zip(nodes, logs, strict=True)
    ]


def places(nodes: Iterable[object]) -> str:
    named = [f"node {n}" for n in nodes]
    more = len(named) - _NODES_NAMED
    text = ", ".join(named[:_NODES_NAMED]) + f" and {more} more" * (more > 0)
    return text or "no node: it is an empty product"


def smallest(
    backend: Any, case: Case, difference: Difference, scope: Scope
) -> tuple[Case, Difference]:
    """Drop nodes, then states, from a case of one pair for as long as the same question fails."""

    def adopt(smaller: Case) -> bool:
        nonlocal case, difference
        found = _difference(backend, smaller, scope)
        if found is None or _kind(found) != _kind(difference):
            return False
        case, difference = smaller, found
        return True

    shrunk = True
    while shrunk:
        shrunk = False
        for n in reversed(range(1, len(case.parents))):
            shrunk |= adopt(_without_node(case, n))
    # A fault that needs many nodes is in no one state, and trying each would take minutes.
    for n, (types, _) in enumerate(case.transducers[: 2 * _NODES_NAMED]):
        for psi in reversed(range(len(types))):
            if types[psi] not in "SE" and all(state[n] != psi for state in _pair(case)):
                adopt(_without_state(case, n, psi))
    return case, difference


def _kind(difference: Difference) -> tuple[str, bool]:
    return difference.question, isinstance(difference.got, Exception)


def _pair(case: Case) -> Pair:
    return next(case.every_pair())


def _difference(backend: Any, case: Case, scope: Scope) -> Difference | None:
    expected = case.build()
    if not all(map(expected.is_state, _pair(case))):
        return None
    try:
        return first_difference(case.build(backend), expected, pair_questions(_pair(case), scope))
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


def _without_state(case: Case, n: int, psi: int) -> Case:
    types, weights = case.transducers[n]
    kept = [each for each in range(len(types)) if each != psi]
    spec = types[:psi] + types[psi + 1 :], tuple(tuple(weights[i][j] for j in kept) for i in kept)
    source, destination = ((*s[:n], kept.index(s[n]), *s[n + 1 :]) for s in _pair(case))
    transducers = (*case.transducers[:n], spec, *case.transducers[n + 1 :])
    return Case(case.parents, transducers, ((source, destination),))


def blame(backend: Any, case: Case, difference: Difference) -> Iterator[str]:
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
    factor_of = {term.node: term.factor for term in terms(model, pair)}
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
        neighbours = sorted({model.emitter(pair[1]), max(map(model.first_eclipsed, pair)) - 1})
        nodes = [n for n in neighbours if pair[0][n] != pair[1][n]] or nodes
    if factors:
        yield f"  wrong:    factor {' and '.join(factors)}, at {places(nodes)} (nodes count from 0)"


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

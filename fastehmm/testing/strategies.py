"""Hypothesis strategies. `backend` is any module with `EHMM`, `Transducer` and `Tree`."""

from importlib import import_module
from random import Random
from typing import Any

from ..ehmm.transducer import MAY_GO_TO
from ..system.extras import require_extra
from .cases import (
    BUILT_IN_MODELS,
    MOST_OF_A_TYPE,
    Case,
    Pair,
    Spec,
    State,
    built_in_specs,
    lineage,
    pick,
    random_state,
)

require_extra("testing", "hypothesis")

from hypothesis import strategies as st  # noqa: E402

__all__ = ["built_in_ehmms", "cases", "ehmms", "state_pairs", "states", "transducers", "trees"]

_FASTEHMM = import_module("..", __package__)
WEIGHTS = st.floats(0.01, 2) | st.sampled_from([1.0, 0.0])
"""The default weights: exact zeros among them, and rows that do not sum to 1."""
_LENGTHS = st.floats(0.001, 2) | st.just(0.0)
_WEIGHTS_DRAWN = 12


@st.composite
def _parents(draw: st.DrawFn, min_branches: int, max_branches: int) -> tuple[int, ...]:
    parents = [-1]
    for _ in range(draw(st.integers(min_branches, max_branches)) - 1):
        parents.append(draw(st.sampled_from(lineage(parents)[::-1])))
    return tuple(parents)


@st.composite
def _specs(draw: st.DrawFn, joint: bool, most: int, weights: st.SearchStrategy[float]) -> Spec:
    letters = "SE" + "".join(c * draw(st.integers(1, most)) for c in ("WI" if joint else "WMDI"))
    types = "".join(draw(st.permutations(letters)))
    # Drawing hundreds of weights one by one would pass Hypothesis's limit on an example's size.
    drawn = draw(st.lists(weights, min_size=_WEIGHTS_DRAWN, max_size=_WEIGHTS_DRAWN))
    rng = Random(draw(st.integers(0, 999)))
    return types, tuple(
        tuple(pick(rng, drawn) if target in MAY_GO_TO[source] else 0.0 for target in types)
        for source in types
    )


@st.composite
def _built_in(draw: st.DrawFn, parents: st.SearchStrategy[tuple[int, ...]]) -> Case:
    shape, model = draw(parents), draw(st.sampled_from(BUILT_IN_MODELS))
    return Case(shape, built_in_specs(model, [draw(_LENGTHS) for _ in shape[1:]]))


@st.composite
def _models(
    draw: st.DrawFn,
    parents: st.SearchStrategy[tuple[int, ...]],
    joint: bool | None,
    most: int,
    weights: st.SearchStrategy[float],
) -> Case:
    shape = draw(parents)
    root = draw(_specs(draw(st.booleans()) if joint is None else joint, most, weights))
    # Branches share a few transducers, so that a large tree is still a small example.
    pool = draw(st.lists(_specs(False, most, weights), min_size=1, max_size=min(len(shape), 3)))
    return Case(shape, (root, *(draw(st.sampled_from(pool)) for _ in shape[1:])))


def trees(
    *, backend: Any = _FASTEHMM, min_branches: int = 1, max_branches: int = 8
) -> st.SearchStrategy[Any]:
    """Trees of every shape, with polytomies and one-child nodes."""
    return _parents(min_branches, max_branches).map(lambda parents: backend.Tree(list(parents)))


def transducers(
    *,
    backend: Any = _FASTEHMM,
    joint: bool = False,
    max_of_a_type: int = MOST_OF_A_TYPE,
    weights: st.SearchStrategy[float] = WEIGHTS,
) -> st.SearchStrategy[Any]:
    """Transducers with their states in any order. A `joint` root has no M or D."""
    return _specs(joint, max_of_a_type, weights).map(
        lambda spec: backend.Transducer(spec[0], [list(row) for row in spec[1]])
    )


def ehmms(
    *,
    backend: Any = _FASTEHMM,
    min_branches: int = 1,
    max_branches: int = 8,
    joint: bool | None = None,
    max_of_a_type: int = MOST_OF_A_TYPE,
    weights: st.SearchStrategy[float] = WEIGHTS,
) -> st.SearchStrategy[Any]:
    """Composites, under joint and conditional roots unless `joint` chooses."""
    models = _models(_parents(min_branches, max_branches), joint, max_of_a_type, weights)
    return models.map(lambda case: case.build(backend))


def built_in_ehmms(
    *, backend: Any = _FASTEHMM, min_branches: int = 1, max_branches: int = 8
) -> st.SearchStrategy[Any]:
    """Joint composites of TKF91, TKF92, H20 and affine gaps."""
    return _built_in(_parents(min_branches, max_branches)).map(lambda case: case.build(backend))


def states(ehmm: Any) -> st.SearchStrategy[State]:
    """Collapsed states of an EHMM of any backend, found without listing them."""
    model = _in_reference(ehmm)
    return st.randoms().map(lambda rng: _state(rng, model))


def state_pairs(ehmm: Any) -> st.SearchStrategy[Pair]:
    """(source, destination), often allowed, which two independent states seldom are."""
    model = _in_reference(ehmm)

    def pair(rng: Random) -> Pair:
        source = _state(rng, model)
        return source, _state(rng, model, source if rng.random() < 0.8 else None)

    return st.randoms().map(pair)


@st.composite
def cases(
    draw: st.DrawFn,
    *,
    max_branches: int = 8,
    max_of_a_type: int = MOST_OF_A_TYPE,
    weights: st.SearchStrategy[float] = WEIGHTS,
) -> Case:
    """A random or built-in model and a few pairs of its states, for `check_case`."""
    parents = _parents(1, max_branches)
    models = _models(parents, None, max_of_a_type, weights)
    case = draw(models | _built_in(parents) if weights is WEIGHTS else models)
    pairs = draw(st.lists(state_pairs(case.build()), min_size=1, max_size=5))
    return Case(case.parents, case.transducers, tuple(pairs))


def _in_reference(ehmm: Any) -> Any:
    specs = tuple((each.types, each.weights) for each in ehmm.transducers)
    return Case(tuple(ehmm.tree.parents), specs).build()


def _state(rng: Random, model: Any, source: State | None = None) -> State:
    try:
        return random_state(rng, model, source)
    except IndexError:  # a transducer lacks a type that this choice needs, but all have Start
        return tuple(each.types.index("S") for each in model.transducers)

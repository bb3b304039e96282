"""The cases of the public checks and of the vectors."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from ..ehmm.transducer import MAY_GO_TO
from .cases import (
    BUILT_IN_MODELS,
    MOST_OF_A_TYPE,
    Case,
    Spec,
    built_in_specs,
    pick,
    random_case,
    random_pairs,
    random_transducer,
    shuffled,
    tree_shapes,
    whole_case,
)
from .scope import EXTREME_WEIGHTS, REFUSALS

# Powers of ten for X, Y and Z. 1e-318 is a denormal, with few digits.
_EXTREMES = (
    *((300, y, 0) for y in (-400, -318)),
    *((300, 0, z) for z in (-400, -318)),
    *((-300, 400, 0), (-300, 0, 400)),
    *((-200, -200, 300), (-160, -158, 300), (200, 200, -300)),
    *((200, 200, 0), (200, 0, 200), (0, -800, 0), (0, 800, 0)),
)


def suite(seed: int = 0, size: int = 40) -> dict[str, list[Case]]:
    """By group, the smallest first. `size` is the number of random models.

    A group that `only` can leave out has the name that `only` knows it by.
    """
    rng = Random(seed)
    cases = {}
    for branches, root, branch in (
        (1, "SEWWMMDDII", ""),
        (2, "SEWWMDI", "SEWWMMDII"),
        (3, "SEWI", "SEWWMDI"),
        (4, "SEWI", "SEWMDI"),
    ):
        cases[f"every pair on {branches} branches"] = [
            whole_case(rng, parents, root[::step], branch[::step], zeros)
            for parents in tree_shapes(branches)
            # Reversed, S has the highest index, though it comes first in the order of states.
            for zeros, step in (((0, 1), (0.25, -1)) if branches < 4 else ((0, 1),))
        ]
    cases["built-in models"] = list(_built_in(rng))
    cases["eight states of each type"] = list(_many_states(rng))
    cases["random models"] = [
        random_case(
            rng,
            3 + 12 * i // size,
            50,
            zeros=pick(rng, (0, 0, 0.15)),
            most=pick(rng, (2, 2, 4, MOST_OF_A_TYPE)),
        )
        for i in range(size)
    ]
    cases["wide and deep trees"] = list(_wide_and_deep(rng))
    cases["products that underflow"] = [
        *(random_case(rng, branches, 30, scale=1e-100) for branches in (3, 5, 9)),
        random_case(rng, 400, 8, scale=0.01),
    ]
    cases[EXTREME_WEIGHTS] = [_extreme(rng, *powers) for powers in _EXTREMES]
    cases[REFUSALS] = list(_malformed(rng))
    return cases


def _with_pairs(rng: Random, case: Case, count: int) -> Case:
    return replace(case, pairs=random_pairs(rng, case.build(), count))


def _built_in(rng: Random) -> Iterator[Case]:
    """Every pair under a root and one branch, and some on a tree of four leaves."""
    for model in BUILT_IN_MODELS:
        specs = built_in_specs(model, (0.3, 0.1, 0.8, 0.0, 1.5, 0.02))
        yield Case((-1, 0), specs[:2])
        yield _with_pairs(rng, Case((-1, 0, 1, 1, 0, 4, 4), specs), 100)


def _many_states(rng: Random) -> Iterator[Case]:
    """Every pair below a small root, so that each wait state is in some υ, and some in a cherry."""
    types = shuffled(rng, "SE" + "WMDI" * MOST_OF_A_TYPE)
    yield whole_case(rng, (-1, 0), "SEWI", types, zeros=0)
    for zeros in (0, 0.6):  # with most weights 0, a single wait state decides whether υ is
        yield _with_pairs(rng, whole_case(rng, (-1, 0, 0), types, types, zeros), 200)


def _wide_and_deep(rng: Random) -> Iterator[Case]:
    """Lists of states on trees with more children, and more generations, than the others have."""
    star, chain = (-1, *[0] * 9), tuple(range(-1, 9))
    for parents in (star, chain):
        yield _with_pairs(rng, whole_case(rng, parents, "SEWI", "SEWWMDI", zeros=0), 100)
    # Without D, and with few I, the states are few enough to list.
    types = ["IWES", *["MWES"] * 6, *["IMWES"] * 3]
    for parents in (star, chain):
        yield Case(parents, tuple(random_transducer(rng, each) for each in types))


def _extreme(rng: Random, x: int, y: int, z: int) -> Case:
    """X, Y and Z near these powers of ten, with each of the four factors 0 in turn."""

    def branch(power: int) -> Spec:
        types, weights = random_transducer(rng, "SEWMDI", scale=float(f"1e{power}"))
        rows = [list(row) for row in weights]
        rows[W][D] = rows[D][W] = rows[D][I] = 0.0
        return types, rows

    W, M, D, I = range(2, 6)  # noqa: E741
    # Node 1 inserts. Y has two terms of two weights each, and Z has two terms.
    powers = x, y // 4, y // 4, z // 2, z // 2
    source, destination = (3, M, M, M, M, M), (3, I, M, M, W, W)
    return Case(
        (-1, 0, 1, 1, 0, 0),
        (random_transducer(rng, "SEWII"), *map(branch, powers)),
        (
            (source, destination),
            ((4, *source[1:]), destination),
            ((3, D, W, W, M, M), destination),
            (source, (3, I, M, D, W, W)),
            ((*source[:-1], D), destination),
        ),
    )


def _malformed(rng: Random) -> Iterator[Case]:
    """Each has one fault, so that it is no model."""
    types, weights = spec = random_transducer(rng, "WMDISEWMDI")
    states, chain = range(len(types)), tuple(range(-1, 9))

    def alone(types: str, weights: Sequence[Sequence[float]]) -> Case:
        return Case((-1,), ((types, weights),), ())

    def with_weight(source: int, target: int, weight: float) -> Case:
        rows = [list(row) for row in weights]
        rows[source][target] = weight
        return alone(types, rows)

    shapes = [(0,), (-2,), (-1, -1), (-1, -2), (-1, 1), (-1, 2, 0), (-1, 0, 0, 1)]
    for parents in (*shapes, (*chain, 0, 9)):
        yield Case(parents, (spec,) * len(parents), ())
    for count in (1, 3):
        yield Case((-1, 0), (spec,) * count, ())
    for letters in ("EWI", "SWI", "SSEWI", "SEEWI", "XSEWI", f"{types}X"):
        yield alone(letters, [[0.0] * len(letters)] * len(letters))
    for rows in (weights[:-1], (*weights, weights[0]), (*weights[:-1], weights[-1][:-1])):
        yield alone(types, rows)
    for weight in (-0.5, math.inf, math.nan):
        yield with_weight(0, 1, weight)
    for source in states:
        barred = [target for target in states if types[target] not in MAY_GO_TO[types[source]]]
        yield from (with_weight(source, target, 0.5) for target in barred)

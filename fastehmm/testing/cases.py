"""Test cases as plain data, and seeded ways to make them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any

from ..ehmm.transducer import MAY_GO_TO

if TYPE_CHECKING:
    import reference  # where its source is; the wheel has it inside this package
else:
    from .. import reference

type State = tuple[int, ...]
type Pair = tuple[State, State]
type Spec = tuple[str, Sequence[Sequence[float]]]
"""A transducer's types and weights."""


@dataclass(frozen=True)
class Case:
    """A model, and pairs of tuples to ask it about. With no pairs, every pair of states."""

    parents: tuple[int, ...]
    transducers: tuple[Spec, ...]
    pairs: tuple[Pair, ...] | None = None

    def build(self, backend: Any = reference) -> Any:
        """The case's EHMM in a backend: any module with `EHMM`, `Transducer` and `Tree`."""
        transducers = [
            backend.Transducer(types, [list(row) for row in weights])
            for types, weights in self.transducers
        ]
        return backend.EHMM(backend.Tree(list(self.parents)), transducers)

    def every_pair(self) -> Iterator[Pair]:
        if self.pairs is None:
            return itertools.product(self.build().states(), repeat=2)
        return iter(self.pairs)


# Only Random.random() is promised to give the same numbers in every version of Python.
def _pick[Choice](rng: Random, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.random() * len(choices))]


def lineage(parents: Sequence[int]) -> list[int]:
    """The last node and its ancestors: where preorder lets the next node hang."""
    nodes = [len(parents) - 1]
    while nodes[-1] > 0:
        nodes.append(parents[nodes[-1]])
    return nodes


def tree_shapes(branches: int) -> list[tuple[int, ...]]:
    """The parents of every ordered tree with this many branches."""
    shapes: list[tuple[int, ...]] = [(-1,)]
    for _ in range(branches - 1):
        shapes = [(*shape, parent) for shape in shapes for parent in lineage(shape)]
    return shapes


def random_parents(rng: Random, branches: int) -> tuple[int, ...]:
    parents = [-1]
    for _ in range(branches - 1):
        parents.append(_pick(rng, lineage(parents)[:4]))
    return tuple(parents)


def random_types(rng: Random, most: int = 2, joint: bool = False) -> str:
    """One to `most` states of each type, in any order."""
    letters = "SE" + "".join(c * _pick(rng, range(1, most + 1)) for c in "WI" + "MD" * (not joint))
    return "".join(sorted(letters, key=lambda _: rng.random()))


def random_transducer(rng: Random, types: str, zeros: float = 0.0, scale: float = 1.0) -> Spec:
    """Weights from 0.05 to 1.25 times `scale`. A share `zeros` of them are exactly 0."""

    def weight(source: str, target: str) -> float:
        if target not in MAY_GO_TO[source] or rng.random() < zeros:
            return 0.0
        return _pick(rng, range(50, 1251)) / 1000 * scale

    return types, tuple(tuple(weight(source, target) for target in types) for source in types)


def random_state(rng: Random, model: reference.EHMM, source: State | None = None) -> State:
    """A collapsed state: given `source`, one that it can usually go to.

    Each transducer but the root's needs a state of every type.
    """
    movers = [n for n, t in enumerate(model.transducers) if not source or t.types[source[n]] != "W"]
    if source and model.transducers[0].types[source[0]] == "E":
        movers = []
    e = _pick(rng, movers) if movers and rng.random() < 0.75 else 0
    phi = list(source[:e]) if source else []
    for n in range(len(phi), len(model.tree)):
        transducer = model.transducers[n]
        options = transducer.states_of(model._types_around(e, phi, n))
        if source:
            step = transducer._tau if n == e else transducer._upsilon
            stays = n > e and transducer.types[source[n]] == "W"
            likely = [s for s in options if step(source[n], s) > 0 or (stays and s == source[n])]
            options = tuple(likely) or options
        phi.append(_pick(rng, options))
    return tuple(phi)


def random_pairs(rng: Random, model: reference.EHMM, count: int) -> tuple[Pair, ...]:
    """Mostly allowed pairs and near misses, which uniform pairs would almost never be."""
    pairs = []
    for _ in range(count):
        source = random_state(rng, model)
        draw = rng.random()
        destination = list(random_state(rng, model, source if draw < 0.9 else None))
        if draw < 0.3:
            n = _pick(rng, range(len(source)))
            transducer = model.transducers[n]
            destination[n] = _pick(rng, transducer.states_of(transducer.types[destination[n]]))
        pairs.append((source, tuple(destination)))
    return tuple(pairs)


def random_case(
    rng: Random, branches: int, pairs: int, zeros: float = 0.0, scale: float = 1.0
) -> Case:
    """A different transducer on each branch, under a joint or a conditional root."""
    parents = random_parents(rng, branches)
    transducers = tuple(
        random_transducer(rng, random_types(rng, 2, n == 0 and rng.random() < 0.5), zeros, scale)
        for n in range(branches)
    )
    return Case(parents, transducers, random_pairs(rng, Case(parents, transducers).build(), pairs))


def whole_case(rng: Random, parents: tuple[int, ...], root: str, branch: str, zeros: float) -> Case:
    """Every pair of states on one tree."""
    types = [root] + [branch] * (len(parents) - 1)
    return Case(parents, tuple(random_transducer(rng, each, zeros) for each in types))


def suite(seed: int = 0, size: int = 40) -> dict[str, list[Case]]:
    """The cases of the public checks, smallest first. `size` is the number of random models."""
    rng = Random(seed)
    cases = {}
    for branches, root, branch in (
        (1, "SEWWMMDDII", ""),
        (2, "SEWWMDI", "SEWWMMDII"),
        (3, "SEWI", "SEWWMDI"),
        (4, "SEWI", "SEWMDI"),
    ):
        cases[f"every pair on {branches} branches"] = [
            whole_case(rng, parents, root, branch, zeros)
            for parents in tree_shapes(branches)
            for zeros in ((0, 0.25) if branches < 4 else (0,))
        ]
    cases["random models"] = [
        random_case(rng, 3 + 12 * i // size, 50, _pick(rng, (0, 0, 0.15))) for i in range(size)
    ]
    cases["products that underflow"] = [
        *(random_case(rng, branches, 30, scale=1e-100) for branches in (3, 5, 9)),
        random_case(rng, 400, 8, scale=0.01),
    ]
    return cases

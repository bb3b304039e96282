"""Test cases as plain data, and seeded ways to make them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any

from .. import H20, TKF91, TKF92, Affine
from ..ehmm.transducer import MAY_GO_TO
from ..models.indels import IndelModel

if TYPE_CHECKING:
    import reference  # where its source is; the wheel has it inside this package
else:
    from .. import reference

type State = tuple[int, ...]
type Pair = tuple[State, State]
type Spec = tuple[str, Sequence[Sequence[float]]]
"""A transducer's types and weights."""
MOST_OF_A_TYPE = 8
BUILT_IN_MODELS = (
    TKF91(0.2, 0.25),
    TKF92(0.2, 0.25, 0.6),
    H20(0.2, 0.25, 0.5, 0.6),
    Affine(0.2, 0.25, 0.5, 0.6),
)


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
def pick[Choice](rng: Random, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.random() * len(choices))]


def shuffled(rng: Random, letters: str) -> str:
    return "".join(sorted(letters, key=lambda _: rng.random()))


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
        parents.append(pick(rng, lineage(parents)[:4]))
    return tuple(parents)


def random_types(rng: Random, most: int = 2, joint: bool = False) -> str:
    """One to `most` states of each type, in any order."""
    letters = "SE" + "".join(c * pick(rng, range(1, most + 1)) for c in "WI" + "MD" * (not joint))
    return shuffled(rng, letters)


def random_transducer(rng: Random, types: str, zeros: float = 0.0, scale: float = 1.0) -> Spec:
    """Weights from 0.05 to 1.25 times `scale`. A share `zeros` of them are exactly 0."""

    def weight(source: str, target: str) -> float:
        if target not in MAY_GO_TO[source] or rng.random() < zeros:
            return 0.0
        return pick(rng, range(50, 1251)) / 1000 * scale

    return types, tuple(tuple(weight(source, target) for target in types) for source in types)


def built_in_specs(model: IndelModel, lengths: Iterable[float]) -> tuple[Spec, ...]:
    """The root and a branch of each length, to six digits: the last depend on the maths library."""
    return tuple(
        (each.types, tuple(tuple(float(f"{w:.6g}") for w in row) for row in each.weights))
        for each in (model.root(), *map(model.branch, lengths))
    )


def random_state(rng: Random, model: reference.EHMM, source: State | None = None) -> State:
    """A collapsed state: given `source`, one that it can usually go to.

    Each transducer but the root's needs a state of every type.
    """
    movers = [n for n, t in enumerate(model.transducers) if not source or t.types[source[n]] != "W"]
    if source and model.transducers[0].types[source[0]] == "E":
        movers = []
    e = pick(rng, movers) if movers and rng.random() < 0.75 else 0
    phi = list(source[:e]) if source else []
    for n in range(len(phi), len(model.tree)):
        transducer = model.transducers[n]
        options = transducer.states_of(model._types_around(e, phi, n))
        if source:
            step = transducer._tau if n == e else transducer._upsilon
            stays = n > e and transducer.types[source[n]] == "W"
            likely = [s for s in options if step(source[n], s) > 0 or (stays and s == source[n])]
            options = tuple(likely) or options
        phi.append(pick(rng, options))
    return tuple(phi)


def random_pairs(rng: Random, model: reference.EHMM, count: int) -> tuple[Pair, ...]:
    """Mostly allowed pairs and near misses, which uniform pairs would almost never be."""
    pairs = []
    for _ in range(count):
        source = random_state(rng, model)
        draw = rng.random()
        destination = list(random_state(rng, model, source if draw < 0.9 else None))
        if draw < 0.3:
            n = pick(rng, range(len(source)))
            transducer = model.transducers[n]
            destination[n] = pick(rng, transducer.states_of(transducer.types[destination[n]]))
        pairs.append((source, tuple(destination)))
    return tuple(pairs)


def random_case(
    rng: Random, branches: int, pairs: int, zeros: float = 0.0, scale: float = 1.0, most: int = 2
) -> Case:
    """A different transducer on each branch, under a joint or a conditional root."""
    parents = random_parents(rng, branches)
    transducers = tuple(
        random_transducer(rng, random_types(rng, most, n == 0 and rng.random() < 0.5), zeros, scale)
        for n in range(branches)
    )
    return Case(parents, transducers, random_pairs(rng, Case(parents, transducers).build(), pairs))


def whole_case(rng: Random, parents: tuple[int, ...], root: str, branch: str, zeros: float) -> Case:
    """Every pair of states on one tree."""
    types = [root] + [branch] * (len(parents) - 1)
    return Case(parents, tuple(random_transducer(rng, each, zeros) for each in types))

"""The Markov chain over a family's histories."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..history._paths import Paths
from ..history.branches import Terms, terms_of
from ..history.gaps import Gaps
from ..history.observed import Observed
from ..inference._order import column_order
from ..models.parameters import Parameters
from ..pruning.mixture import Mixture
from ._chain import Chain
from .leaves import Leaves
from .neighbourhood import Shape, shape_of, with_one_wait_each

_NARROW_BEAM = 20
# The nodes with the largest subtrees decide the most pairs, so they get more moves.
_TRUNK_TOURS, _SHARE_IN_TRUNK = 2, 0.14


class Draw(NamedTuple):
    """A history. Node n's residues are in the columns `places[starts[n]:starts[n + 1]]`."""

    places: Integers
    starts: Integers
    width: int
    events: int

    def columns(self, nodes: Iterable[int]) -> dict[int, Integers]:
        return {n: self.places[self.starts[n] : self.starts[n + 1]] for n in nodes}


class ChainModel(NamedTuple):
    """A model as the moves read it. Chains can share it."""

    shapes: list[Shape | None]
    """By node: the composite of the branches that meet there, or `None` at a leaf."""
    weights: list[Floats | None]
    """By node: those of its shape's edges."""
    terms: Terms
    mixture: Mixture
    profiles: Floats
    """Letter x symbol."""
    activity: Floats
    """By branch: how often to try a stretch that has no sign of an indel."""


class Moves:
    def __init__(self, leaves: Leaves) -> None:
        self._leaves = leaves
        self._shapes: dict[object, Shape] = {}
        self._last: tuple[Parameters, ChainModel] | None = None

    def under(self, model: Parameters) -> ChainModel:
        if self._last is None or self._last[0] != model:
            self._last = model, self._made(model)
        return self._last[1]

    def _made(self, model: Parameters) -> ChainModel:
        tree, alphabet = self._leaves.tree, self._leaves.alphabet
        indel, substitution = model.indel_model(alphabet), model.substitution_model(alphabet)
        lengths = np.array([0.0, *tree.labels[1:]])
        transducers = [indel.root(), *map(indel.branch, tree.labels[1:])]
        transducers = list(map(with_one_wait_each, transducers))
        shapes: list[Shape | None] = [None] * len(tree)
        weights: list[Floats | None] = [None] * len(tree)
        for n, children in enumerate(tree.children):
            if children:
                near = [transducers[k] for k in (n, *children)]
                key = n == 0, *((each.types, (each.matrix > 0).tobytes()) for each in near)
                if key not in self._shapes:
                    self._shapes[key] = shape_of(near, is_root=n == 0)
                shapes[n], weights[n] = self._shapes[key], self._shapes[key].weights(near)
        # A stretch without a gap may hide two that cancel, but seldom on a short branch.
        activity = (1.5 * lengths).clip(0.03, 1)
        mixture = Mixture.of(substitution, lengths)
        terms = terms_of(indel, lengths[1:])
        return ChainModel(shapes, weights, terms, mixture, self._leaves.spelling.profiles, activity)


class Sampler:
    """Starts from the best history of `start`, an alignment of the leaves."""

    def __init__(self, leaves: Leaves, start: Observed, model: Parameters, seed: int) -> None:
        terms = terms_of(model.indel_model(leaves.alphabet), start.lengths[1:])
        present = Gaps(start, terms, _NARROW_BEAM).tracer(terms.logs, best=True)(0)
        paths = Paths(start, present).steps(matches=True)
        letters = [leaves.letters.get(n) for n in range(len(leaves.tree))]
        sizes = np.sort(start.ends - np.arange(len(letters)))
        self._parents = start.parents
        self._trunk = sizes[-1 - int(_SHARE_IN_TRUNK * (len(letters) - len(leaves.letters)))]
        self._chain = Chain(start.parents, start.ends, letters, paths.letters, paths.starts, seed)

    def use(self, model: ChainModel) -> None:
        self._chain.set_model(model)

    def tour(self, exact: bool) -> None:
        self._chain.tour(exact)
        for _ in range(_TRUNK_TOURS):
            self._chain.tour(exact, self._trunk)

    def draw(self) -> Draw:
        steps, starts = self._chain.paths()
        columns, width = column_order(self._parents, steps, starts)
        deletions = np.flatnonzero(steps == ord("D"))
        opens = (steps[1:] != steps[:-1]) & (steps[1:] != ord("M"))
        events = int(np.count_nonzero(opens[starts[1] :]))
        return Draw(
            np.delete(columns, deletions), starts - deletions.searchsorted(starts), width, events
        )

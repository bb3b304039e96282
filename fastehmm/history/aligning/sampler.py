"""The Markov chain over a family's histories, with its model."""

import os
from collections.abc import Mapping

import numpy as np

from ...ehmm import Tree
from ...ehmm.arrays import Bytes, Integers
from ...inference._order import column_order
from ...models.alphabets import Alphabet
from ...models.parameters import Parameters
from .. import _cells
from ..branches import terms_of
from ..gaps import Gaps
from ..observed import ABSENT, OPEN, PRESENT, Observed, profile_table
from ..rows import GAP, MISSING
from ._chain import Chain
from .neighbourhood import Shape, shape_of

_NARROW_BEAM = 20


class Leaves:
    """A family's residues on a tree, to be laid out in any columns."""

    def __init__(self, tree: Tree, alphabet: Alphabet, letters: Mapping[int, Bytes]) -> None:
        self.tree, self.alphabet, self.letters = tree, alphabet, letters

    def observed(self, columns: Mapping[int, Integers], width: int) -> Observed:
        """Nodes that are not in `columns` are left open."""
        shape = Observed.checked_shape(len(self.tree), width)
        letters, status = np.full(shape, MISSING, np.uint8), np.full(shape, OPEN, np.uint8)
        for n, own in columns.items():
            status[n] = ABSENT
            status[n, own] = PRESENT
            if n in self.letters:
                letters[n] = GAP
                letters[n, own] = self.letters[n]
        return Observed(self.tree, self.alphabet, letters, status)


class Moves:
    """A model as the chain reads it. Chains can share one."""

    def __init__(self, leaves: Leaves, model: Parameters, shapes: dict[object, Shape]) -> None:
        tree, indel = leaves.tree, model.indel_model(leaves.alphabet)
        lengths = np.array([0.0, *tree.labels[1:]])
        transducers = [indel.root(), *map(indel.branch, tree.labels[1:])]
        own_shapes: list[Shape | None] = [None] * len(tree)
        weights: list[object] = [None] * len(tree)
        for n, children in enumerate(tree.children):
            if children:
                near = [transducers[k] for k in (n, *children)]
                key = n == 0, *((each.types, (each.matrix > 0).tobytes()) for each in near)
                if key not in shapes:
                    shapes[key] = shape_of(near, is_root=n == 0)
                own_shapes[n], weights[n] = shapes[key], shapes[key].weights(near)
        substitution = model.substitution_model(leaves.alphabet)
        self.arguments = (
            own_shapes,
            weights,
            substitution.transition_tables(lengths),
            substitution.frequencies,
            profile_table(leaves.alphabet),
            (float(os.environ.get("ACT", 2)) * lengths).clip(0.03, 1),
        )


class Sampler:
    """Starts from the best history of `start`, an alignment of the leaves."""

    def __init__(self, leaves: Leaves, start: Observed, model: Parameters, seed: int) -> None:
        terms = terms_of(model.indel_model(leaves.alphabet), start.lengths[1:])
        present = Gaps(start, terms, _NARROW_BEAM).tracer(terms.logs, best=True)(0)
        steps, _, starts = _cells.branch_steps(start.parents, present, matches=True)
        self._leaves, self._parents = leaves, start.parents
        letters = [leaves.letters.get(n) for n in range(len(leaves.tree))]
        self._chain = Chain(start.parents, start.ends, letters, steps, starts, seed)
        self._chain.mover.scale = float(os.environ.get("SCALE", 12))

    def use(self, moves: Moves) -> None:
        self._chain.set_model(*moves.arguments)

    def tour(self, exact: bool) -> None:
        self._chain.tour(exact)

    def history(self) -> tuple[dict[int, Integers], int, int]:
        """The columns of each node's residues, the width, and the number of indel events."""
        steps, starts = self._chain.paths()
        columns, width = column_order(self._parents, steps, starts)
        holds = steps != ord("D")
        bounds = np.concatenate([[0], holds.cumsum()])[starts].tolist()
        columns = columns[holds]
        opens = (steps[1:] != steps[:-1]) & (steps[1:] != ord("M"))
        rows = {n: columns[bounds[n] : bounds[n + 1]] for n in range(len(self._parents))}
        return rows, width, int(np.count_nonzero(opens[starts[1] :]))

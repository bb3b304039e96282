"""The weight of one kind of column as a tensor over the symbols at the observed nodes."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Booleans, Floats, Integers, extremes, read_only
from ..errors import ModelError
from ..models.emissions import Tables
from ..pruning._batches import descend, every_product, messages, posteriors_at_tops, totals
from ..system.limits import SMALLER, require_memory
from .observations import INPUT

BEYOND_RANGE = (
    "a column's weight is below 1e-290, which is beyond the range of the arithmetic: "
    "round the tiniest branch lengths, emission weights or profile entries to zero"
)

type Steps = tuple[tuple[int, int], ...]
"""(branch, state) for each branch that absorbs or emits, in preorder from the emitter."""


class Kind(NamedTuple):
    """What a column is, apart from its numbers."""

    steps: Steps
    types: str
    seen: list[int]
    """The observed nodes that have a residue."""
    move: int
    order: list[int]
    """Their places in `seen`, by falling axis."""


class _Pruned(NamedTuple):
    """Vectors are category x symbol, with one for each choice of the observed symbols below."""

    inside: dict[int, Floats]
    """By node."""
    top: Floats
    priors: Floats


class Column:
    """`tensor` has an axis for each bit of `move`, the highest first. Bit d is `axes[d]`."""

    def __init__(self, tables: Tables, kind: Kind, tensor: Floats | None = None) -> None:
        self._tables = tables
        self.steps, self._types, self._seen, self.move, self._order = kind
        self.tensor = self._checked_tensor() if tensor is None else tensor

    def _checked_tensor(self) -> Floats:
        tensor = self._tensor(lambda table: table)
        least, most = extremes(tensor)
        if least < 1e-290 and (tensor[self._tensor(np.sign) > 0] < 1e-290).any():
            raise ModelError(BEYOND_RANGE)
        if not math.isfinite(most):
            raise ModelError("a column's weight is infinite: the emission weights are too large")
        return tensor

    def _tensor(self, view: Callable[[Floats], Floats]) -> Floats:
        _, top, priors = self._prune(view)
        shape = (self._tables.shape[1],) * len(self._seen)
        return totals(top, priors).reshape(shape).transpose(self._order)

    def _prune(self, view: Callable[[Floats], Floats]) -> _Pruned:
        """Each observed node's symbol is left open. The first in preorder changes slowest."""
        categories, symbols = self._tables.shape
        parents, weights = self._tables.ehmm.tree.parents, self._tables.weights[:, None]
        inside: dict[int, Floats] = {}

        def include(node: int, vectors: Floats) -> None:
            inside[node] = every_product(vectors, inside[node]) if node in inside else vectors

        for (n, state), letter in zip(self.steps[::-1], self._types[::-1], strict=True):
            table = view(self._tables.of[n][state])
            if letter == "D":
                include(parents[n], table[None])
                continue
            if n in self._seen:
                include(n, _each_symbol(categories, symbols))
            elif n not in inside:
                inside[n] = np.ones((1, categories, symbols))
            if letter == "I":
                with np.errstate(over="ignore"):
                    return _Pruned(inside, inside[n], weights * table)
            include(parents[n], messages(table, inside[n]))
        if INPUT in self._seen:  # each of its symbols tops a column of its own
            return _Pruned(inside, inside[INPUT].mT.reshape(-1, categories, 1), weights)
        return _Pruned(inside, inside[INPUT], weights.repeat(symbols, axis=1))

    def table_counts(self, emitted: Floats) -> Iterator[tuple[int, int, Floats]]:
        """Each table's expected uses, from the expected uses of each entry of the tensor."""
        shape = categories, symbols = self._tables.shape
        parents = self._tables.ehmm.tree.parents
        inside, top, priors = self._prune(lambda table: table)
        uses = emitted.reshape(self.tensor.shape).transpose(np.argsort(self._order).tolist())
        at_top = posteriors_at_tops(top, priors, uses.ravel())
        if INPUT in self._seen:
            at_top = at_top.reshape(-1, symbols, categories).mT
        # By node: its posteriors, for each choice of the symbols under its remaining children.
        left = {parents[self.steps[0][0]]: at_top}
        for (n, state), letter in zip(self.steps, self._types, strict=True):
            above = left[parents[n]]
            if letter != "M":
                yield n, state, above.sum(axis=0)
                left[n] = above
            else:
                above = above.reshape(len(inside[n]), -1, *shape)
                left[parents[n]] = above.sum(axis=0)
                left[n], counts = descend(self._tables.of[n][state], above.sum(axis=1), inside[n])
                yield n, state, counts
            if letter != "D" and n in self._seen:
                left[n] = left[n].reshape(symbols, -1, *shape).sum(axis=0)


@lru_cache(8)
def _each_symbol(categories: int, symbols: int) -> Floats:
    return read_only(np.eye(symbols)[:, None].repeat(categories, axis=1))


def steps_of(ehmm: EHMM, states: Integers) -> Integers:
    """For each state, the M, D or I state that each branch enters, or -1."""
    moving = np.isin(ehmm.types(states), list("MDI"))
    moving &= np.arange(len(ehmm.tree)) >= ehmm.emitter(states)[:, None]
    return np.where(moving, states.astype(np.intp), -1)


def kinds_of(
    ehmm: EHMM, steps: Integers, used: Booleans, axes: Sequence[int]
) -> tuple[list[Kind], Integers]:
    """The kinds of column that the used states emit, and each state's kind or -1."""
    emitting = used & (steps >= 0).any(axis=1)
    kinds, inverse = np.unique(steps[emitting], axis=0, return_inverse=True)
    require_memory(700 * kinds.size, f"Listing {len(kinds):,} kinds of column", SMALLER)
    kind_of = np.full(len(steps), -1)
    kind_of[emitting] = inverse.ravel()
    each = (tuple((n, s) for n, s in enumerate(kind) if s >= 0) for kind in kinds.tolist())
    return [_kind(ehmm, kind, axes) for kind in each], kind_of


def _kind(ehmm: EHMM, steps: Steps, axes: Sequence[int]) -> Kind:
    types = "".join(ehmm.transducers[n].types[state] for n, state in steps)
    present = [n for (n, _), letter in zip(steps, types, strict=True) if letter != "D"]
    seen = [n for n in present + [INPUT] * (types[0] != "I") if n in axes]
    order = [seen.index(n) for n in reversed(axes) if n in seen]
    return Kind(steps, types, seen, sum(1 << axes.index(n) for n in seen), order)


def columns_of(tables: Tables, kinds: Sequence[Kind]) -> list[Column]:
    """Those whose states have the same tables share one tensor."""
    categories, symbols = tables.shape
    most = max([len(kind.seen) for kind in kinds], default=0)
    work = f"The table of a column of {most} residues"
    require_memory(32 * categories * symbols ** (most + 1), work, "Observe fewer sequences")
    columns, known = [], dict[object, Floats]()
    for kind in kinds:
        key = kind.types, *[(n, id(tables.of[n][state])) for n, state in kind.steps]
        columns.append(Column(tables, kind, known.get(key)))
        known[key] = columns[-1].tensor
    return columns

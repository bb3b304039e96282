"""The weight of one kind of column as a tensor over the symbols at the observed nodes."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Booleans, Floats, Integers
from ..errors import ModelError
from ..models.emissions import Tables
from ..system.limits import SMALLER, require_memory
from .observations import INPUT

BEYOND_RANGE = (
    "a column's weight is below 1e-290, which is beyond the range of the arithmetic: "
    "round the tiniest branch lengths, emission weights or profile entries to zero"
)

type Steps = tuple[tuple[int, int], ...]
"""(branch, state) for each branch that absorbs or emits, in preorder from the emitter."""


class _Level(NamedTuple):
    """One branch's part in the pruning. Arrays are category x observed symbols x symbol."""

    below: Floats | None
    message: Floats
    later: Floats | None


class Column:
    """`tensor` has an axis for each bit of `move`, the highest first. Bit d is `axes[d]`."""

    def __init__(self, tables: Tables, steps: Steps, axes: Sequence[int]) -> None:
        self._tables, self.steps = tables, steps
        self._types = [tables.ehmm.transducers[n].types[state] for n, state in steps]
        present = [n for (n, _), letter in zip(steps, self._types, strict=True) if letter != "D"]
        self._seen = [n for n in [INPUT] * (self._types[0] != "I") + present if n in axes]
        self.move = sum(1 << axes.index(n) for n in self._seen)
        self._order = [self._seen.index(n) for n in reversed(axes) if n in self._seen]
        categories, symbols = tables.shape
        require_memory(
            32 * categories * symbols ** (len(self._seen) + 1),
            f"The table of a column of {len(self._seen)} residues",
            "Observe fewer sequences",
        )
        self.tensor = self._evaluate(lambda table: table)[0]
        if self.tensor.min() < 1e-290:
            possible = self._evaluate(np.sign)[0] > 0
            if (self.tensor[possible] < 1e-290).any():
                raise ModelError(BEYOND_RANGE)
        if not math.isfinite(self.tensor.max()):
            raise ModelError("a column's weight is infinite: the emission weights are too large")

    def _evaluate(self, view: Callable[[Floats], Floats]) -> tuple[Floats, list[_Level]]:
        """Felsenstein's pruning, with each observed node's symbol left open."""
        categories, symbols = self._tables.shape
        parents = self._tables.ehmm.tree.parents
        pending: dict[int, Floats] = {}
        levels = []
        with np.errstate(all="ignore"):
            for (n, state), letter in zip(self.steps[::-1], self._types[::-1], strict=True):
                table, below = view(self._tables.of[n][state]), None
                if letter == "D":
                    message = table[:, None, :]
                else:
                    below = pending.pop(n, None)
                    below = np.ones((categories, 1, symbols)) if below is None else below
                    below = _outer(np.eye(symbols)[None], below) if n in self._seen else below
                    message = below @ (table.mT if letter == "M" else table[:, :, None])
                later = pending.get(parents[n])
                pending[parents[n]] = message if later is None else _outer(message, later)
                levels.append(_Level(below, message, later))
            total = np.einsum("c,cra->ar", self._tables.weights, message)
        total = total if INPUT in self._seen else total.sum(axis=0)
        tensor = total.reshape((symbols,) * len(self._seen)).transpose(self._order)
        return tensor, levels[::-1]

    def table_counts(self, emitted: Floats) -> Iterator[tuple[int, int, Floats]]:
        """Each table's expected uses, from the expected uses of each entry of the tensor."""
        categories, symbols = self._tables.shape
        parents = self._tables.ehmm.tree.parents
        levels = self._evaluate(lambda table: table)[1]
        slope: Floats = np.zeros(self.tensor.shape)
        np.divide(emitted.reshape(slope.shape), self.tensor, out=slope, where=self.tensor > 0)
        rows = levels[0].message.shape[1]
        slope = slope.transpose(np.argsort(self._order).tolist()).reshape(-1, rows).T
        outside = {parents[self.steps[0][0]]: self._tables.weights[:, None, None] * slope}
        for (n, state), letter, level in zip(self.steps, self._types, levels, strict=True):
            table, above = self._tables.of[n][state], outside[parents[n]]
            if level.later is not None:
                above = above.reshape(categories, level.message.shape[1], -1, above.shape[-1])
                outside[parents[n]] = (above * level.message[:, :, None]).sum(axis=1)
                above = (above * level.later[:, None]).sum(axis=2)
            if level.below is None:
                yield n, state, table * above.sum(axis=1)
                continue
            matrix = table if letter == "M" else table[:, None, :]
            above = np.broadcast_to(above, level.message.shape)
            yield n, state, (matrix * (above.mT @ level.below)).reshape(table.shape)
            outside[n] = above @ matrix
            if n in self._seen:
                own = outside[n].reshape(categories, symbols, -1, symbols)
                outside[n] = own.diagonal(axis1=1, axis2=3)


def _outer(first: Floats, second: Floats) -> Floats:
    product = first[:, :, None] * second[:, None]
    return product.reshape(len(product), -1, product.shape[-1])


def steps_of(ehmm: EHMM, states: Integers) -> Integers:
    """For each state, the M, D or I state that each branch enters, or -1."""
    moving = np.isin(ehmm.types(states), list("MDI"))
    moving &= np.arange(len(ehmm.tree)) >= ehmm.emitter(states)[:, None]
    return np.where(moving, states.astype(np.intp), -1)


def columns_of(
    tables: Tables, steps: Integers, used: Booleans, axes: Sequence[int]
) -> tuple[list[Column], Integers]:
    """The kinds of column that the used states emit, and each state's kind or -1."""
    emitting = used & (steps >= 0).any(axis=1)
    kinds, inverse = np.unique(steps[emitting], axis=0, return_inverse=True)
    require_memory(700 * kinds.size, f"Listing {len(kinds):,} kinds of column", SMALLER)
    column_of = np.full(len(steps), -1)
    column_of[emitting] = inverse.ravel()
    each = (tuple((n, s) for n, s in enumerate(kind) if s >= 0) for kind in kinds.tolist())
    return [Column(tables, kind, axes) for kind in each], column_of

"""A model as a weighted transducer with two tapes, which is what other tools read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..inference.columns import Column
from ..inference.model import Model
from ..inference.observations import INPUT, node_name
from .table import state_labels


class Arc(NamedTuple):
    """`reads` and `writes` are places in the alphabet, or None."""

    target: int
    weight: float
    reads: int | None = None
    writes: int | None = None


class TwoTapes:
    """The weight of a pair of tapes is the likelihood of the two nodes' sequences.

    Null states are summed out. Each other state is split in two: a silent arc enters the first
    half, and an arc that emits leads to the second. So arcs number transitions plus emissions,
    not their product. Start is first and End last, and every silent arc goes forwards.
    """

    def __init__(self, model: Model, observed: Iterable[int | str] | None = None) -> None:
        ehmm, nodes = model.ehmm, _nodes(model, observed)
        self.symbols = model.alphabet.symbols
        self.input_name = node_name(ehmm, nodes[0]) if len(nodes) == 2 else None
        self.output_name = node_name(ehmm, nodes[-1])
        # Reversed, so that a tensor is input x output.
        self._matrix, kept, self._columns = model.without_null_states(nodes[::-1])
        labels = state_labels(ehmm)
        self._labels = [labels[state] for state in kept]
        self.end = 2 * len(self._columns) + 1

    def states(self) -> Iterator[tuple[str, list[Arc]]]:
        """Each state's description and arcs, in order."""
        emitting = len(self._columns)
        for k in range(emitting + 1):
            row = slice(*self._matrix.indptr[k : k + 2])
            entries = self._matrix.indices[row].tolist(), self._matrix.data[row].tolist()
            arcs = [Arc(emitting + j, p) for j, p in zip(*entries, strict=True) if p > 0]
            yield f"after {self._labels[k]}" if k else "start", arcs
        for k, column in enumerate(self._columns, 1):
            yield f"before {self._labels[k]}", list(self._emissions(k, column))
        yield "end", []

    def _emissions(self, target: int, column: Column) -> Iterator[Arc]:
        for symbols, weight in np.ndenumerate(column.tensor):
            if weight:
                reads = symbols[0] if column.move & 2 else None
                yield Arc(target, float(weight), reads, symbols[-1] if column.move & 1 else None)


def _nodes(model: Model, observed: Iterable[int | str] | None) -> tuple[int, ...]:
    ehmm = model.ehmm
    above = [INPUT] if ehmm.transducers[0].states_of("MD") else []
    if observed is None:
        nodes = (*above, *ehmm.tree.leaves)
    else:
        keys = [observed] if isinstance(observed, int | str) else observed
        nodes = tuple(INPUT if key in above else ehmm.node(key) for key in keys)
    if not 1 <= len(nodes) <= 2:
        raise ModelError(
            f"this format has two tapes, so it cannot show {len(nodes)} sequences: choose one or "
            "two nodes with --observe (observed= in Python), and the others are summed out"
        )
    if len(set(nodes)) < len(nodes):
        raise ModelError(f"{node_name(ehmm, nodes[0])!r} cannot be on both tapes")
    return nodes

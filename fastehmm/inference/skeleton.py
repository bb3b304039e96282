"""All that the lattice needs of an EHMM apart from its numbers. It is built once, and kept.

The numbers are one list of values: 1, 0, each τ in use, the top of each kind of column's tensor
and, for some best paths, each composite transition.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..ehmm import EHMM, Transducer, Tree
from ..ehmm.arrays import Floats, Integers, summed_by
from ..ehmm.reach import sources_of
from ..system.limits import SMALLER, require_memory
from .columns import kinds_of, steps_of
from .graph import ONE, SILENT, ZERO, Graph
from .layout import Job, Label

FIRST_WEIGHT = 2
_SMALL = 60  # states of the branches, in all
_PROGRAMS_KEPT = 64


class Shape(NamedTuple):
    parents: tuple[int, ...]
    types: tuple[str, ...]
    nonzero: bytes
    """Whether each τ is above zero, flattened, with the branches end to end."""
    symbols: int
    axes: tuple[int, ...]
    """The observed nodes, in the lattice's order."""


class Pattern(NamedTuple):
    """What a program may assume of the values."""

    ties: tuple[int, ...]
    """For each value, the first that equals it."""
    emission_of: tuple[int, ...]
    """For each kind of column. Tensors that are multiples of one another share an emission."""


class Outline(NamedTuple):
    """What a program is written from."""

    graph: Graph
    labels: list[Label]
    axes: int
    symbols: int


class Skeleton:
    def __init__(self, shape: Shape) -> None:
        self.shape, self._ehmm = shape, _example(shape)
        circuit = self._ehmm.circuit()
        self.states, wires = circuit.states, circuit.wires
        work = f"The program for {len(self.states):,} states"
        require_memory(400 * len(wires), work, SMALLER)
        self.steps = steps_of(self._ehmm, self.states)
        self.used_weights = np.flatnonzero(circuit.weights)
        value_of = np.full(len(circuit.weights), ZERO)
        value_of[self.used_weights] = FIRST_WEIGHT + np.arange(len(self.used_weights))
        sources, targets, self._wire_weights = wires.T
        self._graph = _joined(
            circuit.gates, sources, targets, value_of[self._wire_weights], circuit.outputs
        )
        used = np.isin(np.arange(len(self.states)), self._graph.origins)
        self.kinds, self._kind_of = kinds_of(self._ehmm, self.steps, used, shape.axes)
        self.first_top = FIRST_WEIGHT + len(self.used_weights)
        self._programs: dict[object, Any] = {}

    @cached_property
    def transitions(self) -> tuple[Integers, Integers] | None:
        """The ends of each composite transition, if the best path needs them.

        A transition sums over the wait states that it passes, which the circuit would maximise.
        """
        waits = (t.matrix[:, list(t.states_of("W"))] for t in self._ehmm.transducers[1:])
        if all((np.count_nonzero(each, axis=1) <= 1).all() for each in waits):
            return None
        _, targets, pointers = self._ehmm.transition_arrays()
        return sources_of(pointers), targets

    def program[Compiled](
        self, write: Callable[[Outline, Job], Compiled], job: Job, pattern: Pattern
    ) -> Compiled:
        """What `write` makes of the outline, from the last time if there was one."""
        found: Compiled | None = self._programs.get(key := (write, job, pattern))
        if found is None:
            if len(self._programs) >= _PROGRAMS_KEPT:
                self._programs.clear()
            found = self._programs[key] = write(self.outline(job, pattern), job)
        return found

    def outline(self, job: Job, pattern: Pattern) -> Outline:
        graph, size = self._graph, len(self.states)
        if job.best and self.transitions:
            sources, targets = self.transitions
            values = self.first_top + len(self.kinds) + np.arange(len(sources))
            graph = _joined(2 * size, sources, size + targets, values, size + np.arange(size))
        is_state = graph.origins < size
        kind = np.where(is_state, self._kind_of[graph.origins * is_state], -1)
        each = zip((kind.move for kind in self.kinds), pattern.emission_of, strict=True)
        labels = [Label(move, emission) for move, emission in each if emission != SILENT]
        label_of = np.array([*pattern.emission_of, SILENT])
        if job.counted:
            label_of[label_of != SILENT] = range(len(labels))
        else:
            labels = list(dict.fromkeys(labels))
        values = np.array(pattern.ties)[np.where(kind < 0, graph.values, self.first_top + kind)]
        graph = replace(graph, values=values, labels=label_of[kind]).trimmed()
        graph = graph if job.traced or job.counted else graph.merged()
        return Outline(graph, labels, max(len(self.shape.axes), 1), self.shape.symbols)

    def entered(self, origins: Integers) -> Integers:
        """The state that each of a graph's edges enters, or -1."""
        return np.where(origins < len(self.states), origins, -1).astype(np.longlong)

    def transition_counts(self, origins: Integers, uses: Floats) -> list[Floats]:
        """For each branch, model x from x to. `uses` is a counted graph's edge x model."""
        wires = origins - len(self.states)
        weights = self._wire_weights[wires[wires >= 0]]
        flat = _summed(weights, uses[: len(wires)][wires >= 0], len(self.shape.nonzero))
        sizes = list(map(len, self.shape.types))
        parts = np.split(flat, np.cumsum(np.square(sizes))[:-1])
        return [part.T.reshape(-1, size, size) for part, size in zip(parts, sizes, strict=True)]

    def column_counts(self, origins: Integers, uses: Floats) -> Floats:
        """Kind x model."""
        kind = self._kind_of[origins[is_state := origins < len(self.states)]]
        return _summed(kind + 1, uses[: len(origins)][is_state], len(self.kinds) + 1)[1:]


_small_skeleton, _large_skeleton = lru_cache(64)(Skeleton), lru_cache(2)(Skeleton)


def skeleton_of(shape: Shape) -> Skeleton:
    is_small = len(shape.parents) <= 5 and sum(map(len, shape.types)) <= _SMALL
    return (_small_skeleton if is_small else _large_skeleton)(shape)


def _example(shape: Shape) -> EHMM:
    """The one whose weights are 0 or 1."""
    ends = np.cumsum([len(types) ** 2 for types in shape.types])
    parts = np.split(np.frombuffer(shape.nonzero, bool).astype(float), ends[:-1])
    each = zip(shape.types, parts, strict=True)
    return EHMM(Tree(shape.parents), [Transducer(t, part.reshape(len(t), -1)) for t, part in each])


def _joined(
    gates: int, sources: Integers, targets: Integers, values: Integers, outputs: Integers
) -> Graph:
    """Edge i, for each state i, leads from the state's output gate back to its input."""
    states = np.arange(len(outputs))
    edges = len(states) + len(values)
    return Graph(
        gates,
        0,
        len(states) - 1,
        np.concatenate([outputs, sources]),
        np.concatenate([states, targets]),
        np.full(edges, SILENT),
        np.concatenate([np.full(len(states), ONE), values]),
        np.arange(edges),
    ).trimmed()


def _summed(places: Integers, rows: Floats, size: int) -> Floats:
    width = rows.shape[1]
    flat = (places[:, None].astype(np.intp) * width + np.arange(width)).ravel()
    return summed_by(flat, rows.ravel(), size * width).reshape(size, width)

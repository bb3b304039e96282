"""An EHMM and its emissions, for one choice of observed nodes, as programs for the lattice."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Floats, Integers, log_of, summed_by
from ..ehmm.reach import sources_of
from ..models.emissions import Tables
from ..system.limits import SMALLER, require_memory
from .columns import Column, columns_of, steps_of
from .graph import SILENT, Graph
from .layout import Job, Label, Layout
from .network import Network
from .program import Program


class Machine:
    """`axes` are the observed nodes, in the lattice's order. Programs are built on first use."""

    def __init__(self, tables: Tables, axes: tuple[int, ...]) -> None:
        self.tables, self.axes = tables, axes
        self._programs: dict[Job, tuple[Program, Graph]] = {}
        self._circuit = circuit = tables.ehmm.circuit()
        self._states = circuit.states
        work = f"The program for {len(self._states):,} states"
        require_memory(400 * len(circuit.wires), work, SMALLER)
        self.steps = steps_of(tables.ehmm, self._states)
        logs = log_of(circuit.weights)[circuit.wires[:, 2]]
        sources, targets = circuit.wires[:, :2].T
        self._graph = self._joined(circuit.gates, sources, targets, logs, circuit.outputs)
        self._find_columns()

    def _joined(
        self, gates: int, sources: Integers, targets: Integers, logs: Floats, outputs: Integers
    ) -> Graph:
        """Edge i, for each state i, leads from the state's output gate back to its input."""
        states = np.arange(len(outputs))
        edges = len(states) + len(logs)
        return Graph(
            gates,
            0,
            len(states) - 1,
            np.concatenate([outputs, sources]),
            np.concatenate([states, targets]),
            np.full(edges, SILENT),
            np.concatenate([np.zeros(len(states)), logs]),
            np.arange(edges),
        ).trimmed()

    def _find_columns(self) -> None:
        """The kinds of column that some path can emit, and which are multiples of one another."""
        used = np.isin(np.arange(len(self._states)), self._graph.origins)
        self.columns, self._column_of = columns_of(self.tables, self.steps, used, self.axes)
        self._emissions: list[Label] = []
        self._logs, self._emission_of = [], []
        for column in self.columns:
            top = float(column.tensor.max())
            self._logs.append(math.log(top) if top else -math.inf)
            self._emission_of.append(self._shared(column, top) if column.move and top else SILENT)
        self.least = min((e.tensor[e.tensor > 0].min() for e in self._emissions), default=1.0)
        self.is_positive = all(emission.tensor.all() for emission in self._emissions)

    def _shared(self, column: Column, top: float) -> int:
        tensor = column.tensor / top
        for move, emission, other in self._emissions:
            if move == column.move and (abs(tensor - other) <= 4e-15 * other).all():
                return emission
        self._emissions.append(Label(column.move, len(self._emissions), tensor))
        return len(self._emissions) - 1

    @cached_property
    def _graph_for_best(self) -> Graph:
        """A transition sums over the wait states that it passes, which the circuit would maximise.

        So where a state has several, the best path needs the matrix itself.
        """
        ehmm = self.tables.ehmm
        waits = (t.matrix[:, list(t.states_of("W"))] for t in ehmm.transducers[1:])
        if all((np.count_nonzero(each, axis=1) <= 1).all() for each in waits):
            return self._graph
        matrix, size = ehmm.transition_matrix(), len(self._states)
        sources = sources_of(matrix.indptr)
        logs = ehmm.log_probability(self._states[sources], self._states[matrix.indices])
        return self._joined(2 * size, sources, size + matrix.indices, logs, size + np.arange(size))

    def _labelled(self, graph: Graph, counted: bool) -> tuple[Graph, list[Label]]:
        is_state = graph.origins < len(self._states)
        column = np.where(is_state, self._column_of[graph.origins * is_state], -1)
        logs = graph.logs + np.array([*self._logs, 0.0])[column]
        label_of, labels = self._emission_of, self._emissions
        if counted:
            labels = [self._emissions[emission] for emission in label_of if emission != SILENT]
            numbers = iter(range(len(labels)))
            label_of = [SILENT if emission == SILENT else next(numbers) for emission in label_of]
        labelled = replace(graph, logs=logs, labels=np.array([*label_of, SILENT])[column])
        return labelled.trimmed(), labels

    def program(self, job: Job) -> Program:
        return self._compiled(job)[0]

    def _compiled(self, job: Job) -> tuple[Program, Graph]:
        if job not in self._programs:
            whole = self._graph_for_best if job.best else self._graph
            graph, labels = self._labelled(whole, job.counted)
            graph = graph if job.traced or job.counted else graph.merged()
            network = Network(graph.reversed() if job.backwards else graph, job.best)
            if not job.careful:
                network.contract()
            network.break_silent_cycles()
            if not job.careful:
                network.contract()
            shape = max(len(self.axes), 1), self.tables.shape[1]
            layout = Layout(network, labels, shape, job)
            self._programs[job] = Program(layout, network.tape), graph
        return self._programs[job]

    def leaf_states(self, job: Job) -> Integers:
        """The state that each original edge of a traced program enters, or -1."""
        origins = self._compiled(job)[1].origins
        return np.where(origins < len(self._states), origins, -1).astype(np.longlong)

    def transition_counts(self, job: Job, uses: Floats) -> list[Floats]:
        """Each branch's counts, from the uses of a counted program's original edges."""
        wires = self._compiled(job)[1].origins - len(self._states)
        weights = self._circuit.wires[wires[wires >= 0], 2]
        flat = summed_by(weights, uses[: len(wires)][wires >= 0], len(self._circuit.weights))
        sizes = [len(transducer) for transducer in self.tables.ehmm.transducers]
        parts = np.split(flat, np.cumsum(np.square(sizes))[:-1])
        return [part.reshape(size, size) for part, size in zip(parts, sizes, strict=True)]

    def emission_counts(
        self, job: Job, uses: Floats, emitted: Floats
    ) -> Iterator[tuple[int, int, Floats]]:
        """(branch, state, counts), with repeats, from the counts of each label's tensor."""
        origins = self._compiled(job)[1].origins
        column = self._column_of[origins[is_state := origins < len(self._states)]]
        totals = summed_by(column + 1, uses[: len(origins)][is_state], len(self.columns) + 1)[1:]
        start = 0
        for each, emission, total in zip(self.columns, self._emission_of, totals, strict=True):
            if emission != SILENT:
                start += each.tensor.size
                yield from each.table_counts(emitted[start - each.tensor.size : start])
            elif total:
                yield from each.table_counts(np.array(total))

"""An EHMM and its emissions, for one choice of observed nodes: a skeleton and its values."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..models.emissions import Tables
from .columns import columns_of
from .graph import SILENT
from .lanes.batch import PairMachine
from .layout import Job
from .program import Loaded, Program
from .skeleton import Shape, skeleton_of
from .values import Values


class Machine:
    """`axes` are the observed nodes, in the lattice's order."""

    def __init__(self, tables: Tables, axes: tuple[int, ...]) -> None:
        self.tables, self.axes, ehmm = tables, axes, tables.ehmm
        weights = np.concatenate([each.matrix for each in ehmm.transducers], axis=None)
        types = tuple([each.types for each in ehmm.transducers])
        shape = Shape(ehmm.tree.parents, types, (weights > 0).tobytes(), tables.shape[1], axes)
        self.skeleton = skeleton_of(shape)
        self.columns = columns_of(tables, self.skeleton.kinds)
        self.values = Values(self.skeleton, weights[None], [each.tensor for each in self.columns])
        self._loaded: dict[Job, Loaded] = {}
        self._in_lanes: dict[bool, PairMachine] = {}

    @cached_property
    def _logs_for_best(self) -> Floats:
        if self.skeleton.transitions is None:
            return self.values.logs
        ends = (self.skeleton.states[each] for each in self.skeleton.transitions)
        return np.vstack([self.values.logs, self.tables.ehmm.log_probability(*ends)[:, None]])

    def loaded(self, job: Job) -> Loaded:
        if job not in self._loaded:
            logs = self._logs_for_best if job.best else self.values.logs
            pattern = self.values.pattern(job, logs)
            if job.careful:  # its layout depends on the sizes of the weights
                program = Program(self.skeleton.outline(job, pattern), job, logs)
            else:
                program = self.skeleton.program(Program, job, pattern)
            self._loaded[job] = Loaded(program, logs, self.values)
        return self._loaded[job]

    def in_lanes(self, counted: bool) -> PairMachine:
        if counted not in self._in_lanes:
            self._in_lanes[counted] = PairMachine(self.skeleton, self.values, counted)
        return self._in_lanes[counted]

    def emission_counts(
        self, origins: Integers, uses: Floats, emitted: Floats
    ) -> Iterator[tuple[int, int, Floats]]:
        """(branch, state, counts), with repeats, from the counts of each label's tensor."""
        totals = self.skeleton.column_counts(origins, uses)[:, 0]
        start = 0
        for each, emission, total in zip(
            self.columns, self.values.emission_of, totals, strict=True
        ):
            if emission != SILENT:
                start += each.tensor.size
                yield from each.table_counts(emitted[start - each.tensor.size : start])
            elif total:
                yield from each.table_counts(np.array(total))

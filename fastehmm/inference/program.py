"""The instructions that fill one step of a lattice, with an exponent for each cell."""

import sys
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Floats
from ._tape import evaluate
from .coasting import Coasting, can_coast
from .layout import LANE, TIME, Job, Layout, Term, operand
from .listing import (
    EMITTED,
    LARGEST,
    RESCALED,
    SUM,
    WEIGHTED,
    WITHIN,
    Factors,
    Listing,
    Writer,
    chunks,
)
from .network import Costs, Network
from .skeleton import Outline
from .values import Values

_FLOOR, _SPREAD = 2.0**-560, 2.0**-450
_LEAN_COSTS = Costs(export=8.0)  # where no path is traced, and End needs no export


class Landmarks(NamedTuple):
    """The operands that a sweep reads or sets itself."""

    magnitude: int
    least: int
    rise: int
    start: int
    start_exponent: int
    end: int
    end_exponent: int


class Program:
    """`steady` fills most steps, and `whole` those that also start or end paths.

    It depends on no number, unless it is careful: then it needs the values' `logs`.
    """

    def __init__(self, outline: Outline, job: Job, logs: Floats | None = None) -> None:
        graph, self.best = outline.graph, job.best
        self._is_lean = not (job.backwards or job.careful)
        costs = _LEAN_COSTS if self._is_lean else Costs()
        network = Network(graph.reversed() if job.backwards else graph, costs)
        if not job.careful:
            network.contract()
        network.break_silent_cycles()
        if not job.careful:
            network.contract()
        sizes = np.empty(0) if logs is None else evaluate(network.tape.array(), logs, job.best)
        shape = outline.axes, outline.symbols
        self.layout = layout = Layout(network, outline.labels, shape, job, sizes.ravel().tolist())
        # A value far below its cell's largest is replaced: by zero in a backward total, which is
        # then a lower bound; by the floor in a best forward one, an upper bound; and by minus the
        # floor in a forward sum, where the sign marks it, so that any later growth is seen.
        floors = (_FLOOR, _SPREAD, 0.0 if layout.backwards else 1.0 if self.best else -1.0)
        if layout.careful:
            floors = (sys.float_info.min, _SPREAD, 0.0)
        self.steady = self._listing(Writer(layout, self.best, floors, whole=False))
        self.whole = self._listing(Writer(layout, self.best, floors, whole=True))
        # Away from the last cell, how many of `whole` give a filled step's nodes again, and how
        # many its adjoint runs. One group needs no exports for the first, and End for neither.
        self.rereading = self.reversing = len(self.whole.table)
        if layout.backwards and not layout.careful:
            self.rereading = int(np.delete(self.whole.spans[:, 1], layout.end).max())
            self.reversing = int(self.whole.spans[layout.end, 0])
        self.coasting = None
        if can_coast(layout):
            self.coasting = Coasting(layout, network.tape, self.best, floors)
        self.tape, self.origins = network.tape.array(), graph.origins
        listings = [self.whole, self.steady, *([self.coasting.step] if self.coasting else [])]
        entries = np.concatenate([listing.entries for listing in listings])
        self.used = np.unique(entries[entries >= 0])
        self.landmarks = Landmarks(
            magnitude=layout.cell("magnitude"),
            least=layout.cell("least"),
            rise=layout.cell("rise"),
            start=layout.exported(layout.start),
            start_exponent=layout.exponent(layout.group_of[layout.start]),
            end=layout.exported(layout.end),
            end_exponent=layout.exponent(layout.group_of[layout.end]),
        )

    def _listing(self, writer: Writer) -> Listing:
        layout = self.layout
        emissions = {emission: writer.emission(emission) for emission in layout.emission_rows}
        if layout.banded:
            others = layout.axes - 1
            for d in range(others):
                low = layout.lane_rows - 2 * (others - d)
                position = operand(TIME, layout.time_rows - others + d)
                x = operand(LANE, low), position, operand(LANE, low + 1)
                writer.write(WITHIN, d > 0, layout.cell("band"), x)
            for emission, row in emissions.items():
                emissions[emission] = writer.product(row, layout.cell("band"), "masked", emission)
        for group in writer.groups():
            self._write_group(writer, group, emissions)
        before = len(writer)
        exponents = [layout.exponent(g) for g in range(len(layout.groups)) if layout.carried(g)]
        for accumulate, chunk in chunks(exponents):
            writer.write(LARGEST, accumulate, layout.cell("magnitude"), chunk)
        self.magnitude_instructions = len(writer) - before
        return writer.listing()

    def _write_group(self, writer: Writer, group: int, emissions: dict[int, int]) -> None:
        layout = self.layout
        exponents = [layout.exponent(source, move) for move, source in writer.inputs(group)]
        scale = writer.largest(exponents, "scale", group)

        is_lean = self._is_lean and not writer.whole
        uses = Counter(key for node in layout.groups[group] for key in writer.bundles(node))

        def own_factors(label: int, source: int) -> Factors:
            if move := layout.move(label):
                emission = emissions[layout.label_list[label].emission]
                return Factors(EMITTED, emission, layout.exponent(source, move), scale)
            if source == group:
                return Factors()
            return Factors(RESCALED, 0, layout.exponent(source), scale)

        @cache
        def factor_row(label: int, source: int) -> int:
            _, emission, *exponents = own_factors(label, source)
            out = layout.cell("factor", label, source, group)
            writer.write(SUM, False, out, [emission], (), [1.0], Factors(RESCALED, 0, *exponents))
            return out

        def factors(label: int, source: int) -> Factors:
            if is_lean and layout.move(label) and uses[label, source] > 1:
                return Factors(WEIGHTED, factor_row(label, source))
            return own_factors(label, source)

        def value(term: Term) -> int:
            move = layout.move(term.label)
            if move or layout.group_of[term.source] != group:
                return layout.exported(term.source, move)
            return layout.cell("node", term.source)

        for node in layout.groups[group]:
            writer.node(node, layout.cell("node", node), factors, value)
        nodes = writer.exports(group)
        x, y = [layout.cell("node", n) for n in nodes], [layout.exported(n) for n in nodes]
        writer.export(layout.exponent(group), scale, x, y)


class Loaded:
    """A program with one model's numbers. `logs` and `weights` are those of its tape."""

    def __init__(self, program: Program, value_logs: Floats, values: Values) -> None:
        self.program, self.tensors = program, values.tensors[0]
        self.logs = evaluate(program.tape, value_logs, program.best)[:, 0]
        self.weights = np.exp(self.logs.clip(-700, 700))
        self.in_range = bool(in_range(self.logs[program.used]).all())
        self.coast = program.coasting.steps(self.logs, values.rarest) if program.coasting else 0


def in_range(logs: Floats) -> Booleans:
    """Whether values that share an exponent can take these weights."""
    return (logs > -200) & (logs < 14)

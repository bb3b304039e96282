"""The instructions that fill one step of a lattice, with an exponent for each cell."""

import sys
from typing import NamedTuple

import numpy as np

from .coasting import Coasting, steps_to_coast
from .layout import LANE, TIME, Layout, Term, operand
from .listing import EMITTED, LARGEST, RESCALED, WITHIN, Factors, Listing, Writer, chunks
from .tape import Tape

_FLOOR, _SPREAD = 2.0**-560, 2.0**-450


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
    """`steady` fills most steps, and `whole` those that also start or end paths."""

    def __init__(self, layout: Layout, tape: Tape) -> None:
        self.layout, self.best, self.tape = layout, tape.best, tape.arrays()
        self.in_range = all(-200 < term.log < 14 for terms in layout.terms for term in terms)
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
        steps = 0 if layout.backwards else steps_to_coast(layout)
        self.coasting = Coasting(layout, self.best, floors, steps) if steps else None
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

        def factors(label: int, source: int) -> Factors:
            if move := layout.move(label):
                emission = emissions[layout.label_list[label].emission]
                return Factors(EMITTED, emission, layout.exponent(source, move), scale)
            return (
                Factors()
                if source == group
                else Factors(RESCALED, 0, layout.exponent(source), scale)
            )

        def value(term: Term) -> int:
            move = layout.move(term.label)
            if move or layout.group_of[term.source] != group:
                return layout.exported(term.source, move)
            return layout.cell("node", term.source)

        for node in layout.groups[group]:
            writer.node(node, layout.cell("node", node), factors, value)
        nodes = sorted(layout.exports[group])
        x, y = [layout.cell("node", n) for n in nodes], [layout.exported(n) for n in nodes]
        writer.export(layout.exponent(group), scale, x, y)

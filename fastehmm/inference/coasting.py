"""For two sequences: steps that hold each lane's exponent fixed, and so do half the work.

Neighbours along a lane differ little in size, so the exponents need setting only now and then.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from ..ehmm.arrays import Floats
from ._drift import gap_bits
from .graph import SILENT
from .layout import LANE, Layout, Term, operand
from .listing import (
    LARGEST,
    MEASURE,
    RATIO,
    RESCALED,
    SUM,
    WEIGHTED,
    Factors,
    Writer,
    chunks,
)
from .mixing import is_worth_mixing, write_mix
from .tape import Tape

_MOST_STEPS = 128
_DRIFT_BITS = 300
_ALONG = 2  # the move that stays in its lane, and comes from the step before


def can_coast(layout: Layout) -> bool:
    is_plain = not (layout.banded or layout.careful or layout.backwards)
    return is_plain and layout.axes == 2 and layout.moves == [1, 2, 3]


class Coasting:
    """`rebase` puts the last two steps on common exponents, and `step` then runs `steps` times.

    The first `copies` instructions of `step` only hand on the exponents, and the last
    `measures` only find the magnitude. The first `settles` of `rebase` set the exponents, and
    the rest find their ratios. For `rebase`, move 0 is the last step, move 1 the same
    from the lane above, and move 2 the step before.
    """

    def __init__(self, layout: Layout, tape: Tape, best: bool, floors: Sequence[float]) -> None:
        self._layout = layout
        labels = [*layout.label_list, (0, 0)]  # the last is SILENT's
        each = ((node, term) for node, terms in enumerate(layout.terms) for term in terms)
        rows = [(node, term.source, *labels[term.label], term.entry) for node, term in each]
        self._terms = np.array(rows, np.longlong)
        self._rebase, self._step = (Writer(layout, best, floors, whole=False) for _ in range(2))
        self._ratio, self._factor = cache(self._write_ratio), cache(self._write_factor)
        self._emission = cache(self._step.emission)
        groups = list(self._step.groups())
        carrying = [group for group in groups if layout.carried(group)]
        self._users = {
            (label, source, group)
            for group in groups
            for node in layout.groups[group]
            for label, source in self._step.bundles(node)
        }
        for group in carrying:
            self._set_exponent(group)
        self.settles = len(self._rebase)
        for group in groups:
            if group not in carrying:
                self._set_exponent(group)
        for group in carrying:
            self._step.write(
                LARGEST, False, layout.exponent(group), [layout.exponent(group, _ALONG)]
            )
        self.copies = len(self._step)
        for group in groups:
            if is_worth_mixing(self._step, group):
                write_mix(self._step, tape, group, partial(self._operands, group), self._row)
                continue
            for node in layout.groups[group]:
                self._step.node(node, self._row(node), partial(self._factors, group), self._value)
        before = len(self._step)
        for group in carrying:
            scale = Factors(scale=layout.exponent(group))
            for _, x in chunks([self._row(node) for node in layout.carried(group)]):
                out = layout.cell("magnitude")
                self._step.write(MEASURE, len(self._step) > before, out, x, factors=scale)
        self.measures = len(self._step) - before
        self.rebase, self.step = self._rebase.listing(), self._step.listing()
        del self._ratio, self._factor, self._emission

    def steps(self, logs: Floats, rarest: Floats) -> int:
        """How long the exponents can safely stay fixed; 0 if not long enough to gain."""
        nodes = len(self._layout.terms)
        bits = [gap_bits(self._terms, nodes, logs, rarest, move) for move in (1, _ALONG)]
        steps = int(_DRIFT_BITS / max(*bits, 1.0))
        return min(steps, _MOST_STEPS) if steps >= 8 else 0

    def _row(self, node: int) -> int:
        return self._layout.exported(node)

    def _value(self, term: Term) -> int:
        return self._layout.exported(term.source, self._layout.move(term.label))

    def _operands(self, group: int, term: Term) -> tuple[int, int]:
        return self._value(term), self._factor(
            term.label, self._layout.group_of[term.source], group
        )

    def _set_exponent(self, group: int) -> None:
        layout, writer = self._layout, self._rebase
        out = layout.exponent(group)
        if not (nodes := layout.carried(group)):
            inputs = [layout.exponent(source, move & 1) for move, source in writer.inputs(group)]
            writer.write(LARGEST, False, out, [writer.largest(inputs, "scale", group)])
            return
        scale = writer.largest([out, layout.exponent(group, _ALONG)], "scale", group)
        places = [(node, move) for move in (0, _ALONG) for node in nodes]
        x = [layout.cell("rebased", i) for i in range(len(places))]
        y = [layout.exported(*place) for place in places]
        for (_, move), rescaled, row in zip(places, x, y, strict=True):
            factors = Factors(RESCALED, 0, layout.exponent(group, move), scale)
            writer.write(SUM, False, rescaled, [row], (), [1.0], factors)
        writer.export(out, scale, x, y)
        writer.write(LARGEST, False, layout.exponent(group, _ALONG), [out])

    def _write_ratio(self, source: int, group: int, above: int) -> int:
        layout = self._layout
        out = layout.cell("ratio", source, group, above)
        exponents = layout.exponent(source, above), layout.exponent(group)
        self._rebase.write(
            RATIO, False, out, (), factors=Factors(0, layout.cell("rise"), *exponents)
        )
        return out

    def _factors(self, group: int, label: int, source: int) -> Factors:
        if label == SILENT and source == group:
            return Factors()
        return Factors(WEIGHTED, self._factor(label, source, group))

    def _write_factor(self, label: int, source: int, group: int) -> int:
        """The emission times the ratio of exponents, with all that is fixed found beforehand."""
        layout, key = self._layout, ("factor", label, source, group)
        if label == SILENT:
            return self._ratio(source, group, 0)
        move, emission = layout.label_list[label]
        if move == _ALONG and source == group:
            return self._emission(emission)
        ratio = self._ratio(source, group, move & 1)
        if move == 1:
            return self._rebase.product(self._emission(emission), ratio, *key)
        if move == _ALONG or layout.gathered or sum(user[0] == label for user in self._users) > 1:
            return self._step.product(self._emission(emission), ratio, *key)
        lanes = [
            self._rebase.product(operand(LANE, a), ratio, *key, a) for a in range(layout.symbols)
        ]
        return self._step.emission(emission, lanes)

"""Writes the instructions of _block.pxd, from the network that the single lattice also runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, batched, pairwise
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Integers
from ..graph import SILENT
from ..layout import Job
from ..network import Costs, Network, components
from ..reach import FAR, most_moves
from ..skeleton import Outline

SUM, PRODUCT, USES, CLEAR, START, TOTAL, SEED, KEEP, RECALL, REPORT, MEASURE, RESCALE = range(12)
LOCAL, ALONG_FIRST, ALONG_SECOND, MATCHES, MATCH_SHARES, KEPT = range(4, 10)
MOST_TERMS = 6

_BOTH = 3
_COSTS = Costs(export=0.0, term_from_afar=1.0, start_export=0.0)

type Operand = tuple[int, int]
"""An area and a row."""


class Box(NamedTuple):
    """The cells where a value can matter: at most this far from the origin, and from the end."""

    i_to_end: int
    i: int
    j_to_end: int
    j: int


class _Term(NamedTuple):
    box: Box
    value: Operand
    entry: int


class PairProgram:
    """`forward` finds the totals. `keeping` does too, and keeps what `backward` needs.

    That gives the posteriors of matches or, for a counted job, the uses of every weight.
    """

    def __init__(self, outline: Outline, job: Job) -> None:
        self._network = network = Network(outline.graph, _COSTS)
        network.contract()
        network.break_silent_cycles()
        network.contract()
        network.separate_labels()
        self.tape, self.origins, self.counted = (
            network.tape.array(),
            outline.graph.origins,
            job.counted,
        )
        self.symbols, self._labels = outline.symbols, outline.labels
        self._label = {
            n: max((k for _, k in into), default=SILENT) for n, into in network.into.items()
        }
        self._order = [n for (n,) in components(network.into, network.silent_predecessors)]
        self._find_boxes()
        self._rows: dict[int, dict[object, int]] = defaultdict(dict)
        self._weights: dict[int, int] = {}
        self._lay_out_emissions()

        self._kept = {n for n in self._order if job.counted or self._move(n) == _BOTH}
        self.forward, self.keeping = (_listing(self._forward(keep)) for keep in (False, True))
        self.backward = _listing(self._backward())
        carried = [n for n in self._order if self._is_carried(n)]
        self.measure = _listing(self._on(MEASURE, n, self._value(n)) for n in carried)
        self.rescale = _listing(self._on(RESCALE, n, self._value(n)) for n in carried)
        emitting = [n for n in self._order if self._move(n)]
        self.rescale_back = _listing(self._on(RESCALE, n, self._onward(n)) for n in emitting)
        self.wide_nodes = sum(box == _EVERYWHERE for box in self._box.values())
        self.start_row = self._onward(network.start)[1]
        self.used = np.array(list(self._weights), np.intp)
        """The tape's entry for each weight."""
        self.rows = [len(self._rows[area]) for area in range(KEPT)] + [len(self._kept)]
        """By area. Area 0 stands for every diagonal."""
        self.rows[0] = max(self.rows[:2])

    def _move(self, node: int) -> int:
        return 0 if self._label[node] == SILENT else self._labels[self._label[node]].move

    def _find_boxes(self) -> None:
        into = {n: [(s, self._move(n)) for s, _ in self._network.into[n]] for n in self._order}
        out_of = {n: [(t, self._move(t)) for t, _ in self._network.out_of[n]] for n in self._order}
        limits = [most_moves(edges, bit) for bit in (1, 2) for edges in (out_of, into)]
        self._box = {n: Box(*(each[n] for each in limits)) for n in self._order}

    def _lay_out_emissions(self) -> None:
        distinct = list(dict.fromkeys(self._labels))
        starts = list(accumulate((each.size(self.symbols) for each in distinct), initial=1))
        rows = [(each.move, self._emission(*each)[1], starts[each.emission]) for each in distinct]
        self.emissions = np.array(rows, np.intp).reshape(-1, 3)
        """The move, the row, and where the tensor starts."""
        counted = self._labels if self.counted else []
        *places, self.emitted_size = accumulate((e.size(self.symbols) for e in counted), initial=0)
        shares = [(e.emission, self._share(k)[1], places[k]) for k, e in enumerate(counted)]
        self.labels = np.array(shares, np.intp).reshape(-1, 3)
        """The emission, the row of posteriors, and where the counts start."""
        each = zip(counted, pairwise([*places, self.emitted_size]), strict=True)
        self.emitted = [(label.move, slice(*ends)) for label, ends in each]
        """The move, and the place among the counts."""

    def _row(self, area: int, *key: object) -> Operand:
        return area, self._rows[area].setdefault(key, len(self._rows[area]))

    def _emission(self, move: int, emission: int) -> Operand:
        return self._row(LOCAL + move, "emission", emission)

    def _emission_at(self, node: int) -> Operand | None:
        return self._emission(*self._labels[self._label[node]]) if self._move(node) else None

    def _share(self, label: int) -> Operand:
        move = self._labels[label].move
        return self._row(MATCH_SHARES if move == _BOTH else LOCAL + move, "share", label)

    def _is_carried(self, node: int) -> bool:
        return any(label != SILENT for _, label in self._network.out_of[node])

    def _value(self, node: int, move: int = 0) -> Operand:
        """F."""
        return (move, self._row(0, node)[1]) if self._is_carried(node) else self._row(LOCAL, node)

    def _onward(self, node: int, move: int = 0) -> Operand:
        """The emission times B. It has rows of its own numbering, as F is no longer needed."""
        is_carried = self._move(node) or node == self._network.start
        return (move, self._row(1, node)[1]) if is_carried else self._row(LOCAL, node)

    def _on(
        self, operation: int, node: int, out: Operand, *x: Operand, add: bool = False
    ) -> list[int]:
        return _instruction(operation, self._box[node], out, x, accumulate=add)

    def _grouped(self, terms: list[_Term]) -> Iterator[tuple[Box, list[Operand], list[int]]]:
        """An instruction's worth at a time, the widest box first."""
        for box in sorted({term.box for term in terms}, key=lambda box: (-sum(box), box)):
            for some in batched((t for t in terms if t.box == box), MOST_TERMS, strict=False):
                weights = [self._weights.setdefault(t.entry, len(self._weights)) for t in some]
                yield box, [term.value for term in some], weights

    def _sum(
        self, node: int, out: Operand, terms: list[_Term], emission: Operand | None
    ) -> Iterator[list[int]]:
        groups = list(self._grouped(terms))
        if cleared := not groups or groups[0][0] != self._box[node]:
            yield self._on(CLEAR, node, out)
        for k, (box, x, weights) in enumerate(groups):
            yield _instruction(SUM, box, out, x, weights, emission, cleared or k > 0)

    def _forward(self, keep: bool) -> Iterator[list[int]]:
        for node in self._order:
            move, out, box, terms = self._move(node), self._value(node), self._box[node], []
            for (source, _), entry in self._network.into[node].items():
                i, j = _moved(self._box[source].i, self._box[source].j, move)
                terms.append(_Term(box._replace(i=i, j=j), self._value(source, move), entry))
            if node == self._network.start:
                yield self._on(START, node, out)
            else:
                yield from self._sum(node, out, terms, self._emission_at(node))
            if node == self._network.end:
                yield self._on(TOTAL, node, out)
            elif keep and node in self._kept:
                yield self._on(KEEP, node, out)

    def _backward(self) -> Iterator[list[int]]:
        kept, own = (KEPT, 0), self._row(LOCAL, "B")
        matched, has_matches = self._row(LOCAL, "matched"), False
        for node in reversed(self._order):
            out, emission, box = self._onward(node), self._emission_at(node), self._box[node]
            terms = []
            for (target, _), entry in self._network.out_of[node].items():
                move, (i, _, j, _) = self._move(target), self._box[target]
                i, j = _moved(i, j, move)
                value = self._onward(target, move)
                terms.append(_Term(box._replace(i_to_end=i, j_to_end=j), value, entry))
            if node == self._network.end:
                yield self._on(SEED, node, out)
                continue
            if node in self._kept:
                yield self._on(RECALL, node, out)
            if node not in self._kept or emission is None:
                yield from self._sum(node, out, terms, emission)
            else:
                yield from self._sum(node, own, terms, None)
                yield self._on(PRODUCT, node, out, own, emission)
                if self.counted:
                    yield self._on(
                        PRODUCT, node, self._share(self._label[node]), own, kept, add=True
                    )
                else:
                    if not has_matches and box != _EVERYWHERE:
                        has_matches = True
                        yield _instruction(CLEAR, _EVERYWHERE, matched)
                    yield self._on(PRODUCT, node, matched, own, kept, add=has_matches)
                    has_matches = True
            if self.counted:
                yield from (_instruction(USES, b, kept, x, w) for b, x, w in self._grouped(terms))
        if has_matches:
            yield _instruction(REPORT, _EVERYWHERE, matched)


_EVERYWHERE = Box(FAR, FAR, FAR, FAR)


def _moved(i: int, j: int, move: int) -> tuple[int, int]:
    return min(i + (move & 1), FAR), min(j + (move >> 1), FAR)


def _instruction(
    operation: int,
    box: Box,
    out: Operand,
    x: Sequence[Operand] = (),
    weights: Sequence[int] = (),
    emission: Operand | None = None,
    accumulate: bool = False,
) -> list[int]:
    row = [operation, len(x), accumulate, emission is not None, *out, *(emission or out)]
    row += [number for operand in (*x, *[out] * (MOST_TERMS - len(x))) for number in operand]
    return [*row, *weights, *[0] * (MOST_TERMS - len(weights)), *box]


def _listing(instructions: Iterator[list[int]]) -> Integers:
    return np.array(list(instructions), np.int32).reshape(-1, 12 + 3 * MOST_TERMS)

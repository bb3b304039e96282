"""Writes the instructions of _steps.pxd for a layout."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers
from .graph import SILENT
from .layout import LANE, TIME, Layout, Term, operand

SUM, BEST, PRODUCTS, LARGEST, EXPORT, MEASURE, WITHIN, GATHER, RATIO = range(9)
MIX, BEST_MIX, INPUT = range(9, 12)
PLAIN, RESCALED, EMITTED, WEIGHTED, WEIGHTED_PLUS_ONE, FOUR_PLUS_PLAIN = range(6)
TERMS = 4

type Weight = Term | float
type Bundles = dict[tuple[int, int], list[Term]]
"""A node's terms, by label and by the group of their sources: those that share their factors."""


class Factors(NamedTuple):
    kind: int = PLAIN
    emission: int = 0
    exponent: int = 0
    scale: int = 0


class Listing(NamedTuple):
    """Instructions, laid out for _lattice.pyx, and what a path needs to find its way back."""

    table: Integers
    entries: Integers
    """Where each weight is on the tape, or -1 if it is among `constants`."""
    constants: Floats
    spans: Integers
    moves: Integers
    sources: Integers
    edges: Integers


def chunks[Item](items: Sequence[Item]) -> Iterator[tuple[bool, Sequence[Item]]]:
    """An instruction's worth at a time, each with whether another came before it."""
    return ((i > 0, items[i : i + TERMS]) for i in range(0, len(items), TERMS))


def _weights(terms: Sequence[Term]) -> list[Weight]:
    weights = [term if term.fixed is None else term.fixed for term in terms]
    return weights + [0.0] * (TERMS - len(terms))


class Writer:
    """`floors` are the weights of an export. Start's terms are written only if `whole`."""

    def __init__(self, layout: Layout, best: bool, floors: Sequence[float], whole: bool) -> None:
        self.layout, self._floors, self.whole = layout, floors, whole
        self.join = BEST if best else SUM
        self._rows: list[list[int]] = []
        self._weights: list[Weight] = []
        self._spans = np.zeros((len(layout.terms), 2), np.longlong)

    def __len__(self) -> int:
        return len(self._rows)

    def listing(self) -> Listing:
        table = np.array(self._rows, np.longlong).reshape(-1, 10 + 4 * TERMS)
        moves, sources, edges = np.split(table[:, 9 + 2 * TERMS :], [1, 1 + TERMS], axis=1)
        entries = [each.entry if isinstance(each, Term) else -1 for each in self._weights]
        constants = [0.0 if isinstance(each, Term) else each for each in self._weights]
        weights = np.array(entries, np.longlong), np.array(constants, float)
        return Listing(table, *weights, self._spans, moves.ravel(), sources.copy(), edges.copy())

    def write(
        self,
        operation: int,
        accumulate: bool,
        out: int,
        x: Sequence[int],
        y: Sequence[int] = (),
        weights: Sequence[Weight] = (),
        factors: Factors = Factors(),  # noqa: B008
        terms: Sequence[Term] = (),
    ) -> None:
        label = terms[0].label if terms else SILENT
        count = len(y if factors.kind == FOUR_PLUS_PLAIN else x)
        row = [operation, count, factors.kind, accumulate, label, out, *factors[1:]]
        row += [*x, *[0] * (TERMS - len(x)), *y, *[0] * (TERMS - len(y)), self.layout.move(label)]
        unused = [-1] * (TERMS - len(terms))
        row += [term.source for term in terms] + unused + [term.entry for term in terms] + unused
        self._rows.append(row)
        self._weights += [*weights, *[0.0] * (2 * TERMS - len(weights))]

    def write_mix(self, outs: Sequence[int], inputs: int) -> None:
        """The head of a matrix's instructions."""
        self.write(BEST_MIX if self.join == BEST else MIX, False, 0, outs[:TERMS], outs[TERMS:])
        self._rows[-1][1:3] = len(outs), inputs

    def groups(self) -> Iterator[int]:
        layout = self.layout
        for group, members in enumerate(layout.groups):
            if members != [layout.start] and (self.whole or members != [layout.end]):
                yield group

    def exports(self, group: int) -> list[int]:
        """The nodes that something outside the group, or in another cell, reads."""
        is_lean = not (self.whole or self.layout.backwards)
        return sorted(self.layout.exports[group] - (self.layout.only_for_end if is_lean else set()))

    def bundles(self, node: int) -> Bundles:
        bundles: Bundles = defaultdict(list)
        for term in self.layout.terms[node]:
            if self.whole or term.source != self.layout.start:
                bundles[term.label, self.layout.group_of[term.source]].append(term)
        return bundles

    def inputs(self, group: int) -> list[tuple[int, int]]:
        """(move, group) for each other exponent that feeds a group."""
        keys = (key for node in self.layout.groups[group] for key in self.bundles(node))
        return sorted({(self.layout.move(label), source) for label, source in keys} - {(0, group)})

    def largest(self, operands: Sequence[int], *key: object) -> int:
        if len(operands) == 1:
            return operands[0]
        if not operands:  # only Start, or nothing at all, feeds this
            return self.layout.exponent(self.layout.group_of[self.layout.start])
        for accumulate, chunk in chunks(operands):
            self.write(LARGEST, accumulate, self.layout.cell(*key), chunk)
        return self.layout.cell(*key)

    def product(self, first: int, second: int, *key: object) -> int:
        self.write(PRODUCTS, False, self.layout.cell(*key), [first], [second])
        return self.layout.cell(*key)

    def emission(self, emission: int, lanes: Sequence[int] = ()) -> int:
        """`lanes` stands in for the rows of the first profile."""
        move, row = self.layout.emission_rows[emission]
        if move == 1 or not move & 1:
            return operand(LANE if move == 1 else TIME, row)
        out = self.layout.cell("emission", emission)
        if self.layout.gathered:
            self.write(GATHER, False, out, [operand(LANE, 0), operand(TIME, row)])
            return out
        for accumulate, chunk in chunks(range(self.layout.symbols)):
            x = [lanes[a] if lanes else operand(LANE, a) for a in chunk]
            self.write(PRODUCTS, accumulate, out, x, [operand(TIME, row + a) for a in chunk])
        return out

    def node(
        self,
        node: int,
        out: int,
        factors: Callable[[int, int], Factors],
        value: Callable[[Term], int],
    ) -> None:
        """`factors` is of a label and a source's group."""
        bundles = [(factors(*key), terms) for key, terms in self.bundles(node).items()]
        self._spans[node] = first = len(self)
        if not bundles:  # Start alone feeds it, and the cell at hand is not the first
            self.write(SUM, False, out, [self.layout.cell("zero")], weights=[0.0])
        if not self.whole and not self.layout.backwards:  # no path is traced through these
            bundles = self._fuse(out, bundles, value)
        for shared, terms in bundles:
            for _, chunk in chunks(terms):
                x = list(map(value, chunk))
                self.write(self.join, len(self) > first, out, x, (), _weights(chunk), shared, chunk)
        self._spans[node, 1] = len(self)

    def _fuse(
        self, out: int, bundles: list[tuple[Factors, list[Term]]], value: Callable[[Term], int]
    ) -> list[tuple[Factors, list[Term]]]:
        """Write two sums as one instruction, if any two fit, and return the rest."""
        plain = next((terms for factors, terms in bundles if factors.kind == PLAIN), [])
        rest = [bundle for bundle in bundles if bundle[0].kind != PLAIN]
        if len(plain) > TERMS:
            factors, first, second = Factors(FOUR_PLUS_PLAIN), plain[:TERMS], plain[TERMS:]
            rest.append((Factors(), second[TERMS:]))
        elif len(plain) == 1 and rest and rest[0][0].kind == WEIGHTED:
            (weighted, first), second = rest[0], plain
            factors, rest[0] = weighted._replace(kind=WEIGHTED_PLUS_ONE), (weighted, first[TERMS:])
        else:
            return bundles
        first, second = first[:TERMS], second[:TERMS]
        x, y = list(map(value, first)), list(map(value, second))
        self.write(self.join, False, out, x, y, [*_weights(first), *_weights(second)], factors)
        return rest

    def export(self, exponent: int, scale: int, x: Sequence[int], y: Sequence[int]) -> None:
        given = len(x) > TERMS
        top = self.largest(x, "top") if given else 0
        factors = Factors(PLAIN, self.layout.cell("least"), top, scale)
        for (_, values), (_, outs) in zip(chunks(x), chunks(y), strict=True):
            self.write(EXPORT, given, exponent, values, outs, self._floors, factors)

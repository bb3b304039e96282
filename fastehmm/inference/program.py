"""Compiles a network into the instructions that fill one step of a lattice."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ..ehmm.arrays import Floats, Integers
from .graph import SILENT
from .network import Network, components

# As in _steps.pxd.
SUM, BEST, LARGEST, PRODUCTS, EXPORT, WITHIN = range(6)
PLAIN, RESCALED, EMITTED = range(3)
CELL, LANE, TIME, HISTORY = range(4)
TERMS = 4

_GUARD_BITS = 520
_LOG_RANGE = 130.0  # of one weight, in a careful program

Item = TypeVar("Item")


class Label(NamedTuple):
    """What an edge emits. Labels that share `emission` have the same tensor, whose top is 1."""

    move: int
    emission: int
    tensor: Floats


class Term(NamedTuple):
    source: int
    label: int
    log: float
    entry: int


class Listing(NamedTuple):
    """Instructions, laid out for _lattice.pyx, and what a path needs to find its way back."""

    table: Integers
    weights: Floats
    spans: Integers
    moves: Integers
    sources: Integers
    edges: Integers


def _operand(base: int, row: int) -> int:
    return row << 9 | base


def _chunks(items: Sequence[Item]) -> Iterator[tuple[bool, Sequence[Item]]]:
    """An instruction's worth at a time, each with whether another came before it."""
    return ((i > 0, items[i : i + TERMS]) for i in range(0, len(items), TERMS))


class Program:
    """Nodes that can reach each other share an exponent; in a `careful` program none do."""

    def __init__(
        self,
        network: Network,
        labels: Sequence[Label],
        shape: tuple[int, int],
        banded: bool,
        careful: bool,
    ) -> None:
        self.best, self.tape = network.tape.best, network.tape.arrays()
        self._labels, self._banded, self._careful = labels, banded, careful
        self._axes, self._symbols = shape
        self._read(network)
        self._lay_out_history()
        self._lay_out_emissions()
        self.cell_rows = 0
        self._cells: dict[object, int] = {}
        self.steady, self.whole = self._listing(whole=False), self._listing(whole=True)
        self.landmarks = (
            self._magnitude,
            self._exported(self.start),
            self._exponent(self._group_of[self.start]),
            self._exported(self.end),
            self._exponent(self._group_of[self.end]),
        )

    # The order of the nodes

    def _read(self, network: Network) -> None:
        """Number the nodes so that each comes after those that it reads in its own cell."""
        logs = network.tape.logs
        terms = {
            node: [Term(source, label, logs[entry], entry) for (source, label), entry in ins.items()]
            for node, ins in network.into.items()
        }
        if self._careful:
            _split_extreme_weights(terms)
        self.in_range = all(-200 < t.log < 14 for each in terms.values() for t in each)

        def silent_sources(node: int) -> list[int]:
            return [term.source for term in terms[node] if term.label == SILENT]

        order = [node for (node,) in components([network.start, *terms], silent_sources)]
        number = {node: i for i, node in enumerate(order)}
        self.start, self.end = number[network.start], number[network.end]
        self._terms = [[t._replace(source=number[t.source]) for t in terms[n]] for n in order]
        self._groups: list[list[int]] = []
        self._group_of: dict[int, int] = {}
        nodes = range(len(order))
        linked = components(nodes, lambda node: [term.source for term in self._terms[node]])
        for members in ([node] for node in nodes) if self._careful else linked:
            self._add_group(members)

    def _add_group(self, members: list[int]) -> None:
        group = len(self._groups)
        if len(members) == 1 and members[0] != self.end and not self._careful:
            # A node on no cycle keeps in step with the one group that feeds it.
            sources = {term.source for term in self._terms[members[0]]} - {self.start}
            feeding = {self._group_of.get(source, group) for source in sources}
            group = feeding.pop() if len(feeding) == 1 else group
        if group == len(self._groups):
            self._groups.append([])
        self._groups[group] += sorted(members)
        self._group_of.update(dict.fromkeys(members, group))

    def _move(self, label: int) -> int:
        return 0 if label == SILENT else self._labels[label].move

    # Where values live

    def _lay_out_history(self) -> None:
        """A row for each value that another cell reads; first those that cross to the next lane."""
        crossing: dict[tuple[bool, int], bool] = defaultdict(bool)
        self._exports: list[set[int]] = [set() for _ in self._groups]
        self._exports[self._group_of[self.end]].add(self.end)
        moves = set()
        for node, terms in enumerate(self._terms):
            for term in terms:
                group, move = self._group_of[term.source], self._move(term.label)
                if move or group != self._group_of[node]:
                    self._exports[group].add(term.source)
                if move:
                    moves.add(move)
                    crossing[False, term.source] |= bool(move & 1)
                    crossing[True, group] |= bool(move & 1)
        keys = sorted(crossing, key=lambda key: not crossing[key])
        self._history = {key: row for row, key in enumerate(keys)}
        self.is_exponent = bytes(is_exponent for is_exponent, _ in keys)
        self.crossing_rows, self.moves = sum(crossing.values()), sorted(moves)

    def _lay_out_emissions(self) -> None:
        """The first lane rows are the first profile's symbols; a band's rows come last."""
        self.lane_rows, self.time_rows = self._symbols, 0
        self._emission_rows: dict[int, tuple[int, int]] = {}
        tensors, emissions, labels = [np.zeros(1)], [], []
        starts: dict[int, int] = {}
        size, self.emitted_size = 1, 0
        for move, emission, tensor in self._labels:
            if emission not in starts:
                starts[emission], size = size, size + tensor.size
                tensors.append(tensor.ravel())
                row = self.lane_rows if move == 1 else self.time_rows
                self.lane_rows += move == 1
                self.time_rows += 0 if move == 1 else self._symbols if move & 1 else 1
                self._emission_rows[emission] = move, row
                emissions.append((move, row, starts[emission], tensor.size))
            labels.append((move, starts[emission], self.emitted_size))
            self.emitted_size += tensor.size
        if self._banded:
            self.lane_rows += 2 * (self._axes - 1)
            self.time_rows += self._axes - 1
        self.tensors, self.largest_tensor = np.concatenate(tensors), max(map(np.size, tensors))
        self.emissions = np.array(emissions, np.longlong).reshape(-1, 4)
        self.labels = np.array(labels, np.longlong).reshape(-1, 3)

    def _cell(self, *key: object) -> int:
        if key not in self._cells:
            self._cells[key] = _operand(CELL, self.cell_rows)
            self.cell_rows += 1
        return self._cells[key]

    def _shared(self, key: tuple[bool, int], move: int) -> int:
        row = self._history.get(key)
        return self._cell("export", key) if row is None else _operand(HISTORY + move, row)

    def _exported(self, node: int, move: int = 0) -> int:
        return self._shared((False, node), move)

    def _exponent(self, group: int, move: int = 0) -> int:
        return self._shared((True, group), move)

    # The instructions

    def _listing(self, whole: bool) -> Listing:
        self._rows: list[list[int]] = []
        self._weights: list[list[float]] = []
        self._spans = np.zeros((len(self._terms), 2), np.longlong)
        emissions = self._write_emissions()
        for group, members in enumerate(self._groups):
            if members != [self.start] and (whole or members != [self.end]):
                self._write_group(group, emissions, whole)
        before = len(self._rows)
        exponents = [self._exponent(group) for is_exponent, group in self._history if is_exponent]
        self._magnitude = self._largest(exponents, "magnitude")
        self.magnitude_instructions = len(self._rows) - before
        table = np.array(self._rows, np.longlong).reshape(-1, 10 + 4 * TERMS)
        moves, sources, edges = np.split(table[:, 9 + 2 * TERMS :], [1, 1 + TERMS], axis=1)
        weights = np.array(self._weights).reshape(-1, TERMS)
        return Listing(table, weights, self._spans, moves.ravel(), sources.copy(), edges.copy())

    def _write(
        self,
        operation: int,
        accumulate: bool,
        out: int,
        x: Sequence[int],
        y: Sequence[int] = (),
        weights: Sequence[float] = (),
        factors: tuple[int, int, int, int] = (PLAIN, 0, 0, 0),
        terms: Sequence[Term] = (),
    ) -> None:
        label = terms[0].label if terms else SILENT
        row = [operation, len(x), factors[0], accumulate, label, out, *factors[1:]]
        row += [*x, *[0] * (TERMS - len(x)), *y, *[0] * (TERMS - len(y)), self._move(label)]
        unused = [-1] * (TERMS - len(terms))
        row += [term.source for term in terms] + unused + [term.entry for term in terms] + unused
        self._rows.append(row)
        self._weights.append([*weights, *[0.0] * (TERMS - len(weights))])

    def _largest(self, operands: Sequence[int], *key: object) -> int:
        if len(operands) == 1:
            return operands[0]
        if not operands:  # only Start, or nothing at all, feeds this
            return self._exponent(self._group_of[self.start])
        for accumulate, chunk in _chunks(operands):
            self._write(LARGEST, accumulate, self._cell(*key), chunk)
        return self._cell(*key)

    def _write_emissions(self) -> dict[int, int]:
        others = self._axes - 1
        for d in range(others if self._banded else 0):
            low = _operand(LANE, self.lane_rows - 2 * (others - d))
            position = _operand(TIME, self.time_rows - others + d)
            self._write(WITHIN, d > 0, self._cell("band"), (low, position, low + _operand(0, 1)))
        operands = {}
        for emission, (move, row) in self._emission_rows.items():
            out = _operand(LANE if move == 1 else TIME, row)
            if move & 1 and move > 1:
                out = self._cell("emission", emission)
                for accumulate, chunk in _chunks(range(self._symbols)):
                    lanes = [_operand(LANE, a) for a in chunk]
                    times = [_operand(TIME, row + a) for a in chunk]
                    self._write(PRODUCTS, accumulate, out, lanes, times)
            if self._banded and others:
                unmasked, out = out, self._cell("masked", emission)
                self._write(PRODUCTS, False, out, [unmasked], [self._cell("band")])
            operands[emission] = out
        return operands

    def _write_group(self, group: int, emissions: dict[int, int], whole: bool) -> None:
        sums: dict[int, dict[tuple[int, int], list[Term]]] = {}
        for node in self._groups[group]:
            sums[node] = defaultdict(list)
            for term in self._terms[node]:
                if whole or term.source != self.start:
                    sums[node][term.label, self._group_of[term.source]].append(term)
        inputs = {(self._move(label), source) for each in sums.values() for label, source in each}
        exponents = [self._exponent(source, move) for move, source in sorted(inputs - {(0, group)})]
        scale = self._largest(exponents, "scale", group)

        for node, parts in sums.items():
            self._spans[node] = first = len(self._rows)
            out = self._cell("node", node)
            if not parts:  # Start alone feeds it, and the cell at hand is not the first
                self._write(SUM, False, out, [_operand(LANE, 0)], weights=[0.0])
            for (label, source), terms in parts.items():
                move = self._move(label)
                plain = not move and source == group
                factors = (PLAIN, 0, 0, 0)
                if not plain:
                    emission = emissions[self._labels[label].emission] if move else 0
                    kind = EMITTED if move else RESCALED
                    factors = (kind, emission, self._exponent(source, move), scale)
                for _, chunk in _chunks(terms):
                    x = [
                        self._cell("node", t.source) if plain else self._exported(t.source, move)
                        for t in chunk
                    ]
                    weights = [math.exp(min(term.log, 700)) for term in chunk]
                    operation, accumulate = BEST if self.best else SUM, len(self._rows) > first
                    self._write(operation, accumulate, out, x, (), weights, factors, chunk)
            self._spans[node, 1] = len(self._rows)
        self._write_exports(group, scale)

    def _write_exports(self, group: int, scale: int) -> None:
        nodes = sorted(self._exports[group])
        given = len(nodes) > TERMS
        top = self._largest([self._cell("node", n) for n in nodes], "top") if given else 0
        bits = 0 if self._careful else _GUARD_BITS
        for _, chunk in _chunks(nodes):
            x, y = [self._cell("node", n) for n in chunk], [self._exported(n) for n in chunk]
            factors = (PLAIN, 0, top, scale)
            self._write(EXPORT, given, self._exponent(group), x, y, (2.0**-bits, bits), factors)


def _split_extreme_weights(terms: dict[int, list[Term]]) -> None:
    """Give each emission a node of its own, and spread an extreme weight over a chain of nodes."""
    fresh = max(terms) + 1
    for each in list(terms.values()):
        for i, term in enumerate(each):
            hops = math.ceil(abs(term.log) / _LOG_RANGE)
            if hops <= 1 and (term.label == SILENT or (len(each) == 1 and abs(term.log) < 20)):
                continue
            link = term._replace(log=0.0)
            for _ in range(max(hops, 1)):
                terms[fresh] = [link]
                link, fresh = Term(fresh, SILENT, term.log / max(hops, 1), -1), fresh + 1
            each[i] = link

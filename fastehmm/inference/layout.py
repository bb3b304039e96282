"""Orders a network's nodes, groups them by exponent, and gives each value its row."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .graph import SILENT
from .network import Network, components

CELL, LANE, TIME, HISTORY = range(4)  # as in _steps.pxd

_LOG_RANGE = 130.0  # of one weight, in a careful program


class Job(NamedTuple):
    """What a program is for."""

    best: bool = False  # the best path's weight instead of the sum
    backwards: bool = False
    traced: bool = False  # states stay apart, so that paths can be told
    counted: bool = False  # so do columns whose tables are equal by chance
    banded: bool = False
    careful: bool = False  # an exponent for every value
    gathered: bool = False  # each residue of the first sequence is one symbol, so is looked up


class Label(NamedTuple):
    """What an edge emits. Labels that share `emission` have the same tensor, whose top is 1."""

    move: int
    emission: int

    def size(self, symbols: int) -> int:
        """Of the tensor."""
        return math.prod([symbols] * self.move.bit_count())


class Term(NamedTuple):
    """Its weight is that of its `entry` on the tape, unless it has a `fixed` one."""

    source: int
    label: int
    entry: int
    fixed: float | None = None


def operand(base: int, row: int) -> int:
    return row << 9 | base


class Layout:
    """Nodes that can reach each other share an exponent.

    In a `careful` layout none do, and it needs the tape's `logs`. Backwards all do, since what that
    loses shows in the total.
    """

    def __init__(
        self,
        network: Network,
        labels: Sequence[Label],
        shape: tuple[int, int],
        job: Job,
        logs: Sequence[float] = (),
    ) -> None:
        self.label_list, (self.axes, self.symbols) = labels, shape
        self.banded, self.careful = job.banded, job.careful
        self.backwards, self.gathered = job.backwards, job.gathered
        self.cell_rows = 0
        self._cells: dict[object, int] = {}
        self._number_nodes(network, logs)
        self._form_groups()
        self._lay_out_history()
        self._lay_out_emissions()

    def _number_nodes(self, network: Network, logs: Sequence[float]) -> None:
        """Each comes after those that it reads in its own cell."""
        terms = {
            node: [Term(source, label, i) for (source, label), i in edges.items()]
            for node, edges in network.into.items()
        }
        if self.careful:
            _split_extreme_weights(terms, logs)

        def silent_sources(node: int) -> list[int]:
            return [term.source for term in terms[node] if term.label == SILENT]

        order = [node for (node,) in components([network.start, *terms], silent_sources)]
        number = {node: i for i, node in enumerate(order)}
        self.start, self.end = number[network.start], number[network.end]
        self.terms = [[Term(number[t.source], *t[1:]) for t in terms[node]] for node in order]

    def _form_groups(self) -> None:
        self.groups: list[list[int]] = []
        self.group_of: dict[int, int] = {}
        nodes = range(len(self.terms))
        linked: Iterable[list[int]] = components(nodes, lambda n: [t.source for t in self.terms[n]])
        if self.careful:
            linked = ([node] for node in nodes)
        elif self.backwards:
            inner = [node for node in nodes if node not in (self.start, self.end)]
            linked = filter(None, ([self.start], inner, [self.end]))
        for members in linked:
            group = len(self.groups)
            if len(members) == 1 and members[0] != self.end and not self.careful:
                # A node on no cycle keeps in step with the one group that feeds it.
                sources = {term.source for term in self.terms[members[0]]} - {self.start}
                feeding = {self.group_of.get(source, group) for source in sources}
                group = feeding.pop() if len(feeding) == 1 else group
            if group == len(self.groups):
                self.groups.append([])
            self.groups[group] += sorted(members)
            self.group_of.update(dict.fromkeys(members, group))

    def move(self, label: int) -> int:
        return 0 if label == SILENT else self.label_list[label].move

    def _lay_out_history(self) -> None:
        """A row for each value that another cell reads; first those that cross to the next lane."""
        crossing: dict[tuple[bool, int], bool] = defaultdict(bool)
        self.exports: list[set[int]] = [set() for _ in self.groups]
        self.exports[self.group_of[self.end]].add(self.end)
        moves, onward = set(), set()
        for node, terms in enumerate(self.terms):
            for term in terms:
                group, move = self.group_of[term.source], self.move(term.label)
                if move or group != self.group_of[node]:
                    self.exports[group].add(term.source)
                    onward |= {term.source} if move or node != self.end else set()
                if move:
                    moves.add(move)
                    crossing[False, term.source] |= bool(move & 1)
                    crossing[True, group] |= bool(move & 1)
        self.only_for_end = set().union(*self.exports) - onward
        keys = sorted(crossing, key=lambda key: not crossing[key])
        self._history = {key: row for row, key in enumerate(keys)}
        self.crossing_rows, self.moves = sum(crossing.values()), sorted(moves)
        rows = [self._history[True, i if is_group else self.group_of[i]] for is_group, i in keys]
        self.exponent_rows = np.array(rows, np.intp)
        """For each row of the history, the row of its exponent: for an exponent, its own."""

    def carried(self, group: int) -> list[int]:
        """The nodes of a group that other cells read."""
        return [node for node in self.groups[group] if (False, node) in self._history]

    def _lay_out_emissions(self) -> None:
        """The first lane rows are the first profile, or its offsets; a band's rows come last."""
        self.lane_rows, self.time_rows = 1 if self.gathered else self.symbols, 0
        self.emission_rows: dict[int, tuple[int, int]] = {}
        emissions, labels = [], []
        starts: dict[int, int] = {}
        size, self.emitted_size, self.largest_tensor = 1, 0, 1
        for label in self.label_list:
            (move, emission), entries = label, label.size(self.symbols)
            self.largest_tensor = max(self.largest_tensor, entries)
            if emission not in starts:
                starts[emission], size = size, size + entries
                row = self.lane_rows if move == 1 else self.time_rows
                self.lane_rows += move == 1
                self.time_rows += (
                    0 if move == 1 else self.symbols + self.gathered if move & 1 else 1
                )
                self.emission_rows[emission] = move, row
                emissions.append((move, row, starts[emission], entries))
            labels.append((move, starts[emission], self.emitted_size))
            self.emitted_size += entries
        if self.banded:
            self.lane_rows += 2 * (self.axes - 1)
            self.time_rows += self.axes - 1
        self.emissions = np.array(emissions, np.longlong).reshape(-1, 4)
        self.labels = np.array(labels, np.longlong).reshape(-1, 3)

    def cell(self, *key: object) -> int:
        """A row that lasts for one step."""
        if key not in self._cells:
            self._cells[key] = operand(CELL, self.cell_rows)
            self.cell_rows += 1
        return self._cells[key]

    def _shared(self, key: tuple[bool, int], move: int) -> int:
        row = self._history.get(key)
        return self.cell("export", key) if row is None else operand(HISTORY + move, row)

    def exported(self, node: int, move: int = 0) -> int:
        return self._shared((False, node), move)

    def exponent(self, group: int, move: int = 0) -> int:
        return self._shared((True, group), move)


def _split_extreme_weights(terms: dict[int, list[Term]], logs: Sequence[float]) -> None:
    """Give each emission a node of its own, and spread an extreme weight over a chain of nodes."""
    fresh = max(terms) + 1
    for each in list(terms.values()):
        for i, term in enumerate(each):
            log = logs[term.entry]
            hops = math.ceil(abs(log) / _LOG_RANGE)
            if hops <= 1 and (term.label == SILENT or (len(each) == 1 and abs(log) < 20)):
                continue
            link = term._replace(fixed=1.0)
            for _ in range(max(hops, 1)):
                terms[fresh] = [link]
                link, fresh = Term(fresh, SILENT, -1, math.exp(log / max(hops, 1))), fresh + 1
            each[i] = link

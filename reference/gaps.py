"""A fixed alignment, summed over the ancestors' gap patterns and residues, column by column.

A history's weight is the product of each branch's path weight and each column's residue weight.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from .lattice import Add, log_max
from .logspace import exp, log, log_sum
from .transducer import Transducer
from .tree import Tree

type Column = Mapping[int, Sequence[float] | None]
"""A weight for each symbol where a residue is seen, and None for a gap. Other nodes are unknown."""
type Pattern = frozenset[int]
"""The nodes that have a residue in a column."""
type Last = tuple[int, ...]
"""Each branch's latest state other than a wait."""
type Move = tuple[Last, Pattern, Last, float]


@dataclass(frozen=True)
class Substitutions:
    """A column has the class k with `weights[k]`, and begins with x with `frequencies[k][x]`.

    `tables[n][k][x][y]` takes x to y on branch n.
    """

    weights: Sequence[float]
    frequencies: Sequence[Sequence[float]]
    tables: Sequence[Sequence[Sequence[Sequence[float]]]]

    def log_weight(self, tree: Tree, column: Column, pattern: Pattern) -> float:
        """Felsenstein's pruning, from the node that gains the residue."""
        symbols = range(len(self.frequencies[0]))

        def inside(k: int, n: int) -> list[float]:
            logs = [log(weight) for weight in column.get(n) or [1.0 for _ in symbols]]
            for child in pattern.intersection(tree.children[n]):
                below, table = inside(k, child), self.tables[child][k]
                for x in symbols:
                    logs[x] += log_sum(log(table[x][y]) + below[y] for y in symbols)
            return logs

        return log_sum(
            log(weight * frequency) + below
            for k, weight in enumerate(self.weights)
            for frequency, below in zip(self.frequencies[k], inside(k, min(pattern)), strict=True)
        )


class FixedAlignment:
    """The root's transducer reads no input. A column in which no residue is seen is dropped."""

    def __init__(
        self,
        tree: Tree,
        transducers: Sequence[Transducer],
        substitutions: Substitutions,
        columns: Sequence[Column],
    ) -> None:
        self.tree, self.transducers, self.substitutions = tree, transducers, substitutions
        self.columns = {c: column for c, column in enumerate(columns) if any(column.values())}
        self.start: Last = tuple(each.types.index("S") for each in transducers)

    def patterns(self, c: int) -> Iterator[Pattern]:
        """Those that agree with what is seen, and gain the residue once."""
        column = self.columns[c]
        choices = [
            [column[n] is not None] if n in column else [False, True] for n in range(len(self.tree))
        ]
        for holds in itertools.product(*choices):
            pattern = frozenset(n for n, held in enumerate(holds) if held)
            if sum(self.event(pattern, n) == "I" for n in pattern) == 1:
                yield pattern

    def event(self, pattern: Pattern, n: int) -> str:
        """M, D or I; or nothing, if branch n takes no part in the column."""
        if self.tree.parents[n] in pattern:
            return "M" if n in pattern else "D"
        return "I" if n in pattern else ""

    def steps(self, last: Last, pattern: Pattern) -> Iterator[tuple[Last, float]]:
        """Each way for the branches to take a column, and its log weight."""
        ways = []
        for n, (transducer, psi) in enumerate(zip(self.transducers, last, strict=True)):
            chi = self.event(pattern, n)
            onward = [(to, transducer._log_upsilon(psi, to)) for to in transducer.states_of(chi)]
            ways.append([way for way in onward if way[1] > -math.inf] if chi else [(psi, 0.0)])
        for way in itertools.product(*ways):
            yield tuple(psi for psi, _ in way), sum(weight for _, weight in way)

    def ending(self, last: Last) -> float:
        pairs = zip(self.transducers, last, strict=True)
        return sum(each._log_upsilon(psi, each.types.index("E")) for each, psi in pairs)

    @cached_property
    def moves(self) -> dict[int, list[Move]]:
        """For each column: (states before, pattern, states after, log weight)."""
        moves: dict[int, list[Move]] = {}
        reached = {self.start}
        for c, column in self.columns.items():
            moves[c] = []
            for pattern in self.patterns(c):
                residues = self.substitutions.log_weight(self.tree, column, pattern)
                for before in reached:
                    for after, weight in self.steps(before, pattern):
                        moves[c].append((before, pattern, after, weight + residues))
            reached = {after for _, _, after, _ in moves[c]}
        return moves

    def forward(self, add: Add, only: Mapping[int, Pattern]) -> list[dict[Last, float]]:
        """A table before each column, and one after the last."""
        tables = [{self.start: 0.0}]
        for c, moves in self.moves.items():
            terms = defaultdict(list)
            for before, pattern, after, weight in moves:
                if before in tables[-1] and only.get(c, pattern) == pattern:
                    terms[after].append(tables[-1][before] + weight)
            tables.append({after: add(each) for after, each in terms.items()})
        return tables

    def total(self, add: Add, only: Mapping[int, Pattern]) -> float:
        return add(value + self.ending(last) for last, value in self.forward(add, only)[-1].items())

    def log_likelihood(self, only: Mapping[int, Pattern] | None = None) -> float:
        """`only` fixes the patterns of some columns."""
        return self.total(log_sum, only or {})

    def best(self, only: Mapping[int, Pattern] | None = None) -> float:
        """The log weight of the likeliest choice of states, with the residues summed out."""
        return self.total(log_max, only or {})

    def best_history(self) -> dict[int, Pattern]:
        chosen: dict[int, Pattern] = {}
        for c in self.columns:
            scores = {pattern: self.best(chosen | {c: pattern}) for pattern in self.patterns(c)}
            chosen[c] = max(scores, key=scores.__getitem__)
        return chosen

    @cached_property
    def posteriors(self) -> dict[int, dict[Pattern, float]]:
        """The probability of each pattern in each column, by Forward and Backward."""
        total, tables = self.log_likelihood(), self.forward(log_sum, {})
        later = {last: self.ending(last) for last in tables.pop()}
        posteriors: dict[int, dict[Pattern, float]] = {}
        for c in reversed(self.moves):
            earlier, posteriors[c] = tables.pop(), defaultdict(float)
            terms: dict[Last, list[float]] = {before: [] for before in earlier}
            for before, pattern, after, weight in self.moves[c]:
                terms[before].append(weight + later[after])
                posteriors[c][pattern] += exp(earlier[before] + weight + later[after] - total)
            later = {before: log_sum(each) for before, each in terms.items()}
        return posteriors

    def probability(self, n: int, c: int, events: str) -> float:
        """That branch n does one of these in column c. With "MI", that node n has a residue."""
        shares = self.posteriors.get(c, {}).items()
        return sum(share for pattern, share in shares if self.event(pattern, n) in set(events))

    def residue_probability(self, n: int, c: int, x: int) -> float:
        """That node n has symbol x in column c."""
        column, weigh = self.columns[c], self.substitutions.log_weight
        seen = column.get(n) or [1.0 for _ in self.substitutions.frequencies[0]]
        narrowed = {**column, n: [weight * (y == x) for y, weight in enumerate(seen)]}
        return sum(
            share * exp(weigh(self.tree, narrowed, pattern) - weigh(self.tree, column, pattern))
            for pattern, share in self.posteriors[c].items()
            if n in pattern and share > 0
        )

"""What a composite state emits: one alignment column, weighed by Felsenstein's pruning."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .ehmm import EHMM, State
from .logspace import log, log_sum

INPUT = -1
"""The node above the root."""

type Residues = Mapping[int, Sequence[float]]
"""For each observed node in a column, a weight for each symbol."""


@dataclass(frozen=True)
class Columns:
    """`tables[n][ψ][category]` is a matrix (absorbed x emitted) for M, and a vector for I and D."""

    ehmm: EHMM
    tables: Sequence[Mapping[int, Sequence[Any]]]
    symbols: int
    category_weights: Sequence[float] = (1.0,)

    def steps(self, phi: State) -> dict[int, str]:
        """The type of each node, from the emitter on, that absorbs or emits."""
        types = {n: self.ehmm.transducers[n].types[psi] for n, psi in enumerate(phi)}
        return {n: types[n] for n in range(self.ehmm.emitter(phi), len(phi)) if types[n] in "MDI"}

    def present(self, phi: State) -> list[int]:
        """The nodes that get a residue, the input included."""
        steps = self.steps(phi)
        return [INPUT] * (steps.get(0, "I") != "I") + [n for n in steps if steps[n] != "D"]

    def log_weight(self, phi: State, residues: Residues) -> float:
        steps, alphabet = self.steps(phi), range(self.symbols)
        if not steps:
            return 0.0

        def below(c: int, n: int, x: int) -> float:
            """Node n has symbol x: what is seen there and under it."""
            children = self.ehmm.tree.children[n] if n != INPUT else (0,)
            seen = log(residues[n][x]) if n in residues else 0.0
            return seen + sum(along(c, child, x) for child in children)

        def along(c: int, n: int, x: int) -> float:
            """Branch n absorbs symbol x, or inserts."""
            table = self.tables[n][phi[n]][c]
            if steps[n] == "D":
                return log(table[x])
            row = table[x] if steps[n] == "M" else table
            return log_sum(log(row[y]) + below(c, n, y) for y in alphabet)

        def whole(c: int) -> float:
            e = min(steps)
            if steps[e] == "I":
                return along(c, e, 0)
            return log_sum(below(c, INPUT, x) for x in alphabet)

        return log_sum(log(weight) + whole(c) for c, weight in enumerate(self.category_weights))

    def assignments(
        self, phi: State, residues: Residues
    ) -> Iterator[tuple[float, list[tuple[int, ...]]]]:
        """Every choice of category and symbols: its weight, and the table entries that it uses.

        An entry is (branch, state, category, symbol), with two symbols for a match.
        """
        steps, present = self.steps(phi), self.present(phi)
        for c, category_weight in enumerate(self.category_weights if steps else ()):
            for choice in itertools.product(range(self.symbols), repeat=len(present)):
                symbol = dict(zip(present, choice, strict=True))
                weight = category_weight * math.prod(residues[n][symbol[n]] for n in residues)
                entries = []
                for n, chi in steps.items():
                    parent = self.ehmm.tree.parents[n]
                    ends = [symbol[k] for k in {"M": (parent, n), "D": (parent,), "I": (n,)}[chi]]
                    value = self.tables[n][phi[n]][c]
                    for x in ends:
                        value = value[x]
                    weight *= value
                    entries.append((n, phi[n], c, *ends))
                yield weight, entries

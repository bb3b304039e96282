"""Forward, Backward, Viterbi and what follows from them, cell by cell in log space."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from random import Random

from .columns import Columns, Residues
from .ehmm import State
from .errors import EHMMError
from .logspace import exp, log, log_sum

type Cell = tuple[int, ...]
"""How many residues of each observed sequence have been emitted, in the order of the nodes."""
type Table = dict[Cell, dict[State, float]]
type Add = Callable[[Iterable[float]], float]


def log_max(logs: Iterable[float]) -> float:
    return max(logs, default=-math.inf)


class Lattice:
    """`profiles[node][position][symbol]` is what was observed. `inside` can rule out cells."""

    def __init__(
        self,
        columns: Columns,
        profiles: Mapping[int, Sequence[Sequence[float]]],
        inside: Callable[[Cell], bool] = lambda cell: True,
    ) -> None:
        self.columns, self.profiles = columns, dict(sorted(profiles.items()))
        ehmm = columns.ehmm
        self.states = ehmm.states()
        self.start, self.end = self.states[0], self.states[-1]
        self.into: dict[State, dict[State, float]] = {phi: {} for phi in self.states}
        self.out_of: dict[State, dict[State, float]] = {phi: {} for phi in self.states}
        for phi in self.states:
            for phi_, _ in ehmm.successors(phi):
                self.out_of[phi][phi_] = self.into[phi_][phi] = ehmm.log_probability(phi, phi_)
        self.move = {
            phi: tuple(int(node in columns.present(phi)) for node in self.profiles)
            for phi in self.states
        }
        self.null = [phi for phi in self.states if not any(self.move[phi])]
        sizes = [len(profile) + 1 for profile in self.profiles.values()]
        self.cells = [cell for cell in itertools.product(*map(range, sizes)) if inside(cell)]

    def residues(self, phi: State, cell: Cell) -> Residues:
        """What state φ emits to the observed nodes on arriving in a cell."""
        places = zip(self.profiles, cell, self.move[phi], strict=True)
        return {node: self.profiles[node][i - 1] for node, i, moves in places if moves}

    def emission(self, phi: State, cell: Cell) -> float:
        return self.columns.log_weight(phi, self.residues(phi, cell))

    def shifted(self, cell: Cell, phi: State, sign: int) -> Cell:
        return tuple(i + sign * step for i, step in zip(cell, self.move[phi], strict=True))

    def closure(self, add: Add) -> dict[State, dict[State, float]]:
        """From entering one null state to leaving another, through null states only (Kleene)."""
        weight = {phi: self.emission(phi, self.cells[0]) for phi in self.null}
        paths = {
            a: {b: self.out_of[a].get(b, -math.inf) + weight[b] for b in self.null}
            for a in self.null
        }
        for k in self.null:
            if paths[k][k] >= 0:
                raise EHMMError("the null states form cycles of total weight 1 or more")
            loops = -math.log(-math.expm1(paths[k][k])) if add is log_sum else 0.0
            paths = {
                a: {b: add([paths[a][b], paths[a][k] + loops + paths[k][b]]) for b in self.null}
                for a in self.null
            }
        return {
            a: {b: weight[a] + add([paths[a][b], log(a == b)]) for b in self.null}
            for a in self.null
        }

    def fill(self, add: Add) -> Table:
        """The weight of the paths from Start that end in each cell and state."""
        closure = self.closure(add)
        table: Table = {}
        for cell in self.cells:
            here = {}
            for phi in self.states:
                before = table.get(self.shifted(cell, phi, -1))
                if before is not None:
                    arriving = add(before.get(a, -math.inf) + t for a, t in self.into[phi].items())
                    here[phi] = arriving + self.emission(phi, cell)
            entering = {
                phi: add(here[a] + t for a, t in self.into[phi].items() if a in here)
                for phi in self.null
            }
            entering[self.start] = log(not any(cell))
            for phi in self.null:
                here[phi] = add(entering[a] + closure[a][phi] for a in self.null)
            table[cell] = here
        return table

    @cached_property
    def forward(self) -> Table:
        return self.fill(log_sum)

    @cached_property
    def backward(self) -> Table:
        """The weight of the paths to End from each cell and state."""
        closure = self.closure(log_sum)
        table: Table = {}
        for cell in reversed(self.cells):
            onward = {}
            for phi in self.states:
                after = self.shifted(cell, phi, +1)
                if after in table:
                    onward[phi] = self.emission(phi, after) + table[after][phi]
            leaving = {
                phi: log_sum(t + onward[b] for b, t in self.out_of[phi].items() if b in onward)
                for phi in self.null
            }
            leaving[self.end] = log(cell == self.cells[-1])
            for phi in self.null:
                onward[phi] = log_sum(closure[phi][b] + leaving[b] for b in self.null)
            table[cell] = {
                phi: log_sum(t + onward[b] for b, t in self.out_of[phi].items() if b in onward)
                for phi in self.states
            }
            table[cell][self.end] = leaving[self.end]
        return table

    def log_likelihood(self) -> float:
        return self.forward[self.cells[-1]][self.end]

    def trace(self, table: Table, choose: Callable[[dict[State, float]], State]) -> list[State]:
        path, cell = [self.end], self.cells[-1]
        while path[-1] != self.start:
            cell = self.shifted(cell, path[-1], -1)
            sources = self.into[path[-1]].items()
            path.append(choose({a: table[cell].get(a, -math.inf) + t for a, t in sources}))
        return path[::-1]

    def viterbi(self) -> tuple[float, list[State]]:
        """The best path's log weight, and the path if there is one."""
        table = self.fill(log_max)
        best = table[self.cells[-1]][self.end]
        if best == -math.inf:
            return best, []
        return best, self.trace(table, lambda logs: max(logs, key=logs.__getitem__))

    def sample(self, rng: Random) -> list[State]:
        def choose(logs: dict[State, float]) -> State:
            top = max(logs.values())
            return rng.choices(list(logs), [exp(x - top) for x in logs.values()])[0]

        return self.trace(self.forward, choose)

    def visits(self) -> Iterator[tuple[Cell, State, float]]:
        """The expected number of times that each state is entered in each cell."""
        for cell in self.cells:
            for phi, log_weight in self.forward[cell].items():
                count = exp(log_weight + self.backward[cell][phi] - self.log_likelihood())
                if count > 0:
                    yield cell, phi, count

    def column_posteriors(self) -> dict[tuple[Cell, Cell], float]:
        """By (the cell where a column ends, its move)."""
        posteriors: dict[tuple[Cell, Cell], float] = defaultdict(float)
        for cell, phi, count in self.visits():
            if any(self.move[phi]):
                posteriors[cell, self.move[phi]] += count
        return posteriors

    def pair_posteriors(self) -> dict[tuple[tuple[int, int], ...], float]:
        """By two residues, each as (which observed sequence, position from 0)."""
        posteriors: dict[tuple[tuple[int, int], ...], float] = defaultdict(float)
        for (cell, move), probability in self.column_posteriors().items():
            for pair in pairs_in(cell, move):
                posteriors[pair] += probability
        return posteriors

    def best_expected_accuracy(self) -> float:
        """The most pairs of residues that one alignment can get right on average."""
        pairs, best = self.pair_posteriors(), {self.cells[0]: 0.0}
        for cell in self.cells[1:]:
            best[cell] = log_max(
                best[before] + sum(pairs[pair] for pair in pairs_in(cell, self.move[phi]))
                for phi in self.states
                if (before := self.shifted(cell, phi, -1)) in best
            )
        return best[self.cells[-1]]

    def transition_counts(self) -> dict[tuple[int, int, int], float]:
        """By (branch, from, to)."""
        composite: dict[tuple[State, State], float] = defaultdict(float)
        for cell, phi_, count in self.visits():
            before = self.forward[self.shifted(cell, phi_, -1)]
            logs = {phi: before.get(phi, -math.inf) + t for phi, t in self.into[phi_].items()}
            total = log_sum(logs.values())
            for phi, log_weight in logs.items():
                composite[phi, phi_] += count * exp(log_weight - total)

        counts: dict[tuple[int, int, int], float] = defaultdict(float)
        for (phi, phi_), count in composite.items():
            for n in range(self.columns.ehmm.emitter(phi_), len(phi)):
                T, psi, psi_ = self.columns.ehmm.transducers[n], phi[n], phi_[n]
                if T._tau(psi, psi_) > 0:
                    counts[n, psi, psi_] += count
                elif T.types[psi] != "W":
                    for w in T.states_of("W"):
                        share = T._tau(psi, w) * T._tau(w, psi_) / T._upsilon(psi, psi_)
                        counts[n, psi, w] += count * share
                        counts[n, w, psi_] += count * share
        return counts

    def emission_counts(self) -> dict[tuple[int, ...], float]:
        """By table entry, as `Columns.assignments` names them."""
        counts: dict[tuple[int, ...], float] = defaultdict(float)
        for cell, phi, count in self.visits():
            total = exp(self.emission(phi, cell))
            for weight, entries in self.columns.assignments(phi, self.residues(phi, cell)):
                for entry in entries:
                    counts[entry] += count * weight / total
        return counts


def pairs_in(cell: Cell, move: Cell) -> Iterable[tuple[tuple[int, int], ...]]:
    residues = [(k, i - 1) for k, (i, step) in enumerate(zip(cell, move, strict=True)) if step]
    return itertools.combinations(residues, 2)

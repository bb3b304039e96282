"""Felsenstein's pruning along fixed pairwise paths, every position of a node at once.

Arrays are position x category x symbol. Likelihoods are kept as logarithms, so neither a deep
tree nor a wide one underflows.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Floats, Integers, log_of
from ..errors import InputError
from ..models.emissions import Tables
from .observations import INPUT, Observation, node_name
from .pairwise import PairwisePath


def scaled(logs: Floats, axis: int | tuple[int, ...]) -> tuple[Floats, Floats]:
    """Numbers up to 1, and the logs of the factors taken out. No possible value becomes zero."""
    top = logs.max(axis=axis, keepdims=True)
    top[top == -np.inf] = 0
    return np.exp((logs - top).clip(-690)) * (logs > -np.inf), top


def evidence_of(observations: Mapping[int, Observation]) -> dict[int, Floats]:
    return {node: log_of(seen.profile)[:, None] for node, seen in observations.items()}


class Pruning:
    """The branches in `paths` may be any forest. `evidence` is a log weight at any node.

    `log_total` covers the columns that start on those branches, or at the input.
    """

    def __init__(
        self, tables: Tables, paths: Mapping[int, PairwisePath], evidence: Mapping[int, Floats]
    ) -> None:
        self._tables, self._paths = tables, dict(sorted(paths.items()))
        self._parents = tables.ehmm.tree.parents
        self._log_weights = log_of(tables.weights)[:, None]
        self.inside = {
            node: np.zeros((length, *tables.shape)) + evidence.get(node, 0.0)
            for node, length in self._lengths(evidence).items()
        }
        self.log_total = 0.0
        for n in reversed(self._paths):
            for letter, _, table, above, own in self._steps(n):
                if letter == "I":
                    self._close(self.inside[n][own] + log_of(table) + self._log_weights)
                else:
                    message = (
                        log_of(table) if letter == "D" else _message(table, self.inside[n][own])
                    )
                    self.inside[self._parents[n]][above] += message
        if 0 in self._paths:
            self.inside[INPUT] += self._log_weights
            self._close(self.inside[INPUT])

    def _close(self, logs: Floats) -> None:
        values, top = scaled(logs, (1, 2))
        self.log_total += float(top.sum() + log_of(values.sum(axis=(1, 2))).sum())

    def _lengths(self, evidence: Mapping[int, Floats]) -> dict[int, int]:
        lengths: dict[int, int] = {}
        for n, path in self._paths.items():
            for node, length in ((self._parents[n], path.absorbed), (n, path.emitted)):
                known = lengths.setdefault(
                    node, len(evidence[node]) if node in evidence else length
                )
                if known != length:
                    ehmm = self._tables.ehmm
                    raise InputError(
                        f"the fixed path to {node_name(ehmm, n)!r} gives {node_name(ehmm, node)!r} "
                        f"{length} residues, but it has {known}",
                        n,
                    )
        return lengths

    def _steps(self, n: int) -> Iterator[tuple[str, int, Floats, Integers, Integers]]:
        """Each state on a branch, with its table and its positions in the parent and the child."""
        path = self._paths[n]
        above, own = np.cumsum(path.types != "I") - 1, np.cumsum(path.types != "D") - 1
        for state in np.unique(path.states).tolist():
            steps = path.states == state
            letter = self._tables.ehmm.transducers[n].types[state]
            yield letter, state, self._tables.of[n][state], above[steps], own[steps]

    def _descend(self, rng: np.random.Generator | None) -> dict[int, Floats]:
        """Each node's posterior or, given `rng`, one joint draw as zeros and ones."""

        def settled(weights: Floats) -> Floats:
            if rng is not None:
                flat = (weights / rng.exponential(size=weights.shape)).reshape(len(weights), -1)
                weights = (flat == flat.max(axis=1, keepdims=True)).reshape(weights.shape) * 1.0
            return np.asarray(weights / weights.sum(axis=(1, 2), keepdims=True))

        found = {}
        for n in self._paths:
            if (parent := self._parents[n]) not in found:
                top = self.inside[parent]
                found[parent] = settled(scaled(top, (1, 2))[0]) if len(top) else top
            found[n] = np.empty(self.inside[n].shape)
            for letter, _, table, above, own in self._steps(n):
                if letter == "I":
                    logs = self.inside[n][own] + log_of(table) + self._log_weights
                    found[n][own] = settled(scaled(logs, (1, 2))[0])
                elif letter == "M":
                    outside, below = _split(table, found[parent][above], self.inside[n][own])
                    found[n][own] = settled((outside @ table * below).swapaxes(0, 1))
        return found

    @cached_property
    def posteriors(self) -> dict[int, Floats]:
        return self._descend(None)

    def draw(self, rng: np.random.Generator) -> dict[int, Floats]:
        return self._descend(rng)

    def emission_counts(self) -> Iterator[tuple[int, int, Floats]]:
        for n in self._paths:
            parent = self.posteriors[self._parents[n]]
            for letter, state, table, above, own in self._steps(n):
                if letter == "M":
                    outside, below = _split(table, parent[above], self.inside[n][own])
                    yield n, state, table * (outside.mT @ below)
                else:
                    yield (
                        n,
                        state,
                        (parent[above] if letter == "D" else self.posteriors[n][own]).sum(0),
                    )


def _message(table: Floats, inside: Floats) -> Floats:
    below, top = scaled(inside, 2)
    values = (below.swapaxes(0, 1) @ table.mT).swapaxes(0, 1)
    message = log_of(values) + top
    # Only a table with zeros can pass on nothing but entries that `scaled` has raised.
    i, c, a = np.nonzero((values > 0) & (values < 1e-280))
    message[i, c, a] = np.logaddexp.reduce(log_of(table[c, a]) + inside[i, c], axis=1)
    return message


def _split(table: Floats, parent: Floats, inside: Floats) -> tuple[Floats, Floats]:
    """Two arrays, category first, whose outer product times the table is the pair's posterior."""
    below = scaled(inside, 2)[0].swapaxes(0, 1)
    message = below @ table.mT
    return parent.swapaxes(0, 1) / np.where(message > 0, message, 1), below

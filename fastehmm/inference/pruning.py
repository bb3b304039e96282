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
from ..pruning._batches import descend, from_logs, log_messages, tops_from_logs
from .observations import INPUT, Observation, node_name
from .pairwise import PairwisePath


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
                    self._close(self.inside[n][own], log_of(table) + self._log_weights)
                elif letter == "D":
                    self.inside[self._parents[n]][above] += log_of(table)
                else:
                    self.inside[self._parents[n]][above] += log_messages(table, self.inside[n][own])
        if 0 in self._paths:
            self._close(self.inside[INPUT], self._log_weights)

    def _close(self, inside: Floats, log_priors: Floats) -> None:
        self.log_total += float(tops_from_logs(inside, log_priors)[1].sum())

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
                # The evidence at the top of a subtree has the classes' weights in it already.
                log_priors = self._log_weights if parent == INPUT else np.zeros(1)
                top = tops_from_logs(self.inside[parent], log_priors)[0]
                found[parent] = settled(top) if len(top) else top
            found[n] = np.empty(self.inside[n].shape)
            for letter, _, table, above, own in self._steps(n):
                if letter == "I":
                    log_priors = log_of(table) + self._log_weights
                    found[n][own] = settled(tops_from_logs(self.inside[n][own], log_priors)[0])
                elif letter == "M":
                    below = from_logs(self.inside[n][own])[0]
                    found[n][own] = settled(descend(table, found[parent][above], below)[0])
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
                    below = from_logs(self.inside[n][own])[0]
                    yield n, state, descend(table, parent[above], below)[1]
                else:
                    yield (
                        n,
                        state,
                        (parent[above] if letter == "D" else self.posteriors[n][own]).sum(0),
                    )

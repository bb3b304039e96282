"""Folds the branches whose pairwise alignments are fixed into profiles on the free branches."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..ehmm import EHMM, Tree
from ..ehmm.arrays import Floats, Integers, log_of
from ..errors import InputError
from ..models.alphabets import Alphabet
from ..models.emissions import Emissions, Tables
from ..models.indels import ANY_SEQUENCE
from ..pruning._batches import from_logs
from .observations import INPUT, Observation, node_name
from .pairwise import FixedPath, PairwisePath
from .pruning import Pruning, evidence_of


class Folding:
    """The smaller problem: `ehmm`, `emissions` and `profiles`, times exp(`log_weight`).

    Its node k is `nodes[k]` of the whole tree. If its root's own branch is fixed, that root
    emits any sequence with weight 1, and its profile carries all that lies above. With rate
    categories, its symbols are pairs of a category and a symbol. With no free branch, `nodes`
    is empty and there is no `ehmm`.
    """

    def __init__(
        self,
        tables: Tables,
        observations: Mapping[int, Observation],
        paths: Mapping[Any, FixedPath],
    ) -> None:
        if not isinstance(paths, Mapping):
            raise InputError("paths must be a mapping from node names or indices to fixed paths")
        self._tables, self._evidence = tables, evidence_of(observations)
        branches = {tables.ehmm.node(key): path for key, path in paths.items()}
        self.paths = {n: PairwisePath(tables, n, path) for n, path in branches.items()}
        self.nodes = self._free_nodes()
        pruning = Pruning(tables, self.paths, self._evidence)
        self.log_weight = pruning.log_total + sum(path.log_weight for path in self.paths.values())
        self.log_weight += sum(seen.log_scale for seen in observations.values())
        self.profiles: dict[int, Floats | None] = {}
        if not self.nodes:
            return
        self._build()
        numbered = [*enumerate(self.nodes), *[(INPUT, INPUT)] * (0 not in self.paths)]
        for k, node in numbered:
            logs = pruning.inside.get(node, self._evidence.get(node))
            if node in self.paths and self.log_weight > -math.inf:
                logs = log_of(pruning.posteriors[node])
            self.profiles[k] = None if logs is None else self._profile(logs)

    def _profile(self, logs: Floats) -> Floats:
        whole = np.broadcast_to(logs, (len(logs), *self._tables.shape))
        values, log_factors = from_logs(whole.reshape(len(logs), math.prod(self._tables.shape)))
        self.log_weight += float(log_factors.sum())
        return values

    def _free_nodes(self) -> list[int]:
        """The ends of the free branches, in preorder."""
        tree = self._tables.ehmm.tree
        free = [n for n in range(len(tree)) if n not in self.paths]
        tops = sorted({tree.parents[n] for n in free} - set(free))
        if len(tops) > 1:
            first, second = (node_name(self._tables.ehmm, top) for top in tops[:2])
            raise InputError(
                "the branches without a fixed path must be connected, "
                f"but some hang from {first!r} and some from {second!r}"
            )
        return [top for top in tops if top != INPUT] + free

    def _build(self) -> None:
        whole, (categories, symbols) = self._tables.ehmm, self._tables.shape
        number = {node: k for k, node in enumerate(self.nodes)}
        tree = Tree(
            [number.get(whole.tree.parents[node], -1) for node in self.nodes],
            [whole.tree.labels[node] for node in self.nodes],
            [whole.tree.names[node] for node in self.nodes],
        )
        transducers = [whole.transducers[node] for node in self.nodes]
        tables: list[Mapping[Any, Floats]] = [dict(self._paired(node)) for node in self.nodes]
        if self.nodes[0] in self.paths:
            transducers[0], tables[0] = ANY_SEQUENCE, {"I": np.ones(categories * symbols)}
        alphabet = self._tables.alphabet
        if categories > 1:
            alphabet = Alphabet([f"{s}/{c}" for c in range(categories) for s in alphabet.symbols])
        self.ehmm, self.emissions = EHMM(tree, transducers), Emissions(alphabet, tables)

    def _paired(self, n: int) -> Iterator[tuple[int, Floats]]:
        """A branch's tables over pairs of category and symbol. A column's first step picks one."""
        categories, symbols = self._tables.shape
        for state, table in self._tables.of[n].items():
            letter = self._tables.ehmm.transducers[n].types[state]
            if letter == "I" or n == 0:
                table = (table.T * self._tables.weights).T
            if letter == "M":
                blocks = np.einsum("cab,cd->cadb", table, np.eye(categories))
                yield state, blocks.reshape(categories * symbols, -1)
            else:
                yield state, table.ravel()

    def unpaired(self, counts: Floats) -> Floats:
        """The smaller problem's emission counts, in the shape of the whole one's tables."""
        shape = self._tables.shape
        if counts.ndim == 2:
            return counts.reshape(shape)
        return np.asarray(np.einsum("cacb->cab", counts.reshape(*shape, *shape)))

    def whole_paths(self, free: list[Integers]) -> list[Integers]:
        paths = dict(zip(self.nodes, free, strict=True))
        paths |= {n: path.states for n, path in self.paths.items()}
        return [paths[n] for n in range(len(paths))]

    def fixed_emission_counts(
        self, residues: Mapping[int, Floats]
    ) -> Iterator[tuple[int, int, Floats]]:
        """The counts on the fixed branches, from the posterior symbols under each profile."""
        evidence = dict(self._evidence)
        for k, posterior in residues.items():
            if k != INPUT and (profile := self.profiles[k]) is not None:
                slope = log_of(posterior) - log_of(np.where(profile > 0, profile, 1))
                node = self.nodes[k]
                evidence[node] = evidence.get(node, 0.0) + slope.reshape(-1, *self._tables.shape)
        return Pruning(self._tables, self.paths, evidence).emission_counts()

"""The branches of a large tree, by neighbour joining within blocks of similar clusters.

Each round deals the clusters into blocks, and keeps the closer half of each block's joins. So time
follows the sequences, times the logarithm of their number for the dealing.
"""

from collections.abc import Iterator
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from ..system.threads import ordered_map
from ._joins import neighbour_joins
from .distances import distances_for

type Edge = tuple[int, int, float]
type Singles = NDArray[np.float32]

BLOCK = 400  # clusters
_SHARE_KEPT = 0.45  # of a block's joins
_LANDMARKS, _HALVINGS = 48, 3  # for one sketch
_LEAST_SIDE = 0.2
_WHOLE = 128  # a profile's entry, for a symbol that all of the cluster has
_UNSEEN = 2  # columns, before the data, which differ as much as is usual, or all
_NUMBERS_AT_ONCE = 1 << 21


def joined_edges(
    rows: Bytes, substitution: SubstitutionModel, threads: int, clock: bool
) -> list[Edge]:
    """`rows` hold symbols, and any other number for none. Row n is node n."""
    clusters, rng = _Clusters(rows, substitution, clock), np.random.default_rng(0)
    active = np.arange(len(rows))
    while len(active) > 1:
        blocks = list(clusters.blocks(active, rng))
        for block, joins in zip(blocks, ordered_map(clusters.joins, blocks, threads), strict=True):
            clusters.join(block, *joins, share=1 if len(blocks) == 1 else _SHARE_KEPT)
        active = active[clusters.nodes[active] >= 0]
    return clusters.edges


def edges_of(pairs: Integers, lengths: Floats, nodes: Integers, first: int) -> Iterator[Edge]:
    """Join k makes the node `first + k`. `nodes` follows the clusters' tops, with -1 for none."""
    for node, ((a, b), (to_a, to_b)) in enumerate(
        zip(pairs.tolist(), lengths.tolist(), strict=True), first
    ):
        yield int(nodes[a]), node, to_a
        yield int(nodes[b]), node, to_b
        nodes[a], nodes[b] = node, -1


class _Clusters:
    """Each has the place of one of its rows. Its profile is the mean of its two halves'."""

    def __init__(self, rows: Bytes, substitution: SubstitutionModel, clock: bool) -> None:
        self._clock = clock
        size, self._substitution = len(substitution.alphabet), substitution
        work = f"Estimating a tree for {len(rows):,} sequences"
        require_memory(rows.size * size, work, "Give a tree with --tree")
        self._profiles = (np.eye(256, size) * _WHOLE).astype(np.uint8)[rows]
        self._depths, self.nodes = np.zeros(len(rows)), np.arange(len(rows))
        self.edges: list[Edge] = []

    def joins(self, block: Integers) -> tuple[Integers, Floats, Floats]:
        same, shared = np.zeros((2, len(block), len(block)))
        for part in self._parts(block):
            held, flat = part @ np.ones(part.shape[2], np.float32), part.reshape(len(block), -1)
            same += flat @ flat.T
            shared += held @ held.T
        # A guide must not start with fragments that do not overlap: nothing would order them.
        usual = 1 if self._clock else 1 - same.sum() / max(shared.sum(), 1)
        unseen = _UNSEEN * _WHOLE**2
        differences = (shared - same + unseen * usual) / (shared + unseen)
        distances = distances_for(differences, self._substitution)
        return neighbour_joins(distances, self._depths[block], self._clock)

    def join(
        self, block: Integers, pairs: Integers, lengths: Floats, depths: Floats, share: float
    ) -> None:
        """This share of the joins: the lowest, but none before its clusters are made."""
        tops, heights = np.zeros(len(block)), np.empty(len(pairs))
        for k, (a, b) in enumerate(pairs.tolist()):
            tops[a] = heights[k] = max(tops[a], tops[b], depths[k])
        kept = np.sort(heights.argsort(kind="stable")[: int(np.ceil(share * len(pairs)))])
        pairs, first = block[pairs[kept]], len(self.nodes) + len(self.edges) // 2
        self.edges += edges_of(pairs, lengths[kept], self.nodes, first)
        for (a, b), depth in zip(pairs.tolist(), depths[kept].tolist(), strict=True):
            own, other = self._profiles[a], self._profiles[b]
            own[:] = (own | other) - ((own ^ other) >> 1)  # their mean, rounded up
            self._depths[a] = depth

    def blocks(self, active: Integers, rng: np.random.Generator) -> Iterator[Integers]:
        pending = [active]
        while pending:
            if len(members := pending.pop()) <= BLOCK:
                yield members
                continue
            sketch = self._sketch(members, rng)
            parts: list[Integers] = [np.arange(len(members))]
            for _ in range(_HALVINGS):
                parts = [half for part in parts for half in _halves(part, sketch)]
            pending += [members[part] for part in parts]

    def _sketch(self, members: Integers, rng: np.random.Generator) -> Floats:
        """How like each of some landmarks each is, beyond the usual, in the columns that it has."""
        landmarks, found = rng.choice(members, _LANDMARKS, replace=False), []
        marks = self._profiles[landmarks].astype(np.float32)
        usual = marks.sum(axis=0) / marks.sum(axis=(0, 2)).clip(1)[:, None]
        marks -= marks.sum(axis=2, keepdims=True) * usual
        marks -= (marks * usual).sum(axis=2, keepdims=True)
        probes = np.vstack([marks.reshape(_LANDMARKS, -1), np.ones(usual.size, np.float32)])
        for some in batched(members, _NUMBERS_AT_ONCE // (usual.size + 1) + 1, strict=False):
            sums = self._profiles[list(some)].reshape(len(some), -1).astype(np.float32) @ probes.T
            found.append(sums[:, :-1] / sums[:, -1:].clip(1))
        return np.concatenate(found, dtype=float)

    def _parts(self, block: Integers) -> Iterator[Singles]:
        _, width, size = self._profiles.shape
        step = _NUMBERS_AT_ONCE // (len(block) * size) + 1
        for start in range(0, width, step):
            yield self._profiles[block, start : start + step].astype(np.float32)


def _halves(part: Integers, sketch: Floats) -> list[Integers]:
    """Cut across the first principal component, where the two sides vary least."""
    if len(part) <= BLOCK:
        return [part]
    centred = sketch[part] - sketch[part].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order, sizes = along.argsort(kind="stable"), np.arange(1, len(part))
    apart = along[order].cumsum()[:-1] ** 2 / (sizes * sizes[::-1])
    least = int(_LEAST_SIDE * len(part))
    return np.split(part[order], [least + 1 + int(apart[least:-least].argmax())])

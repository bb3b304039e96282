"""Pruning on an unrooted tree that changes, towards any branch.

Each node keeps one message, which points towards the branch last looked at. A change at that
branch spoils none of them, and a look at another turns only those on the way.

A message has just the columns with residues on both sides of its branch. In any other, it is 1 or
is never asked for. So time and memory follow the residues, not nodes x columns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers
from ..models.site_mixture import SiteMixture
from ..models.substitution import SubstitutionModel
from ..pruning import _batches
from ._branch import Curve
from .rooting import Neighbours

_LEAST = 1e-30  # of a message, which is kept in single precision
_RAREST = 1e-6  # frequency


class Part(NamedTuple):
    """What some leaves say of one node's symbols."""

    columns: Integers
    residues: Integers
    """How many those leaves have, in each column."""
    values: NDArray[np.floating]
    """Column x class x symbol, each column on any scale."""


class Messages:
    """`rows` are the leaves' columns and letters. Change `neighbours` only at the branch last
    looked at, or by an interchange across it.
    """

    def __init__(
        self,
        neighbours: Neighbours,
        rows: Sequence[tuple[Integers, Bytes]],
        model: SubstitutionModel,
        profiles: Floats,
    ) -> None:
        self.neighbours, self._model = neighbours, _reversible(model)
        classes, to_modes, decays = len(model.rates), [], []
        self._priors = self._model.weights[:, None] * self._model.class_frequencies
        # With D = diag(sqrt(f)), D Q / D = U diag(values) U', so f P(t) = D U exp(values t) U' D.
        for each in self._model.components:
            roots = np.sqrt(each.frequencies)
            values, vectors = np.linalg.eigh(roots[:, None] * each.rate_matrix / roots)
            to_modes += [vectors.T * roots] * len(each.rates)
            decays += [np.outer(each.rates, values.clip(max=0)).ravel()]
        self._to_modes = np.sqrt(self._model.weights)[:, None, None] * to_modes
        self._decays = np.hstack(decays)

        self._residues = np.bincount(np.concatenate([columns for columns, _ in rows]))
        letters = np.unique(np.concatenate([letters for _, letters in rows]))
        self._profiles = profiles[letters, None].repeat(classes, axis=1)
        self._rows = [
            (columns[shared], letters.searchsorted(own[shared]).astype(np.uint8))
            for columns, own in rows
            for shared in [self._residues[columns] > 1]
        ]
        self._sent: dict[int, tuple[int, Part]] = {}

    def around(self, a: int, b: int) -> tuple[dict[int, Part], dict[int, Part]]:
        """The messages into each end of a branch, by sender. A leaf has its own residues."""
        stale = [(a, b), (b, a)]
        for node, to in stale:
            stale += [
                (near, node)
                for near in self.neighbours[node]
                if near != to and self._sent.get(near, (None,))[0] != node
            ]
        for node, to in stale[:1:-1]:
            self._sent[node] = to, self._message(node, to)
        self._sent.pop(a, None)
        self._sent.pop(b, None)
        return self._into(a, b), self._into(b, a)

    def curve(self, first: Sequence[Part], second: Sequence[Part], columns: Integers) -> Curve:
        """Of a branch with these parts at its ends. Its scale does not depend on their sides."""
        terms = _batches.messages(self._to_modes, self._product(first, columns))
        terms *= _batches.messages(self._to_modes, self._product(second, columns))
        return Curve(terms.reshape(len(columns), len(self._decays)), self._decays)

    def _into(self, node: int, but: int) -> dict[int, Part]:
        if node < len(self._rows):
            return {node: self._leaf(node, self._profiles)}
        senders = [near for near in self.neighbours[node] if near != but]
        return {near: self._received(near) for near in senders}

    def _leaf(self, leaf: int, by_letter: NDArray[np.floating]) -> Part:
        columns, letters = self._rows[leaf]
        return Part(columns, np.ones(len(columns), np.int32), by_letter[letters])

    def _received(self, sender: int) -> Part:
        part = self._sent[sender][1]
        return self._leaf(sender, part.values) if sender < len(self._rows) else part

    def _message(self, node: int, to: int) -> Part:
        """A leaf's is by letter, not by column."""
        table = self._model.transition_probabilities(self.neighbours[node][to])
        if node < len(self._rows):
            nothing = np.empty(0, np.int32)
            return Part(nothing, nothing, _batches.messages(table, self._profiles) + _LEAST)
        parts = list(self._into(node, to).values())
        columns = columns_of(parts)
        residues = np.zeros(len(columns), np.int32)
        for part in parts:
            residues[columns.searchsorted(part.columns)] += part.residues
        inside = self._product(parts, columns)
        values = _batches.normalised_messages(table, inside, self._priors, _LEAST)
        go_on = residues < self._residues[columns]
        return Part(columns[go_on], residues[go_on], values.astype(np.float32)[go_on])

    def _product(self, parts: Sequence[Part], columns: Integers) -> Floats:
        inside = np.ones((len(columns), *self._priors.shape))
        for part in parts:
            _batches.combine(inside, columns.searchsorted(part.columns), part.values)
        return inside


def columns_of(parts: Sequence[Part]) -> Integers:
    columns = np.sort(np.concatenate([part.columns for part in parts]), kind="stable")
    return columns[np.append(columns[:1] >= 0, columns[1:] != columns[:-1])]


def _reversible(model: SubstitutionModel) -> SubstitutionModel:
    """With the mean of each flow and its opposite, as an unrooted tree has no direction."""
    if len(model.components) > 1:
        return SiteMixture(map(_reversible, model.components), model.component_weights)
    frequencies = model.frequencies.clip(_RAREST)
    flows = frequencies[:, None] * model.rate_matrix
    jumps = (flows + flows.T) / 2 / frequencies[:, None]
    np.fill_diagonal(jumps, 0)
    return SubstitutionModel(
        model.alphabet, jumps, frequencies, False, "", model.rates, model.weights
    )

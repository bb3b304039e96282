"""Derivatives of a log likelihood by a model's arrays, from the expected uses of their entries."""

from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..models.emissions import Tables


class Counts(NamedTuple):
    """Expected uses, by branch: `transitions[n][i, j]`, and `emissions[n][state]`.

    An emission count has the shape (categories, symbols), or for M (categories, symbols, symbols).
    """

    log_likelihood: float
    transitions: list[Floats]
    emissions: list[dict[int, Floats]]

    @staticmethod
    def none(tables: Tables) -> Counts:
        transitions = [np.zeros((len(each), len(each))) for each in tables.ehmm.transducers]
        emissions = [{s: np.zeros(t.shape) for s, t in each.items()} for each in tables.of]
        return Counts(0.0, transitions, emissions)

    def plus(self, other: Counts) -> Counts:
        transitions = zip(self.transitions, other.transitions, strict=True)
        emissions = zip(self.emissions, other.emissions, strict=True)
        return Counts(
            self.log_likelihood + other.log_likelihood,
            [own + others for own, others in transitions],
            [{state: own[state] + others[state] for state in own} for own, others in emissions],
        )


class Gradient(NamedTuple):
    """A log likelihood and its derivatives, in the shapes of `Counts`.

    An entry of exactly zero is no part of the model, and its derivative is given as zero.
    """

    log_likelihood: float
    weights: list[Floats]
    emissions: list[dict[int, Floats]]
    category_weights: Floats


def gradient_of(counts: Counts, tables: Tables) -> Gradient:
    """The uses of an entry are the derivative by its log."""
    columns = np.zeros(tables.shape[0])  # each draws its category where it starts
    for n, transducer in enumerate(tables.ehmm.transducers):
        for state in transducer.states_of("I" if n else "MDI"):
            columns += counts.emissions[n][state].reshape(len(columns), -1).sum(axis=1)
    transitions = zip(counts.transitions, tables.ehmm.transducers, strict=True)
    emissions = zip(counts.emissions, tables.of, strict=True)
    return Gradient(
        counts.log_likelihood,
        [_per(uses, transducer.matrix) for uses, transducer in transitions],
        [{state: _per(uses[state], own[state]) for state in own} for uses, own in emissions],
        _per(columns, tables.weights),
    )


def _per(uses: Floats, values: Floats) -> Floats:
    return np.divide(uses, values, out=np.zeros(uses.shape), where=values > 0)

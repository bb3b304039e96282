"""Many pairs of sequences under one machine, in the lanes."""

from functools import reduce
from operator import ior
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers
from ..system.threads import ordered_map
from .accuracy import Pairs
from .gradient import Counts
from .lanes.pool import Pool
from .machine import Machine


class ObservedPairs(NamedTuple):
    machine: Machine
    pool: Pool
    places: Integers
    """Of the pairs, among some families."""

    def log_likelihoods(self, threads: int) -> Floats:
        """NaN for each pair that the lanes cannot vouch for."""
        totals, lanes = np.empty(len(self.places)), self.machine.in_lanes(counted=False)

        def task(pairs: Integers) -> None:
            totals[pairs] = lanes.log_likelihoods(self.pool, pairs, np.zeros_like(pairs))

        ordered_map(task, list(self.pool.tasks()), threads)
        return totals

    def posteriors(self, threshold: float, threads: int) -> tuple[Floats, dict[int, Pairs]]:
        """By place. A pair whose log likelihood is not finite is to be done again."""
        totals, lanes = np.empty(len(self.places)), self.machine.in_lanes(counted=False)

        def task(pairs: Integers) -> dict[int, Pairs]:
            totals[pairs], found = lanes.posteriors(self.pool, pairs, 0 * pairs, threshold)
            return {int(self.places[k]): entries for k, entries in found.items()}

        return totals, reduce(ior, ordered_map(task, list(self.pool.tasks()), threads))

    def counts(self, threads: int) -> tuple[Counts, Booleans]:
        """Their sum, and which pairs it leaves out."""
        machine, lanes = self.machine, self.machine.in_lanes(counted=True)
        left_out = np.empty(len(self.places), bool)

        def task(pairs: Integers) -> Counts:
            totals, uses = lanes.counts(self.pool, pairs, np.zeros_like(pairs))
            left_out[pairs] = ~np.isfinite(totals)
            origins, edges = lanes.program.origins, uses.edges.sum(axis=1, keepdims=True)
            transitions = [each[0] for each in machine.skeleton.transition_counts(origins, edges)]
            emissions = Counts.none(machine.tables).emissions
            for n, state, counts in machine.emission_counts(origins, edges, uses.emitted.sum(0)):
                emissions[n][state] += counts
            return Counts(float(totals[~left_out[pairs]].sum()), transitions, emissions)

        return reduce(Counts.plus, ordered_map(task, list(self.pool.tasks()), threads)), left_out

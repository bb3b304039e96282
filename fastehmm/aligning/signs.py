"""The signs that a reconstruction's events, and its ancestors' gaps, are right."""

from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers, summed_by
from ..history.results import Reconstruction
from ..history.rows import GAP
from ..models.alphabets import DNA
from .calibration import Signs, log_odds
from .witnesses import DELETION, MATCH, NEARBY, Verdicts, Witnesses

_FLANK, _FARTHEST_SLIDE = 3, 8  # steps
_SHORT = 0.01  # a length


class Grounds(NamedTuple):
    """A reconstruction, and what the search knew of other alignments. It knew one or both."""

    result: Reconstruction
    witnesses: Witnesses
    draws: Verdicts | None
    reliabilities: Floats | None
    """Of the leaves' residues, in the tree's order."""

    @property
    def route(self) -> str:
        return "pairs" if not self.draws else "chain" if self.reliabilities is None else "blend"

    @property
    def is_held(self) -> Booleans:
        """By cell of an ancestor: whether the history has a residue there."""
        return np.asarray(self.witnesses.cells.letters[self.witnesses.ancestral] != GAP)

    @property
    def _is_protein(self) -> float:
        return float(len(self.result.symbols) > len(DNA))

    def of_events(self) -> Signs:
        seen = self.witnesses
        steps, nodes, starts, stops = seen.steps, seen.nodes, seen.firsts, seen.firsts + seen.sizes

        def around(values: Floats, margin: int) -> Floats:
            """The mean over the steps on both sides, with one more at zero."""
            sides = (starts - margin, starts), (stops, stops + margin)
            total, count = (
                sum(steps.sums(each, nodes, *side) for side in sides)
                for each in (values, np.ones(len(values)))
            )
            return np.asarray(total / (count + 1))

        letters = self.result.history.spelling.codes[seen.cells.letters]
        differs = (letters[steps.lower] != letters[steps.upper]) | (steps.kinds != MATCH)
        yield "given", log_odds(np.array([event.probability for event in self.result.events]))
        yield "protein", np.full(len(nodes), self._is_protein)
        yield "size", np.log(seen.sizes)
        yield "deletion", (seen.kinds == DELETION) * 1.0
        yield "branch", np.log(seen.lengths[nodes] + _SHORT)
        yield "distance", np.sqrt(seen.distances[seen.changed[seen.offsets]])
        yield "changes", around(differs * 1.0, NEARBY)
        yield "slides", np.log(self._placements(letters))
        if self.draws:
            yield "exact", log_odds(self.draws.exact)
            yield "nearby", log_odds(self.draws.nearby)
        if self.reliabilities is not None:
            sure = self.reliabilities[seen.residues]
            least = np.minimum(sure[steps.lower], sure[steps.upper])
            yield "own", log_odds(np.minimum.reduceat(sure[seen.changed], seen.offsets))
            yield "flanks", around(least, _FLANK)
            yield "region", around(least, 2 * NEARBY)
            yield "family", np.full(len(nodes), self.reliabilities.mean())

    def _placements(self, letters: Integers) -> Floats:
        """By event: the weight of all the places that it could slide to, over that of its own."""
        seen = self.witnesses
        steps, nodes, size = seen.steps, seen.nodes, len(self.result.symbols)
        unequal = (1 - 1 / size) * -np.expm1(-seen.lengths[nodes] - _SHORT)
        odds = (1 - unequal) * (size - 1) / unequal
        ends, deletes = (steps.upper, steps.lower), seen.kinds == DELETION

        def letter(places: Integers, is_lower: Integers) -> Integers:
            upper, lower = (letters[end.take(places, mode="clip")] for end in ends)
            return np.asarray(np.where(is_lower, lower, upper))

        total = np.ones(len(nodes))
        for way, edge in ((-1, seen.firsts), (1, seen.firsts + seen.sizes - 1)):
            weight = np.ones(len(nodes))
            for at in (edge + way * k for k in range(1, _FARTHEST_SLIDE + 1)):
                moved = letter(at, deletes)
                before, after = (moved == letter(k, ~deletes) for k in (at, at - way * seen.sizes))
                weight *= odds ** (after * 1.0 - before)
                weight *= steps.within(nodes, at) & (steps.kinds.take(at, mode="clip") == MATCH)
                total += weight
        return total

    def of_cells(self) -> Signs:
        """That an ancestor has a residue."""
        seen, posteriors = self.witnesses, self.result.posteriors
        steps, cells, width = seen.steps, seen.ancestral, seen.steps.width
        columns, is_change = seen.cells.columns[cells], steps.kinds != MATCH
        changed = np.bincount(steps.keys[is_change] % width, minlength=width) > 0
        near = np.convolve(changed, np.ones(2 * _FLANK + 1))[_FLANK:]
        leaves = np.bincount(seen.cells.columns[seen.at_leaves], minlength=width)
        is_root = cells < seen.cells.starts[1]
        given = log_odds(posteriors.presence[posteriors.places].astype(float), 1e-3)
        yield "given", given
        yield "distance", np.log(seen.distances[cells] + _SHORT)
        yield "events", np.sqrt(near)[columns]
        yield "changed", changed[columns] * 1.0
        yield "leaves", log_odds(leaves / len(seen.tree.leaves))[columns]
        yield "root", is_root * 1.0
        yield "protein", np.full(len(cells), self._is_protein)
        if self.draws:
            yield "present", log_odds(self.draws.present)
            yield "share", self.draws.present
            yield "present, at the root", log_odds(self.draws.present) * is_root
        if self.reliabilities is not None:
            sure = self.reliabilities[seen.residues[cells]]
            totals = summed_by(seen.cells.columns[seen.at_leaves], self.reliabilities, width)
            yield "own", log_odds(sure)
            yield "column", log_odds(totals / leaves.clip(1))[columns]
            yield "given, if reliable", sure * given
            yield "distance, if changed", np.sqrt(seen.distances[cells]) * changed[columns]
            yield "family", np.full(len(cells), self.reliabilities.mean())

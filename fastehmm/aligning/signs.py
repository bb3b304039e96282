"""The signs that a reconstruction's events, and its ancestors' gaps, are right."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers
from ..history.results import Reconstruction
from ..history.spelling import GAP
from ..models.alphabets import DNA
from .calibration import Signs, log_odds
from .witnesses import DELETION, MATCH, NEARBY, Branches, Verdicts, Witnesses

_FLANK, _FARTHEST_SLIDE = 3, 8  # steps
_SHORT = 0.01  # a length


@dataclass(frozen=True)
class Grounds:
    """A reconstruction, and what the search knew of other alignments: draws, reliabilities or both.

    The signs come for a `part` of the nodes at a time.
    """

    result: Reconstruction
    witnesses: Witnesses
    route: str
    draws: Verdicts | None
    reliabilities: Floats | None
    """Of the leaves' residues, in the tree's order."""

    @property
    def is_protein(self) -> float:
        return float(len(self.result.symbols) > len(DNA))

    @cached_property
    def doubt(self) -> float:
        """In the family as a whole."""
        sure = self.draws.nearby if self.draws else self.reliabilities
        return 1 - float(sure.mean(dtype=float)) if sure is not None and len(sure) else 0.0

    def is_held(self, part: range) -> Booleans:
        """By cell of an ancestor: whether the history has a residue there."""
        return np.asarray(self.witnesses.cells.letters[self.witnesses.ancestral(part)] != GAP)

    def of_events(self, seen: Branches) -> Signs:
        steps, nodes, starts, stops = seen.steps, seen.nodes, seen.firsts, seen.firsts + seen.sizes
        witnesses = self.witnesses

        def around(values: Floats, margin: int) -> Floats:
            """The mean over the steps on both sides, with one more at zero."""
            sides = np.array([starts - margin, stops]), np.array([starts, stops + margin])
            total = steps.sums(values, nodes, *sides).sum(axis=0)
            first, last = (side.clip(*steps.bounds(nodes)) for side in sides)
            return np.asarray(total / ((last - first).sum(axis=0) + 1))

        differs = (self._codes(steps.lower) != self._codes(steps.upper)) | (steps.kinds != MATCH)
        events = self.result.events[seen.events]
        yield "given", log_odds(np.array([event.probability for event in events]))
        yield "protein", np.full(len(nodes), self.is_protein)
        yield "size", np.log(seen.sizes)
        yield "deletion", (seen.kinds == DELETION) * 1.0
        yield "branch", np.log(witnesses.lengths[nodes] + _SHORT)
        yield "distance", np.sqrt(witnesses.distances[seen.changed[seen.offsets]])
        yield "changes", around(differs, NEARBY)
        yield "slides", np.log(self._placements(seen))
        yield "doubt", np.full(len(nodes), self.doubt)
        if self.draws:
            yield "exact", log_odds(self.draws.exact[seen.events])
            yield "nearby", log_odds(self.draws.nearby[seen.events])
        if self.reliabilities is not None:
            lower, upper, own = (
                self.reliabilities[witnesses.residues[cells]]
                for cells in (steps.lower, steps.upper, seen.changed)
            )
            yield "own", log_odds(np.minimum.reduceat(own, seen.offsets))
            yield "flanks", around(least := np.minimum(lower, upper), _FLANK)
            yield "region", around(least, 2 * NEARBY)

    def _codes(self, cells: Integers) -> Integers:
        return np.asarray(self.result.history.spelling.codes[self.witnesses.cells.letters[cells]])

    def _placements(self, seen: Branches) -> Floats:
        """By event: the weight of all the places that it could slide to, over that of its own."""
        steps, nodes, size = seen.steps, seen.nodes, len(self.result.symbols)
        unequal = (1 - 1 / size) * -np.expm1(-self.witnesses.lengths[nodes] - _SHORT)
        odds = (1 - unequal) * (size - 1) / unequal
        ends, deletes = (steps.upper, steps.lower), seen.kinds == DELETION

        def letter(places: Integers, is_lower: Booleans) -> Integers:
            upper, lower = (self._codes(end.take(places, mode="clip")) for end in ends)
            return np.asarray(np.where(is_lower, lower, upper))

        total, (start, stop) = np.ones(len(nodes)), steps.bounds(nodes)
        for way, edge in ((-1, seen.firsts), (1, seen.firsts + seen.sizes - 1)):
            weight = np.ones(len(nodes))
            for at in (edge + way * k for k in range(1, _FARTHEST_SLIDE + 1)):
                moved = letter(at, deletes)
                before, after = (moved == letter(k, ~deletes) for k in (at, at - way * seen.sizes))
                weight *= odds ** (after * 1.0 - before)
                weight *= (start <= at) & (at < stop) & (steps.kinds.take(at, mode="clip") == MATCH)
                total += weight
        return total

    def of_cells(self, part: range) -> Signs:
        """That an ancestor has a residue."""
        seen, posteriors = self.witnesses, self.result.posteriors
        cells, own = seen.ancestral(part), slice(*posteriors.starts[[part.start, part.stop]])
        columns, is_root = seen.cells.columns[cells].astype(np.intp), cells < seen.cells.starts[1]
        given = log_odds(posteriors.presence[posteriors.places[own]], 1e-3)
        by_column = {name: values[columns] for name, values in self._of_columns.items()}
        yield from by_column.items()
        yield "given", given
        yield "distance", np.log((distances := seen.distances[cells]) + _SHORT)
        yield "root", is_root
        yield "protein", np.full(1, self.is_protein)
        yield "doubt", np.full(1, self.doubt)
        if self.draws:
            yield "present", (present := log_odds(self.draws.present[own]))
            yield "share", self.draws.present[own]
            yield "present, at the root", present * is_root
        if self.reliabilities is not None:
            sure = self.reliabilities[seen.residues[cells]]
            yield "own", log_odds(sure)
            yield "given, if reliable", sure * given
            yield "distance, if changed", np.sqrt(distances) * by_column["changed"]

    @cached_property
    def _of_columns(self) -> dict[str, Floats]:
        return {name: values.astype(np.float32) for name, values in self._column_signs()}

    def _column_signs(self) -> Iterator[tuple[str, Floats]]:
        cells, tree = self.witnesses.cells, self.witnesses.tree
        leaves, totals, done = np.zeros(cells.width), np.zeros(cells.width), 0
        for n in tree.leaves:
            leaves[columns := cells.row(n)[0]] += 1
            if self.reliabilities is not None:
                totals[columns] += self.reliabilities[done : (done := done + len(columns))]
        changed = leaves < len(tree.leaves)
        near = np.convolve(changed, np.ones(2 * _FLANK + 1))[_FLANK:]
        yield "events", np.sqrt(near)
        yield "changed", changed * 1.0
        yield "leaves", log_odds(leaves / len(tree.leaves))
        if self.reliabilities is not None:
            yield "column", log_odds(totals / leaves.clip(1))

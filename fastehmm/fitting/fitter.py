"""Maximum-likelihood models for fixed alignments. Gaps and residues are fitted apart."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..ehmm.arrays import Floats, log_of
from ..history.branches import Grid, Terms, terms_of
from ..history.gaps import DEFAULT_BEAM, Gaps
from ..history.observed import OPEN, PRESENT, Observed
from ..history.residues import Residues, substitution_logs
from ..history.results import Estimate
from ..models.alphabets import DNA, Alphabet
from ..models.parameters import Parameters
from ..models.presets import indel_model
from ..models.substitution import SubstitutionModel
from ..system.threads import ordered_map
from .coordinates import Coordinates, IndelCoordinates, SubstitutionCoordinates
from .surface import Counter, Surface

NO_PRIOR = 30.0
"""A deviation, in logs, that only stops a value which no data bear on from drifting."""
WEAK_PRIOR = 1.5
"""One that keeps a family with a gap or two from ruling out insertions, or deletions."""
_PLAIN_GAIN = 10.0  # in log likelihood
_RESIDUES_TRIED = 1e6  # of a family, for that gain


def starting_model(given: Parameters, alphabet: Alphabet, mean_length: float) -> Parameters:
    """Presets for what is open, with HKY for DNA."""
    subst = given.subst or ("hky" if alphabet == DNA else None)
    if not given.subst and given.exchangeabilities is not None:
        subst = "gtr"
    start = replace(given, subst=subst, gamma=1.0 if given.gamma == "fit" else given.gamma)
    if given.indel == "affine" and 0 in (given.ins_rate, given.del_rate):
        # The open rate would follow the other to zero, where no gap is possible.
        preset = indel_model("affine", dna=alphabet == DNA).del_rate
        rates = (preset if rate is None else rate for rate in (given.ins_rate, given.del_rate))
        start = replace(start, ins_rate=next(rates), del_rate=next(rates))
    return start.completed(alphabet, mean_length)


def with_gamma_if_plain(families: Sequence[Observed], given: Parameters) -> Parameters:
    """Where no substitution model is named, gamma rates are fitted if shape 1 beats one rate."""
    if given.subst is not None or given.gamma is not None:
        return given
    one = Fitter(families, given).model.substitution_model(families[0].alphabet)
    # Four slices of an exponential distribution, which need no import of SciPy.
    tails = [share * (1 - math.log(share)) for share in (1, 0.75, 0.5, 0.25)]
    rates = -4 * np.diff([*tails, 0])
    varied = SubstitutionModel(one.alphabet, one.rate_matrix, one.frequencies, rates=rates)
    sample = [Residues(family.thinned(_RESIDUES_TRIED)) for family in families]
    gain = sum(each.log_likelihood(varied) - each.log_likelihood(one) for each in sample)
    return replace(given, gamma="fit") if gain > _PLAIN_GAIN else given


class Fitter:
    """Improves `model`, in the values that `given` leaves open. `families` may be replaced."""

    def __init__(
        self,
        families: Sequence[Observed],
        given: Parameters,
        *,
        spread: float = NO_PRIOR,
        beam: int = DEFAULT_BEAM,
        tolerance: float = 1e-6,
        threads: int = 1,
    ) -> None:
        self.families, self.given, self.alphabet = families, given, families[0].alphabet
        length = float(np.mean([family.mean_length for family in families]))
        self.model = self._presets = starting_model(given, self.alphabet, length)
        self.beam, self._spread, self._tolerance, self.threads = beam, spread, tolerance, threads
        self._peaks: dict[type[Coordinates], tuple[Surface, Floats]] = {}

    def open_values(self, kind: type[Coordinates]) -> int:
        return len(kind(self.given, self.model, self.alphabet).names)

    def fit(self) -> None:
        self.fit_substitutions()
        self.fit_indels()

    def fit_substitutions(self) -> None:
        if self.open_values(SubstitutionCoordinates):
            grid = self._grid()
            counters = [Residues(family).counts for family in self.families]
            self._climb(SubstitutionCoordinates, grid, counters)

    def fit_indels(self) -> None:
        """The patterns that matter depend on the model, so the search is redone until it rests."""
        grid = self._grid()
        if not self.open_values(IndelCoordinates):
            self._climb(IndelCoordinates, grid, [])
            return
        is_first = IndelCoordinates not in self._peaks
        for beam in [min(self.beam, 10)] * is_first + [self.beam] * 4:
            moved = self._climb(IndelCoordinates, grid, self.gap_counters(grid, beam))
            if beam == self.beam and (moved < 0.3 or self._has_no_doubts()):
                break

    def _has_no_doubts(self) -> bool:
        return not any((family.status & OPEN).any() for family in self.families)

    def estimates(self) -> dict[str, Estimate]:
        kinds = (
            kind for kind in (IndelCoordinates, SubstitutionCoordinates) if kind in self._peaks
        )
        parts = (surface.estimates(peak) for surface, peak in map(self._peaks.__getitem__, kinds))
        return {name: estimate for part in parts for name, estimate in part.items()}

    def _grid(self) -> Grid:
        return Grid(np.concatenate([family.lengths[1:] for family in self.families]))

    def tabulate(self, kind: type[Coordinates], grid: Grid, model: Parameters) -> Floats:
        if kind is IndelCoordinates:
            return terms_of(model.indel_model(self.alphabet), grid.points).logs
        return substitution_logs(model.substitution_model(self.alphabet), grid.points)

    def gap_counters(self, grid: Grid, beam: int) -> list[Counter]:
        types, logs = terms_of(self.model.indel_model(self.alphabet), grid.points)

        def counter(family: Observed) -> Counter:
            shares = grid.shares(family.lengths)
            terms = Terms(types[shares.argmax(axis=1)], np.tensordot(shares, logs, 1))
            return _blind_to_insertions(Gaps(family, terms, beam).counts, family, terms)

        return ordered_map(counter, self.families, self.threads)

    def _climb(self, kind: type[Coordinates], grid: Grid, counters: Sequence[Counter]) -> float:
        """Returns how far it went."""
        coordinates = kind(self.given, self.model, self.alphabet)
        shares = (grid.shares(family.lengths) for family in self.families)
        surface = Surface(
            coordinates,
            partial(self.tabulate, kind, grid),
            list(zip(shares, counters, strict=False)),
            kind(self.given, self._presets, self.alphabet).origin,
            self._spread,
            self.threads,
        )
        peak = surface.peak(coordinates.origin, self._tolerance)
        self.model, self._peaks[kind] = coordinates.parameters(peak), (surface, peak)
        return float(abs(peak - coordinates.origin).max(initial=0))


def _blind_to_insertions(counter: Counter, family: Observed, terms: Terms) -> Counter:
    """Where a clade's data are missing, its insertions have no column. Do not count that against
    the insertion rate: condition each of those matches on there being none.
    """
    if not family.incomplete_leaves:
        return counter
    blind, sites = family.status == OPEN, np.zeros(len(family.tree))
    for n in range(len(sites) - 1, 0, -1):
        blind[family.parents[n]] &= blind[n]
    reached = family.status == PRESENT
    for n in range(1, len(sites)):
        hidden = blind[n] & reached[family.parents[n]]
        reached[n] |= hidden
        sites[n] = np.count_nonzero(hidden)
    nodes, match = np.arange(len(sites)), (terms.types == ord("M")).argmax(axis=1)
    onward = np.isin(terms.types, list(b"MD"))

    def corrected(logs: Floats) -> tuple[float, Floats]:
        total, counts = counter(logs)
        weights = np.exp(logs[nodes, match]) * onward
        sums = np.where(sites > 0, weights.sum(axis=1), 1)
        counts = counts.copy()
        counts[nodes, match] -= weights * (sites / sums)[:, None]
        return total - float(sites @ log_of(sums)), counts

    return corrected

"""Maximum-likelihood models for fixed alignments. Gaps and residues are fitted apart."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, log_of
from ..history.branches import Grid, Terms, terms_of
from ..history.gaps import AGREEMENT, DEFAULT_BEAM, Gaps
from ..history.observed import Observed
from ..history.results import Estimate
from ..models.parameters import Parameters
from ..models.rated import RATES
from ..models.site_model import WITHOUT_MATRICES
from ..system.threads import ordered_map
from .coordinates import Coordinates, IndelCoordinates, SubstitutionCoordinates
from .distinct import Distinct
from .gap_terrain import Counter, gap_terrain
from .intervals import estimates
from .rate_terrain import RateCurves, rate_terrain
from .site_terrain import site_terrain
from .start import start_for
from .surface import Prior, Surface, Terrain

# Their presets are mere starts, and a class may well be all but empty, or still.
_OF_CLASSES = ("invariant", "category_rates", "category_weights", "profile_weights")


class Spread(NamedTuple):
    """A normal prior about the presets, in coordinates."""

    deviation: float
    rates_alike: float = 0.0
    """The correlation of `ins_rate` with `del_rate`."""
    others_alike: float = 0.0
    """That of any other `ins_x` with its `del_x`."""

    def prior(self, presets: Coordinates) -> Prior:
        names = np.array(presets.names, str)
        partners = np.array([name.replace("ins_", "del_", 1) for name in presets.names], str)
        is_pair = (partners[:, None] == names) & (names[:, None] != names)
        alike = np.where(np.isin(names, list(RATES)), self.rates_alike, self.others_alike)
        correlations = np.eye(len(names)) + alike * (is_pair | is_pair.T)
        deviations = self.deviation * np.where(np.isin(names, _OF_CLASSES), 3, 1)
        return Prior(presets.origin, np.linalg.inv(correlations) / np.outer(deviations, deviations))


NO_PRIOR = Spread(30.0)
"""It only stops a value which no data bear on from drifting."""
WEAK_PRIOR = Spread(1.5, 0.7, 0.99)
"""It keeps a family with a gap or two from ruling out insertions, or deletions.

Near the root the two kinds look alike, and two free extensions would sort them by length.
"""


# The first climb only has to come near the peak, for the patterns that matter there.
_ROUGH_AGREEMENT, _ROUGH_GAIN = 1e-2, 0.3
_ROUGH_MATRIX_GAIN, _LEAVES_A_START, _LARGE_TREE = 10.0, 5, 200


class _Peak(NamedTuple):
    surface: Surface
    point: Floats
    coordinates: Coordinates


class Fitter:
    """Improves `model`, in the values that `given` leaves open. `families` may be replaced."""

    def __init__(
        self,
        families: Sequence[Observed],
        given: Parameters,
        *,
        spread: Spread = NO_PRIOR,
        beam: int = DEFAULT_BEAM,
        tolerance: float = 1e-6,
        threads: int = 1,
    ) -> None:
        self.families, self.given, self.alphabet = families, given, families[0].alphabet
        self.model = self._presets = start_for(families, given)
        self.beam, self._spread, self._tolerance, self.threads = beam, spread, tolerance, threads
        self._peaks: dict[type[Coordinates], _Peak] = {}
        self._columns: list[Distinct] = []
        self._curves: RateCurves | None = None

    def with_other_sites(self, given: Parameters) -> Fitter:
        """With the indel model as it has been fitted, and `given`'s substitution model to fit."""
        other = copy(self)
        other.given, other._presets = given, start_for(self.families, given)
        other.model = other._presets.with_values(self.model.indel_values())
        other._peaks = {k: peak for k, peak in self._peaks.items() if k is IndelCoordinates}
        return other

    def coordinates[Kind: Coordinates](self, kind: type[Kind]) -> Kind:
        return kind(self.given, self.model, self.alphabet)

    def open_values(self, kind: type[Coordinates]) -> int:
        return len(self.coordinates(kind).names)

    def fit(self) -> None:
        self.fit_substitutions()
        self.fit_indels()

    def fit_substitutions(self, gain: float = 0) -> None:
        """Matrices are moved until less than `gain`, or the tolerance, is left."""
        coordinates = self.coordinates(SubstitutionCoordinates)
        if not coordinates.moves_matrices:
            self._fit_rates()
            return
        if "category_rates" in coordinates.names and SubstitutionCoordinates not in self._peaks:
            # Their peak is sought first, where steps are cheap: under rough matrices.
            self._fit_matrices(gain=_ROUGH_MATRIX_GAIN)
            given, values = self.given, self.model.site_values()
            self.given = given.with_values({n: values[n] for n in values.keys() - WITHOUT_MATRICES})
            self._fit_rates()
            self.given = given
        self._fit_matrices(gain)

    @property
    def columns(self) -> list[Distinct]:
        if [each.family for each in self._columns] != list(self.families):
            self._columns = list(map(Distinct.of, self.families))
        return self._columns

    def _fit_matrices(self, gain: float = 0) -> None:
        """And all else with them."""
        coordinates = self.coordinates(SubstitutionCoordinates)
        self._climb(coordinates, site_terrain(self.columns, coordinates, self.threads), gain)

    def _fit_rates(self) -> None:
        coordinates = self.coordinates(SubstitutionCoordinates)
        if not coordinates.names:
            return
        model = coordinates.model(coordinates.origin)
        if self._curves is None or not self._curves.serve(self.columns, model):
            self._curves = RateCurves(self.columns, model, self.threads)
        # Free rates have several peaks, and more on a larger tree.
        leaves = max(len(family.tree.leaves) for family in self.families)
        a_rate = 2 if leaves < _LARGE_TREE else 6
        count = min(
            a_rate * coordinates.names.count("category_rates"), 2 + leaves // _LEAVES_A_START
        )
        self._climb(coordinates, rate_terrain(self._curves, coordinates), other_starts=count)

    def fit_indels(self) -> None:
        """The patterns that matter depend on the model, so the search is redone until it rests."""
        grid = self._grid()
        if not self.open_values(IndelCoordinates):
            self._climb_indels(grid, [])
            return
        if IndelCoordinates in self._peaks:
            self._settle_indels(grid)
            return
        reached = []
        for start in IndelCoordinates(self.given, self.model, self.alphabet).starts():
            self.model = start
            rough = self.gap_counters(grid, 1, _ROUGH_AGREEMENT)
            self._climb_indels(grid, rough, _ROUGH_GAIN)
            self._settle_indels(grid)
            reached.append((self.model, self._peaks[IndelCoordinates]))
        if len(reached) > 1:
            best = max(reached, key=lambda each: each[1].surface.value(each[1].point))
            self.model, self._peaks[IndelCoordinates] = best

    def _settle_indels(self, grid: Grid) -> None:
        for _ in range(4):
            moved = self._climb_indels(grid, self.gap_counters(grid, self.beam))
            if moved < 0.3 or self._has_no_doubts():
                break

    def _has_no_doubts(self) -> bool:
        return not any(family.open_cells for family in self.families)

    def estimates(self, widening: float = 1.0) -> dict[str, Estimate]:
        found: dict[str, Estimate] = {}
        for kind in (IndelCoordinates, SubstitutionCoordinates):
            if kind in self._peaks:
                surface, peak, coordinates = self._peaks[kind]
                found |= estimates(surface, peak, coordinates.quantities, widening)
        return found

    def _grid(self) -> Grid:
        return Grid(np.concatenate([family.lengths[1:] for family in self.families]))

    def gap_counters(self, grid: Grid, beam: int, agreement: float = AGREEMENT) -> list[Counter]:
        types, logs = terms_of(self.model.indel_model(self.alphabet), grid.points)

        def counter(family: Observed) -> Counter:
            shares = grid.shares(family.lengths)
            terms = Terms(types[shares.argmax(axis=1)], np.tensordot(shares, logs, 1))
            return _blind_to_insertions(Gaps(family, terms, beam, agreement).counts, family, terms)

        return ordered_map(counter, self.families, self.threads)

    def _climb_indels(self, grid: Grid, counters: Sequence[Counter], gain: float = 0) -> float:
        coordinates = self.coordinates(IndelCoordinates)
        shares = (grid.shares(family.lengths) for family in self.families)
        families = list(zip(shares, counters, strict=False))
        return self._climb(
            coordinates, gap_terrain(coordinates, grid.points, families, self.threads), gain
        )

    def _climb(
        self, coordinates: Coordinates, terrain: Terrain, gain: float = 0, other_starts: int = 0
    ) -> float:
        """Until less than `gain`, or the tolerance, is left. Returns how far it went."""
        kind = type(coordinates)
        surface = Surface(
            terrain, self._spread.prior(kind(self.given, self._presets, self.alphabet))
        )
        start = coordinates.origin
        if other_starts:
            shifts = np.random.default_rng(0).normal(size=(other_starts, len(start)))
            shifts *= np.isin(coordinates.names, ["category_rates", "category_weights"])
            rough = (surface.peak(each, _ROUGH_GAIN / 3) for each in (start, *(start + shifts)))
            start = max(rough, key=surface.value)
        peak = surface.peak(start, max(gain, self._tolerance))
        self.model = coordinates.parameters(peak)
        self._peaks[kind] = _Peak(surface, peak, coordinates)
        return float(abs(peak - coordinates.origin).max(initial=0))


def _blind_to_insertions(counter: Counter, family: Observed, terms: Terms) -> Counter:
    """Where a clade's data are missing, its insertions have no column. Do not count that against
    the insertion rate: condition each of those matches on there being none.
    """
    if not family.has_incomplete_leaves:
        return counter
    sites = family.hidden_sites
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

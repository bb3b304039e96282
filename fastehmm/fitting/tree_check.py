"""Whether a tree's lengths are in substitutions per site, as the residues tell; if not, new ones.

Lengths are changed only where they are wrong both beyond chance and by a wide margin. Another
program's tree is a little wrong under our model, and on a large family that is beyond chance.
"""

import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Floats
from ..history.observed import Observed
from ..history.residues import Residues
from ..history.scoring import counted
from ..models.lengths import (
    LONGEST_BRANCH,
    SHORTEST_BRANCH,
    least_resolved,
    locate_branch,
    saturation_notes,
    scale_between,
)
from ..models.parameters import Parameters
from ..models.slopes import changes_by_time
from ..models.substitution import SubstitutionModel, batches
from ..trees.rooting import with_balanced_root
from .coordinates import SubstitutionCoordinates
from .distinct import Distinct
from .fitter import WEAK_PRIOR
from .lengths import SLOPING, likeliest_lengths, of_residues
from .rate_terrain import RateCurves, rate_terrain
from .site_terrain import site_terrain
from .start import RESIDUES_TRIED, start_for
from .surface import Prior, Surface

WRONG_FACTOR = 1.8  # of all lengths. FastTree's are up to 1.65 times too short on real proteins
_WRONG_SPREAD = 0.45  # the deviation of the lengths' log errors, once scaled
_CLEAR_GAIN = 10.0  # in log likelihood
_WRONG_BRANCH_FACTOR, _CLEAR_BRANCH_GAIN = 10.0, 30.0
_SATURATED = 2.0  # lengths beyond this are all alike to the residues
_CHANGES_SCREENED, _FEWEST_SITES = 1000, 200
_ROUGHLY = 0.2  # standard errors
_NOTE = (
    "the tree's lengths do not fit the sequences as substitutions per site, so {}; "
    "--keep-lengths keeps them"
)


class Checked(NamedTuple):
    observed: Observed
    scale: float = 1.0
    note: str | None = None
    """Why the lengths were changed, if they were."""

    @property
    def notes(self) -> list[str]:
        return [self.note] if self.note else saturation_notes(self.observed.tree)


def checked_lengths(observed: Observed, given: Parameters, keep: bool = False) -> Checked:
    """`observed` with its own lengths, those times a scale, or fitted ones."""
    if keep or len(observed.tree) == 1:
        return Checked(observed)
    stated, given = observed.tree, counted([observed], given.coarse())
    missing = np.array([label is None for label in observed.tree.labels])
    missing |= not observed.lengths.any()
    missing[0], note = False, None
    if missing.any():
        fitted = _Trial(observed, given).each(held=~missing)[0]
        observed = observed.with_lengths(np.where(missing, fitted, observed.lengths))
        note = f"fitted the {missing.sum():,} branch lengths that the tree lacks"
    if missing[1:].all():
        observed = _balanced(observed)
    elif _is_suspect(observed, given):
        observed, note = _mended(observed, given) or (observed, note)
    return Checked(observed, scale_between(stated, observed.tree), note)


class _Changes(NamedTuple):
    """For each branch, about how many substitutions are seen, and how many its length implies.

    Ancestors are inferred with those lengths, so the two seem closer than they are.
    """

    seen: Floats
    implied: Floats

    @classmethod
    def on(cls, observed: Observed, model: SubstitutionModel, scale: float = 1.0) -> _Changes:
        lengths = (scale * observed.lengths[1:]).clip(SHORTEST_BRANCH)
        residues = Residues(observed, model, lengths=np.append(0.0, lengths))
        seen, excess = np.zeros((2, len(lengths)))
        for each, tables, slopes, _ in residues.table_slopes():
            for some in batches(len(lengths), each):
                times = np.outer(lengths[some], each.rates)[:, :, None, None]
                changes = changes_by_time(each, tables[some]) * times
                weighed = slopes[some] * changes
                # Were substitutions Poisson, these would be the information and the score.
                seen[some] += (weighed * (changes / tables[some].clip(1e-300))).sum(axis=(1, 2, 3))
                excess[some] += weighed.sum(axis=(1, 2, 3))
        if not np.isfinite(residues.column_logs()).all():  # at any lengths: others report that
            return cls(*np.ones((2, len(lengths))))
        return cls(seen.clip(1e-9), (seen - excess).clip(1e-9))

    @property
    def excess(self) -> float:
        return float((self.seen - self.implied).sum())

    def may_be_uneven(self) -> bool:
        """Whether errors that no scale mends come to half of what would be clear."""
        implied = self.implied * self.seen.sum() / self.implied.sum()
        gains = _poisson_gains(self.seen, implied)
        wrong = _wrong_branches(2 * gains, self.seen / implied, math.sqrt(_WRONG_BRANCH_FACTOR))
        return _is_uneven(2 * gains.sum() - len(gains) / 2, self) or bool(wrong.any())


def _poisson_gains(seen: Floats, implied: Floats) -> Floats:
    return np.asarray(seen * np.log(seen / implied) - seen + implied)


def _is_uneven(gain: float, changes: _Changes) -> bool:
    """By chance, each length gains a half, with a variance of a half."""
    branches = len(changes.seen)
    beyond_chance = gain - branches / 2
    least = max(_CLEAR_GAIN, 4 * math.sqrt(branches / 2), changes.seen.sum() * _WRONG_SPREAD**2 / 2)
    return bool(beyond_chance > least)


def _wrong_branches(gains: Floats, ratios: Floats, factor: float) -> Booleans:
    return (gains > _CLEAR_BRANCH_GAIN) & (abs(np.log(ratios)) > math.log(factor))


def _hides_errors(lengths: Floats) -> bool:
    """On long branches, the ancestors are inferred to suit whatever lengths are given."""
    return bool(lengths.max() > _SATURATED or np.median(lengths[1:]) > _SATURATED / 4)


def _is_suspect(observed: Observed, given: Parameters) -> bool:
    """From a sweep or two over some of the columns."""
    if _hides_errors(observed.lengths):
        return True
    sites = max(_CHANGES_SCREENED / max(observed.lengths.sum(), SHORTEST_BRANCH), _FEWEST_SITES)
    sample = observed.thinned(sites * len(observed.tree.leaves))
    model = start_for([observed], given).substitution_model(observed.alphabet)
    changes = _Changes.on(sample, model)
    if changes.may_be_uneven():
        return True
    if changes.excess**2 < _CLEAR_GAIN / 2 * changes.seen.sum():
        return False
    at_the_margin = _Changes.on(sample, model, WRONG_FACTOR ** math.copysign(1, changes.excess))
    return changes.excess * at_the_margin.excess > 0


def _mended(observed: Observed, given: Parameters) -> tuple[Observed, str] | None:
    trial, remedies, lengths = _Trial(observed, given), [], observed.lengths
    sample, plain = trial.sample, start_for([observed], given).substitution_model(observed.alphabet)
    scale, gain = trial.rescale()
    # Varied rates make every branch longer, so a tree is too short only if it is without them.
    is_short = scale > WRONG_FACTOR and _Changes.on(sample, plain, WRONG_FACTOR).excess > 0
    if gain > _CLEAR_GAIN and (is_short or scale < 1 / WRONG_FACTOR):
        lengths, remedies = lengths * scale, [f"they were multiplied by {scale:.3g}"]
    scaled, changes = trial.sample.lengths, _Changes.on(trial.sample, trial.substitution)
    if _hides_errors(scaled) or changes.may_be_uneven():
        fitted, gain = trial.each()
        if _is_uneven(gain, changes):
            return _balanced(observed.with_lengths(fitted)), _NOTE.format("each was fitted")
        seen, implied = (
            sample.mean_length * each.clip(trial.shortest, _SATURATED) for each in (fitted, scaled)
        )
        gains = _poisson_gains(seen, implied).clip(max=gain)
        ratios = fitted.clip(trial.shortest, _SATURATED) / scaled.clip(trial.shortest)
        if (wrong := _wrong_branches(gains, ratios, _WRONG_BRANCH_FACTOR)).any():
            lengths, more = np.where(wrong, fitted, lengths), wrong.sum() - 1
            place = locate_branch(observed.tree, int(wrong.argmax()))
            remedies.append(f"{place} was fitted" + f", with {more:,} more" * bool(more))
    if lengths.max() > LONGEST_BRANCH:
        lengths = lengths.clip(max=LONGEST_BRANCH)
        remedies.append(f"the saturated ones were cut to {LONGEST_BRANCH:g}")
    if not remedies:
        return None
    return observed.with_lengths(lengths), _NOTE.format(" and ".join(remedies))


def _balanced(observed: Observed) -> Observed:
    lengths = with_balanced_root(observed.tree, observed.lengths)
    return observed.with_lengths(lengths.clip(max=LONGEST_BRANCH))


class _Trial:
    """Fits lengths to the residues. Rates may vary, as they did for most trees that users have."""

    def __init__(self, observed: Observed, given: Parameters) -> None:
        self.sample = observed.thinned(RESIDUES_TRIED)
        self._observed, self.shortest = observed, least_resolved(observed.mean_length)
        is_even = not any(given.rate_classes()) and len(getattr(given.subst, "components", ())) < 2
        self._given = given.with_values({"gamma": "fit"}) if is_even else given
        self._model = self._presets = start_for([observed], self._given)

    @property
    def substitution(self) -> SubstitutionModel:
        return self._model.substitution_model(self.sample.alphabet)

    @cached_property
    def _prior(self) -> Prior:
        """Loose on the log scale, which is the last coordinate."""
        presets = SubstitutionCoordinates(self._given, self._presets, self.sample.alphabet)
        centre, precision = WEAK_PRIOR.prior(presets)
        precision = np.pad(precision, (0, 1))
        precision[-1, -1] = 1e-3
        return Prior(np.pad(centre, (0, 1)), precision)

    def rescale(self) -> tuple[float, float]:
        """Fits the model and a scale together. Returns the scale, and its gain over 1."""
        lengths = self.sample.lengths.clip(SHORTEST_BRANCH)
        coordinates = SubstitutionCoordinates(self._given, self._model, self.sample.alphabet)
        # At the least, the tree would have half a substitution.
        least = math.log(10 * self.shortest / lengths.sum())
        # A residue's cost goes as the square of the alphabet, and these few values need few.
        few = self.sample.thinned(RESIDUES_TRIED * (3 / len(self.sample.alphabet)) ** 2)
        columns = [Distinct.of(few.with_lengths(lengths))]
        if coordinates.moves_matrices:
            terrain = site_terrain(columns, coordinates, least_scale=least)
        else:
            terrain = rate_terrain(RateCurves(columns, self.substitution, 1), coordinates, least)
        surface = Surface(terrain, self._prior)
        usual = float(np.quantile(lengths[1:], 0.75))
        starts = [np.array([*coordinates.origin, math.log(t / usual)]) for t in (0.01, 0.2)]
        peak = surface.peak(max(starts, key=surface.value), _ROUGHLY / 2)
        gain = surface.value(peak) - surface.value(np.array([*peak[:-1], 0]))
        scale = min(math.exp(max(peak[-1], least)), LONGEST_BRANCH / usual)
        self._model = coordinates.parameters(peak[:-1])
        self.sample = self.sample.with_lengths(lengths * scale)
        return scale, gain

    def each(self, held: Booleans | None = None) -> tuple[Floats, float]:
        """Fits the lengths not `held`. Returns them, and their gain on the sample."""
        before = Residues(self.sample, self.substitution).log_likelihood() if held is None else 0.0
        free = self.sample.lengths.clip(*SLOPING)
        start = free if held is None else np.where(held, self.sample.lengths, free)
        self.sample = self._climbed(self.sample.with_lengths(start), held)
        if held is None or not held[1:].any():
            self.rescale()
            self.sample = self._climbed(self.sample, held)
        gain = Residues(self.sample, self.substitution).log_likelihood() - before
        if self.sample.known is self._observed.known:
            return self.sample.lengths, gain
        return self._climbed(self._observed.with_lengths(self.sample.lengths), held).lengths, gain

    def _climbed(self, observed: Observed, held: Booleans | None) -> Observed:
        part = partial(of_residues, Distinct.of(observed), self.substitution)
        return likeliest_lengths(observed, (self.shortest, LONGEST_BRANCH), [part], _ROUGHLY, held)[
            0
        ]

"""Fitting a model to some families, and choosing among models by AIC or BIC."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..errors import InputError, ModelError, brief
from ..history.observed import Observed
from ..history.options import Options
from ..history.residues import Residues
from ..history.results import Candidate, Fit
from ..history.scoring import gap_log_likelihood, made_possible
from ..models.catalogue import INDEL_MODELS, USUAL_INDEL_MODEL
from ..models.codons import Codons
from ..models.matrices import MATRICES
from ..models.mixture import IndelMixture
from ..models.notation import EQUAL
from ..models.parameters import Parameters
from ..models.published import PROFILE_COUNTS
from ..models.site_model import MATRIX_VALUES
from ..system.threads import ordered_map
from .coordinates import IndelCoordinates, SubstitutionCoordinates
from .fitter import Fitter
from .lengths import fit_with_lengths
from .start import start_for, with_gamma_if_plain

type Criterion = Literal["aic", "bic"]

_MOST_CLASSES = 10  # of free rates, or of omega
_FINALISTS = 3
_USUAL_CANDIDATES = {"DNA": 40, "protein": 85, "codon": 15}  # for the progress bar


def fit(
    families: Sequence[Observed],
    given: Parameters,
    options: Options,
    lengths: bool,
    compare: bool | Criterion,
) -> Fit:
    """With `compare`, the best of the built-in models, in whichever parts `given` does not name."""
    if compare not in (False, True, "aic", "bic"):
        raise InputError(f'compare is True, False, "aic" or "bic", not {brief(compare)}')
    if not any(family.mean_length for family in families):
        raise InputError("there are no residues to fit a model to")
    start = start_for(families, given)
    possible = [made_possible(family, start) for family in families]
    notes = sorted({note for _, each in possible for note in each}) * (not lengths)
    families = [family for family, _ in possible]
    if not compare:
        best = _fitted(families, with_gamma_if_plain(families, given), lengths, options)
        return replace(best.fit, estimates=best.fitter.estimates(), notes=notes)
    contest = _Contest(families, given, lengths, options, "bic" if compare == "bic" else "aic")
    best, candidates = contest.run()
    notes += contest.notes
    if given.indel is None and candidates[0].indel == IndelMixture.name:
        other = next(each.indel for each in candidates if each.indel != IndelMixture.name)
        notes.append(
            f"align cannot use the mixture: for a model to align with, fit --indel {other}"
        )
    return replace(best.fit, estimates=best.fitter.estimates(), candidates=candidates, notes=notes)


class _Trial(NamedTuple):
    fit: Fit
    """Without the intervals, which only the best needs."""
    fitter: Fitter
    gaps: float
    """Their part of the log likelihood."""


def _fitted(
    families: Sequence[Observed], given: Parameters, lengths: bool, options: Options
) -> _Trial:
    fitter = Fitter(families, given, beam=options.beam, threads=options.threads)
    if lengths:
        fit_with_lengths(fitter)
    else:
        fitter.fit()
    scores = ordered_map(
        lambda f: gap_log_likelihood(f, fitter.model, options.beam), fitter.families, fitter.threads
    )
    totals, exact = zip(*scores, strict=True)
    return _judged(fitter, sum(totals), all(exact), lengths)


def _judged(fitter: Fitter, gaps: float, exact: bool, lengths: bool) -> _Trial:
    families, given, model = fitter.families, fitter.given, fitter.model
    free = fitter.open_values(IndelCoordinates) + fitter.open_values(SubstitutionCoordinates)
    # A model with no equilibrium takes the root's mean length from the data.
    is_set = given.root_length is None and model.root_length is not None
    free += is_set and "root_length" not in fitter.coordinates(IndelCoordinates).names
    free += model.site_model(fitter.alphabet).counted_values * (given.frequencies is None)
    free += sum(len(family.lengths) - 1 for family in families) * lengths
    substitution = model.substitution_model(fitter.alphabet)
    residues = ordered_map(
        lambda each: each.pruned(substitution).total(), fitter.columns, fitter.threads
    )
    if sum(residues) == -math.inf:  # to name the column
        for family in families:
            Residues(family, substitution).log_likelihood()
    trees, columns = [f.tree for f in families], sum(int((f.top >= 0).sum()) for f in families)
    return _Trial(
        Fit(model, {}, gaps + sum(residues), exact, free, trees, columns=columns), fitter, gaps
    )


class _Contest:
    """One part of the model is chosen at a time. Gaps and residues share only the lengths."""

    def __init__(
        self,
        families: Sequence[Observed],
        given: Parameters,
        lengths: bool,
        options: Options,
        criterion: Criterion,
    ) -> None:
        if given.indel is None and given.indel_values().keys() - {"root_length"}:
            raise ModelError("indel rates differ in meaning between models: give --indel with them")
        self._families, self._given, self._lengths = families, given, lengths
        self._options, self._criterion, self._alphabet = options, criterion, families[0].alphabet
        self.notes: list[str] = []
        self._fits: dict[tuple[Any, ...], tuple[Fit, Parameters]] = {}
        # From a model that takes branches of any length.
        first = given.with_values({"indel": given.indel or USUAL_INDEL_MODEL})
        first = first.with_rate_model(EQUAL) if given.leaves_rates_open else first
        self._best = _fitted(families, first, lengths, options)
        self._enter(self._best)

    def run(self) -> tuple[_Trial, list[Candidate]]:
        """The best, and all in order."""
        given, first = self._given, self._best.fitter.given
        for name in INDEL_MODELS if given.indel is None else ():
            if name != USUAL_INDEL_MODEL:
                self._try(first.with_values({"indel": name}), anew=True)
        self._choose_rates()
        if given.subst is None and not given.site_values().keys() & MATRIX_VALUES:
            self._choose_matrix()
            self._choose_rates()
            self._choose_profiles()
        if self._lengths:  # those were judged on the lengths of the best indel model
            for _, finalist in self._ranked()[:_FINALISTS]:
                self._try(finalist, anew=True)
        return self._best, [_candidate(each) for each, _ in self._ranked()]

    def _ranked(self) -> list[tuple[Fit, Parameters]]:
        return sorted(self._fits.values(), key=lambda each: self._cost(each[0]))

    def _cost(self, fit: Fit) -> float:
        return fit.aic if self._criterion == "aic" else fit.bic

    def _enter(self, trial: _Trial) -> float:
        key, cost = _key(trial.fit.model), self._cost(trial.fit)
        if key not in self._fits or cost < self._cost(self._fits[key][0]):
            self._fits[key] = trial.fit, trial.fitter.given
        self._best = min(self._best, trial, key=lambda each: self._cost(each.fit))
        usual = _USUAL_CANDIDATES.get(self._alphabet.name, len(INDEL_MODELS))
        self._options.report(min(len(self._fits) / usual, 0.99))
        return cost

    def _try(self, given: Parameters, anew: bool = False) -> float:
        """Unless `anew`, with the gaps and lengths of the best so far. Returns its cost."""
        best = self._best
        try:
            if anew:
                return self._enter(_fitted(self._families, given, self._lengths, self._options))
            fitter = best.fitter.with_other_sites(given)
            if (key := _key(fitter.model)) in self._fits:
                return self._cost(self._fits[key][0])
            fitter.fit_substitutions()
            return self._enter(_judged(fitter, best.gaps, best.fit.exact, self._lengths))
        except ModelError as error:
            name = (
                given.indel
                if anew
                else f"{given.subst or 'the matrix'} with {given.rate_classes()}"
            )
            self.notes.append(f"{name} was not compared: {error}")
            return math.inf

    def _climb(self, ladder: Iterable[Parameters]) -> None:
        """Ever larger models, until one is no better than the last."""
        last = math.inf
        for given in ladder:
            if (cost := self._try(given)) >= last:
                break
            last = cost

    def _choose_rates(self) -> None:
        if not self._given.leaves_rates_open:
            return
        with_rates, counts = self._best.fitter.given.with_rate_model, range(2, _MOST_CLASSES + 1)
        is_coding = isinstance(self._alphabet, Codons)
        for name in (EQUAL, "g4") if is_coding else (EQUAL, "i", "g4", "i+g4"):
            self._try(with_rates(name))
        if is_coding and self._given.omega is None:
            self._climb(with_rates(f"w{count}") for count in counts)
        elif not is_coding:
            self._climb(with_rates(f"r{count}") for count in counts)
            self._climb(with_rates(f"i+r{count}") for count in counts)

    def _choose_matrix(self) -> None:
        kind, given = self._alphabet.name, self._best.fitter.given
        endings = {"protein": ("", "+f"), "codon": ("", "+f1x4", "+f")}.get(kind, ("",))
        for name, matrix in MATRICES.items():
            for ending in endings if matrix.reads == kind and name != "gtr20" else ():
                if name + ending != "mg94+f":
                    self._try(given.with_values({"subst": name + ending}))

    def _choose_profiles(self) -> None:
        if self._alphabet.name == "protein":
            given, name = self._best.fitter.given, str(self._best.fit.model.subst).split("+")[0]
            self._climb(given.with_values({"subst": f"{name}+c{n}"}) for n in PROFILE_COUNTS)


def _key(model: Parameters) -> tuple[Any, ...]:
    names = model.as_dict()
    return names["indel"], names["subst"], str(model.rate_classes())


def _candidate(fit: Fit) -> Candidate:
    indel, subst, rates = _key(fit.model)
    standing = fit.log_likelihood, fit.free_parameters, fit.aic
    return Candidate(indel, subst, fit.model.gamma is not None, *standing).with_more(rates, fit.bic)

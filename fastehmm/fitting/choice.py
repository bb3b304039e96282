"""Fitting a model to some families, and choosing among models by AIC."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError, ModelError
from ..history.observed import Observed
from ..history.options import Options
from ..history.results import Candidate, Fit
from ..history.scoring import log_likelihood, made_possible
from ..models.catalogue import INDEL_MODELS, USUAL_INDEL_MODEL
from ..models.matrices import MATRICES
from ..models.mixture import IndelMixture
from ..models.parameters import Parameters
from ..system.threads import ordered_map
from .coordinates import IndelCoordinates, SubstitutionCoordinates
from .fitter import Fitter
from .lengths import fit_with_lengths
from .start import start_for, with_gamma_if_plain


def fit(
    families: Sequence[Observed], given: Parameters, options: Options, lengths: bool, compare: bool
) -> Fit:
    """With `compare`, the best of the built-in models, in whichever parts `given` does not name."""
    if not any(family.mean_length for family in families):
        raise InputError("there are no residues to fit a model to")
    start = start_for(families, given)
    possible = [made_possible(family, start) for family in families]
    notes = sorted({note for _, each in possible for note in each}) * (not lengths)
    families = [family for family, _ in possible]
    rounds = [_indel_choices(given), _substitution_choices(given, start)] if compare else []
    is_choosing_indels = compare and given.indel is None
    if compare:  # from a model that takes branches of any length
        given = given.with_values({"indel": given.indel or USUAL_INDEL_MODEL})
    else:
        given = with_gamma_if_plain(families, given)
    fits = [_fit_one(families, given, lengths, options)]
    for choices in rounds:
        best = min(fits, key=lambda each: each[0].aic)[1].given
        for choice in choices:
            try:
                fits.append(_fit_one(families, best.with_values(choice), lengths, options))
            except ModelError as error:
                notes.append(f"{next(iter(choice.values()))} was not compared: {error}")
            options.report(len(fits) / (1 + sum(map(len, rounds))))
    fits.sort(key=lambda each: each[0].aic)
    candidates = [_candidate(each) for each, _ in fits] * compare
    if is_choosing_indels and candidates[0].indel == IndelMixture.name:
        other = next(each.indel for each in candidates if each.indel != IndelMixture.name)
        notes.append(
            f"align cannot use the mixture: for a model to align with, fit --indel {other}"
        )
    return replace(fits[0][0], estimates=fits[0][1].estimates(), candidates=candidates, notes=notes)


def _fit_one(
    families: Sequence[Observed], given: Parameters, lengths: bool, options: Options
) -> tuple[Fit, Fitter]:
    """Without the intervals, which only the best needs."""
    beam, threads = options.beam, options.threads
    fitter = Fitter(families, given, beam=beam, threads=threads)
    free = fitter.open_values(IndelCoordinates) + fitter.open_values(SubstitutionCoordinates)
    # A model with no equilibrium takes the root's mean length from the data.
    is_set = given.root_length is None and fitter.model.root_length is not None
    free += is_set and "root_length" not in fitter.coordinates(IndelCoordinates).names
    if lengths:
        fit_with_lengths(fitter)
        free += sum(len(family.lengths) - 1 for family in families)
    else:
        fitter.fit()
    scores = ordered_map(lambda f: log_likelihood(f, fitter.model, beam), fitter.families, threads)
    trees = [family.tree for family in fitter.families]
    totals, exact = zip(*scores, strict=True)
    return Fit(fitter.model, {}, sum(totals), all(exact), free, trees), fitter


def _indel_choices(given: Parameters) -> list[dict[str, Any]]:
    if given.indel is not None:
        return []
    if given.indel_values().keys() - {"root_length"}:
        raise ModelError("indel rates differ in meaning between models: give --indel with them")
    return [{"indel": name} for name in INDEL_MODELS if name != USUAL_INDEL_MODEL]


def _substitution_choices(given: Parameters, start: Parameters) -> list[dict[str, Any]]:
    names: list[dict[str, Any]] = [{}]
    if given.subst is None and not given.matrix_values():
        alike = [
            name for name, each in MATRICES.items() if each.alphabet == start.stated_alphabet()
        ]
        names += [{"subst": name} for name in alike if name != start.subst]
    return names[1:] + [{**name, "gamma": "fit"} for name in names if given.gamma is None]


def _candidate(fit: Fit) -> Candidate:
    names, gamma = fit.model.as_dict(), fit.model.gamma is not None
    return Candidate(
        names["indel"], names["subst"], gamma, fit.log_likelihood, fit.free_parameters, fit.aic
    )

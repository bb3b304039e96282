"""Fitting a model to some families, and choosing among models by AIC."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError, ModelError
from ..history.gaps import DEFAULT_BEAM
from ..history.observed import Observed
from ..history.results import Candidate, Fit
from ..history.scoring import log_likelihood, made_possible
from ..inference.problem import Progress
from ..models.alphabets import DNA
from ..models.parameters import LISTS, Parameters
from ..models.presets import INDEL_MODELS
from ..system.threads import ordered_map
from .coordinates import IndelCoordinates, SubstitutionCoordinates
from .fitter import Fitter, with_gamma_if_plain
from .lengths import fit_with_lengths


def fit(
    families: Sequence[Observed],
    given: Parameters,
    *,
    lengths: bool = False,
    compare: bool = False,
    beam: int = DEFAULT_BEAM,
    threads: int = 1,
    progress: Progress | None = None,
) -> Fit:
    """With `compare`, the best of the built-in models, in whichever parts `given` does not name."""
    if not any(family.mean_length for family in families):
        raise InputError("there are no residues to fit a model to")
    start = Fitter(families, given).model
    possible = [made_possible(family, start) for family in families]
    notes = sorted({note for _, each in possible for note in each}) * (not lengths)
    families = [family for family, _ in possible]
    rounds = [_indel_choices(given), _substitution_choices(given, start)] if compare else []
    given = given if compare else with_gamma_if_plain(families, given)
    fits = [_fit_one(families, given, lengths, beam, threads)]
    for choices in rounds:
        best = min(fits, key=lambda each: each[0].aic)[1].given
        for choice in choices:
            try:
                fits.append(_fit_one(families, replace(best, **choice), lengths, beam, threads))
            except ModelError as error:
                notes.append(f"{next(iter(choice.values()))} was not compared: {error}")
            if progress:
                progress(len(fits) / (1 + sum(map(len, rounds))))
    fits.sort(key=lambda each: each[0].aic)
    candidates = [_candidate(each) for each, _ in fits] * compare
    return replace(fits[0][0], estimates=fits[0][1].estimates(), candidates=candidates, notes=notes)


def _fit_one(
    families: Sequence[Observed], given: Parameters, lengths: bool, beam: int, threads: int
) -> tuple[Fit, Fitter]:
    """Without the intervals, which only the best needs."""
    fitter = Fitter(families, given, beam=beam, threads=threads)
    free = fitter.open_values(IndelCoordinates) + fitter.open_values(SubstitutionCoordinates)
    # H20 and affine have no equilibrium, and take the root's mean length from the data.
    free += given.root_length is None and fitter.model.root_length is not None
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
    values = given.ins_rate, given.del_rate, given.extension, given.ins_extension
    if any(value is not None for value in (*values, given.del_extension)):
        raise ModelError("indel rates differ in meaning between models: give --indel with them")
    return [{"indel": name} for name in INDEL_MODELS if name != "tkf92"]


def _substitution_choices(given: Parameters, start: Parameters) -> list[dict[str, Any]]:
    names: list[dict[str, Any]] = [{}]
    if all(getattr(given, key) is None for key in ("subst", "kappa", *LISTS)):
        others = ("jc69", "gtr") if start.stated_alphabet() == DNA else ("wag", "jtt")
        names += [{"subst": name} for name in others]
    return names[1:] + [{**name, "gamma": "fit"} for name in names if given.gamma is None]


def _candidate(fit: Fit) -> Candidate:
    names, gamma = fit.model.as_dict(), fit.model.gamma is not None
    return Candidate(
        names["indel"], names["subst"], gamma, fit.log_likelihood, fit.free_parameters, fit.aic
    )

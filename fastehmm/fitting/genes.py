"""Shortcuts for codon models, in which a residue costs ten times what an amino acid does."""

from typing import Any

from ..history.observed import Observed
from ..models.codons import Codons
from ..models.notation import EQUAL
from ..models.parameters import Parameters
from .fitter import WEAK_PRIOR, Fitter
from .start import with_gamma_if_plain

# From fits to five real genes. The factors' mean is above 1, as a single omega comes out too low
# where sites differ.
_WEIGHTS, _FACTORS = (0.55, 0.33, 0.12), (0.15, 1.5, 6.0)
_CODONS_TRIED, _CODONS_FITTED = 10_000, 20_000
_GAIN = 0.03  # in log likelihood, which is a quarter of a standard error


def with_rates_for_a_search(family: Observed, given: Parameters) -> Parameters:
    """As `with_gamma_if_plain`, but genes get the usual classes of omega.

    They are not asked for evidence of those: a first alignment under one omega hides it.
    """
    is_open = given.leaves_rates_open and given.omega is None
    if not (is_open and isinstance(family.alphabet, Codons)):
        return with_gamma_if_plain([family], given)
    return given.with_values({"rate_model": "w3", **_usual_classes(family, given)})


def fit_codon_model(fitter: Fitter) -> None:
    """To a sample of its one family, from which the intervals then come too."""
    (family,), given = fitter.families, fitter.given
    if given.rate_model == "w3" and given.omega is None and given.omega_weights is None:
        fitter.model = fitter.model.with_values(_usual_classes(family, given))
    fitter.families = [family.sampled(_CODONS_FITTED)]
    fitter.fit_substitutions(_GAIN)
    fitter.families = [family]


def _usual_classes(family: Observed, given: Parameters) -> dict[str, Any]:
    """Spread around one omega that is fitted, at a tenth of the cost of fitting three."""
    one, sample = given.with_values({"rate_model": EQUAL}), family.sampled(_CODONS_TRIED)
    (fitter := Fitter([sample], one, spread=WEAK_PRIOR, tolerance=0.5)).fit_substitutions()
    omegas = [factor * fitter.model.omega for factor in _FACTORS]
    return {"kappa": fitter.model.kappa, "omega": omegas, "omega_weights": _WEIGHTS}

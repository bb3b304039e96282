"""Classes of omega that are good enough for a search, at a tenth of the cost of fitting them."""

from ..fitting.fitter import WEAK_PRIOR, Fitter
from ..fitting.start import with_gamma_if_plain
from ..history.observed import Observed
from ..models.notation import EQUAL
from ..models.parameters import Parameters

# Most sites of a gene are conserved, and a few are all but free. The factors' mean is above 1, as
# a single omega comes out too low where sites differ.
_WEIGHTS, _FACTORS = (0.55, 0.3, 0.15), (0.2, 1.3, 4.5)
_CODONS_TRIED = 20_000


def with_rates_for_a_search(family: Observed, given: Parameters) -> Parameters:
    """As `with_gamma_if_plain`, but classes of omega are spread around one that is fitted."""
    model = with_gamma_if_plain([family], given)
    if model.rate_model != "w3" or given.rate_model is not None:
        return model
    one, sample = given.with_values({"rate_model": EQUAL}), family.thinned(_CODONS_TRIED)
    (fitter := Fitter([sample], one, spread=WEAK_PRIOR, tolerance=0.5)).fit_substitutions()
    omegas = [factor * fitter.model.omega for factor in _FACTORS]
    return model.with_values(
        {"kappa": fitter.model.kappa, "omega": omegas, "omega_weights": _WEIGHTS}
    )

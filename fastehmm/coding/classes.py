"""Classes of omega that are good enough for a search, at a tenth of the cost of fitting them."""

from ..fitting.fitter import WEAK_PRIOR, Fitter
from ..fitting.start import with_gamma_if_plain
from ..history.observed import Observed
from ..models.codons import Codons
from ..models.notation import EQUAL
from ..models.parameters import Parameters

# From fits to five real genes. The factors' mean is above 1, as a single omega comes out too low
# where sites differ.
_WEIGHTS, _FACTORS = (0.55, 0.33, 0.12), (0.15, 1.5, 6.0)
_CODONS_TRIED = 20_000


def with_rates_for_a_search(family: Observed, given: Parameters) -> Parameters:
    """As `with_gamma_if_plain`, but genes get classes of omega, around one that is fitted.

    They are not asked for evidence of those: a first alignment under one omega hides it.
    """
    is_open = given.leaves_rates_open and given.omega is None
    if not (is_open and isinstance(family.alphabet, Codons)):
        return with_gamma_if_plain([family], given)
    one, sample = given.with_values({"rate_model": EQUAL}), family.thinned(_CODONS_TRIED)
    (fitter := Fitter([sample], one, spread=WEAK_PRIOR, tolerance=0.5)).fit_substitutions()
    omegas = [factor * fitter.model.omega for factor in _FACTORS]
    return given.with_values(
        {
            "rate_model": "w3",
            "kappa": fitter.model.kappa,
            "omega": omegas,
            "omega_weights": _WEIGHTS,
        }
    )

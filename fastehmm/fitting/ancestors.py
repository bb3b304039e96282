"""A fixed alignment's history, under a model that is first fitted to it."""

from dataclasses import replace

from ..history.gaps import DEFAULT_BEAM
from ..history.observed import Observed
from ..history.reconstruction import reconstruct
from ..history.results import Reconstruction
from ..history.scoring import made_possible
from ..inference.problem import Progress
from ..models.parameters import Parameters
from .fitter import WEAK_PRIOR, Fitter, with_gamma_if_plain


def fit_and_reconstruct(
    observed: Observed,
    given: Parameters,
    *,
    samples: int = 0,
    seed: int = 0,
    beam: int = DEFAULT_BEAM,
    progress: Progress | None = None,
) -> Reconstruction:
    """Fits what `given` leaves open."""
    observed, notes = made_possible(observed, Fitter([observed], given).model)
    given = with_gamma_if_plain([observed], given)
    fitter = Fitter([observed], given, spread=WEAK_PRIOR, beam=max(1, beam // 30), tolerance=1e-3)
    fitter.fit()
    result = reconstruct(
        observed, fitter.model, samples=samples, seed=seed, beam=beam, progress=progress
    )
    return replace(result, estimates=fitter.estimates(), notes=notes)

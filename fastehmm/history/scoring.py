"""The likelihood of a fixed alignment."""

from ..models.lengths import RAISED_NOTE, SHORTEST_BRANCH
from ..models.parameters import Parameters
from .branches import terms_of
from .gaps import DEFAULT_BEAM, Gaps, ImpossibleError
from .gradient import score_with_gradient
from .observed import Observed
from .residues import Residues
from .results import Score


def score(
    observed: Observed, given: Parameters, beam: int = DEFAULT_BEAM, gradient: bool = False
) -> Score:
    """With presets for whatever `given` leaves open."""
    model = given.completed(observed.alphabet, observed.mean_length)
    observed, notes = made_possible(observed, model)
    if gradient:
        return score_with_gradient(observed, given, model, beam).after_notes(notes)
    return Score(*log_likelihood(observed, model, beam), model, notes)


def log_likelihood(observed: Observed, model: Parameters, beam: int) -> tuple[float, bool]:
    """And whether it is exact."""
    residues = Residues(observed).log_likelihood(model.substitution_model(observed.alphabet))
    terms = terms_of(model.indel_model(observed.alphabet), observed.lengths[1:])
    gaps = Gaps(observed, terms, beam)
    return residues + gaps.log_likelihood(terms.logs), gaps.exact


def made_possible(observed: Observed, model: Parameters) -> tuple[Observed, list[str]]:
    """Raises the shortest branches if, and only if, rows that differ lie at distance 0."""
    if observed.lengths[1:].all():
        return observed, []
    try:
        log_likelihood(observed, model, beam=10)
    except ImpossibleError as error:
        note = f"{RAISED_NOTE} (as given, {error})"
        return observed.with_lengths(observed.lengths.clip(SHORTEST_BRANCH)), [note]
    return observed, []

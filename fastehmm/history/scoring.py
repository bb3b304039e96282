"""The likelihood of a fixed alignment."""

from collections.abc import Sequence

import numpy as np

from ..models.codons import Codons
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
    model = counted([observed], given).completed(observed.alphabet, observed.mean_length)
    observed, notes = made_possible(observed, model)
    notes += given.preset_notes(observed.alphabet)
    if gradient:
        return score_with_gradient(observed, given, model, beam).after_notes(notes)
    residues = Residues(observed, model.substitution_model(observed.alphabet))
    total, sites = residues.log_likelihood(), residues.sites()
    del residues  # and its tables
    gaps, exact = gap_log_likelihood(observed, model, beam)
    return Score(total + gaps, exact, model, notes).with_more(sites=sites)


def counted(families: Sequence[Observed], given: Parameters) -> Parameters:
    """With the leaves' frequencies, if the model counts them and has none."""
    alphabet = families[0].alphabet
    if given.frequencies is not None or not (given.subst or isinstance(alphabet, Codons)):
        return given
    if not (sites := given.site_model(alphabet)).counting:
        return given
    counts, gaps = [], 0
    for family in families:
        letters = np.concatenate([family.known.row(n)[1] for n in family.tree.leaves])
        counts.append(np.bincount(letters, minlength=len(family.spelling.profiles)))
        gaps += family.width * len(family.tree.leaves) - len(letters)
    profiles = np.vstack(
        [f.spelling.profiles[n > 0] for f, n in zip(families, counts, strict=True)]
    )
    seen = np.hstack([each[each > 0] for each in counts])
    return given.with_values({"frequencies": sites.counted(1.0 * seen, profiles, gaps)})


def gap_log_likelihood(observed: Observed, model: Parameters, beam: int) -> tuple[float, bool]:
    """And whether it is exact."""
    terms = terms_of(model.indel_model(observed.alphabet), observed.lengths[1:])
    gaps = Gaps(observed, terms, beam)
    return gaps.log_likelihood(terms.logs), gaps.exact


def made_possible(observed: Observed, model: Parameters) -> tuple[Observed, list[str]]:
    """Raises the shortest branches if, and only if, rows that differ lie at distance 0."""
    if observed.lengths[1:].all():
        return observed, []
    try:
        Residues(observed, model.substitution_model(observed.alphabet)).log_likelihood()
        gap_log_likelihood(observed, model, beam=10)
    except ImpossibleError as error:
        note = f"{RAISED_NOTE} (as given, {error})"
        return observed.with_lengths(observed.lengths.clip(SHORTEST_BRANCH)), [note]
    return observed, []

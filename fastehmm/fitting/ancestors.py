"""A fixed alignment's history, under a model that is first fitted to it."""

from dataclasses import replace

from ..history.observed import Observed
from ..history.options import Options
from ..history.reconstruction import reconstruct
from ..history.results import Reconstruction
from ..history.scoring import made_possible
from ..models.codons import Codons
from ..models.parameters import Parameters
from ..trees.rooting import unrooted_notes
from .fitter import WEAK_PRIOR, Fitter
from .genes import fit_codon_model
from .start import RESIDUES_TRIED, start_for, with_gamma_if_plain
from .tree_check import Checked

_LEAVES_FITTED = 200


def sample_of(observed: Observed) -> Observed:
    """As much of a family as `align` fits a substitution model to."""
    return observed.sampled(min(_LEAVES_FITTED * observed.mean_length + 1, RESIDUES_TRIED))


def fit_and_reconstruct(
    family: Checked, given: Parameters, options: Options, on_a_sample: bool = False
) -> Reconstruction:
    """Fits what `given` leaves open: the substitution model `on_a_sample` of a large family."""
    observed, raised = made_possible(family.observed, start_for([family.observed], given))
    sample = sample_of(observed) if on_a_sample else observed
    given, beam = with_gamma_if_plain([sample], given), max(1, options.beam // 30)
    fitter = Fitter([observed], given, spread=WEAK_PRIOR, beam=beam, tolerance=1e-3)
    fitter.families = [sample]
    if isinstance(observed.alphabet, Codons):
        fit_codon_model(fitter)
    else:
        fitter.fit_substitutions()
    fitter.families = [observed]
    fitter.fit_indels()
    model, estimates = fitter.model, fitter.estimates()
    del fitter  # and its trellises
    return replace(
        reconstruct(observed, model, options),
        estimates=estimates,
        tree_scale=family.scale,
        notes=family.notes + raised + unrooted_notes(observed.tree),
    )

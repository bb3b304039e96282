"""`align`, as a sequence of stages."""

from dataclasses import replace

import numpy as np

from ..fitting.ancestors import fit_and_reconstruct
from ..history.ends import read_ends
from ..history.kinship import kinship_notes
from ..history.options import Options
from ..history.results import Reconstruction
from ..history.rows import Rows, with_unique_names
from ..models.parameters import Parameters
from .chain_stage import check_chain_takes
from .leaves import Columns, Leaves
from .routes import Found, searched
from .sampled import rows_of
from .sizes import check_size, is_large
from .start import on_a_revised_tree
from .uncertainty import grounds_of, with_uncertainty

_SHARE_OF_THE_SEARCH = 0.7  # of the time
_NARROWING = 30  # of a large family's beam, whose doubts are far below those of its alignment


def align(
    user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
) -> Reconstruction:
    """`own` is the user's alignment, if any. With `estimate`, the tree is a star to replace."""
    ending = options.stage("ancestors", _SHARE_OF_THE_SEARCH, 1)
    return reconstructed(_on_its_last_tree(user, own, given, options, estimate), given, ending)


def _on_its_last_tree(
    user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
) -> Found:
    found = _found(user, own, given, options.stage("aligning", 0, _SHARE_OF_THE_SEARCH), estimate)
    if not estimate or options.samples:  # which keep the tree that they were drawn on
        return found
    return found._replace(
        start=on_a_revised_tree(found.start, found.columns, given.coarse(), options)
    )


def aligned_rows(
    user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
) -> tuple[Rows, list[str]]:
    """The leaves' rows of `align`, without the work on their tree and ancestors; and notes."""
    found = _found(user, own, given, options.stage("aligning", 0, 1), estimate)
    observed = found.start.leaves.aligned(found.columns)
    rows = Rows(with_unique_names(observed.tree), observed.known, observed.spelling)
    return rows, kinship_notes(observed, aligned=True)


def _found(
    user: Leaves, own: Columns | None, given: Parameters, options: Options, estimate: bool
) -> Found:
    check_size(user, options)
    check_chain_takes(given)
    return searched(user, own, given.coarse(), options, estimate)


def reconstructed(found: Found, given: Parameters, options: Options) -> Reconstruction:
    """With the alignment's uncertainty."""
    start, columns, confidence, route, drawn, by_key = found
    leaves, reliabilities = start.leaves, None
    if by_key is not None:
        reliabilities = np.concatenate([by_key.pop(leaves.key(n)) for n in leaves.tree.leaves])
    observed = start.family.observed if columns is start.columns else leaves.aligned(columns)
    notes = read_ends(observed, options.missing_ends) + kinship_notes(observed, aligned=True)
    if is_large(leaves, options.effort):
        options = replace(options, beam=max(options.beam // _NARROWING, 1))
    result = fit_and_reconstruct(
        start.family._replace(observed=observed),
        given,
        replace(options.stage("ancestors", 0, 0.8), samples=0),
        on_a_sample=True,
    )
    del found, start, columns, observed  # which are a third of a large family's memory
    options.stage("uncertainty", 0.8, 1).report(0)
    grounds = grounds_of(result, leaves, route, drawn, reliabilities)
    result = with_uncertainty(grounds, given, drawn, options.threads)
    options.report(1)
    result = replace(result, notes=[*notes, *result.notes], confidence=confidence)
    if drawn and options.samples:
        return replace(result, samples=rows_of(drawn, leaves, result))
    return result

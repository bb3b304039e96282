"""The whole-family functions, from files or from text."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from ..ehmm import Tree
from ..errors import EHMMError, InputError, ModelError, listed
from ..history.gaps import DEFAULT_BEAM
from ..history.kinship import kinship_notes
from ..history.observed import Observed
from ..history.options import Options
from ..history.results import Fit, Reconstruction, Score, Simulation
from ..inference.problem import Progress
from ..io.family import star_tree
from ..io.sequences import as_sequences
from ..io.text import describe_path
from ..models.catalogue import USUAL_INDEL_MODEL
from ..models.indels import IndelModel
from ..models.lengths import (
    saturation_notes,
    scale_between,
)
from ..models.parameters import Parameters
from ..models.rated import RATES
from ..system.blas import one_blas_thread
from ..trees.clades import Names, checked_names
from ..trees.outgroup import on_outgroup, outgroup_leaves, outgroup_notes
from .composites import TreeLike
from .reading import Sequences, matched_family, observed_family, tree_of

if TYPE_CHECKING:
    from ..fitting.tree_check import Checked


@one_blas_thread()
def score(
    alignment: Sequences,
    tree: TreeLike | None = None,
    model: Parameters | None = None,
    *,
    gradient: bool = False,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool | None = False,
    clamp_lengths: bool = False,
    outgroup: Names | None = None,
) -> Score:
    """The likelihood of an alignment, summed over the ancestors that have no row.

    >>> score({"a": "AC-T", "b": "ACGT"}, "(a:0.1,b:0.2);").exact
    True
    >>> list(score({"a": "AC-T", "b": "ACGT"}, "(a:0.1,b:0.2);", gradient=True).gradient)
    ['ins_rate', 'del_rate', 'extension', 'lengths']
    """
    from ..history import scoring

    model = checked_model(model)
    options = Options(
        beam=beam,
        prune=prune,
        missing_ends=missing_ends,
        clamp_lengths=clamp_lengths,
        keep_lengths=True,
        outgroup=checked_names(outgroup, "outgroup"),
    )
    observed, notes, _ = observed_family(alignment, tree, model, options)
    result = scoring.score(observed, model, beam, gradient)
    return result.after_notes(notes + saturation_notes(observed.tree))


@one_blas_thread()
def reconstruct(
    alignment: Sequences,
    tree: TreeLike | None = None,
    model: Parameters | None = None,
    *,
    samples: int = 0,
    seed: int = 0,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool | None = None,
    clamp_lengths: bool = False,
    keep_lengths: bool = False,
    outgroup: Names | None = None,
    progress: Progress | None = None,
) -> Reconstruction:
    """The best history of an alignment, with posteriors, events and `samples` others."""
    from ..fitting.ancestors import fit_and_reconstruct

    model = checked_model(model)
    options = Options(
        samples=samples,
        seed=seed,
        beam=beam,
        prune=prune,
        missing_ends=missing_ends,
        clamp_lengths=clamp_lengths,
        keep_lengths=keep_lengths,
        outgroup=checked_names(outgroup, "outgroup"),
        progress=progress,
    )
    observed, notes, headers = observed_family(alignment, tree, model, options)
    notes += kinship_notes(observed)
    result = fit_and_reconstruct(_checked(observed, model, options), model, options)
    return _with_notes(replace(result, headers=headers), notes + _model_notes(model))


@one_blas_thread()
def fit(
    alignments: Sequences | Sequence[Sequences],
    trees: TreeLike | Sequence[TreeLike] | None = None,
    model: Parameters | None = None,
    *,
    lengths: bool = False,
    compare: bool = False,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool | None = None,
    clamp_lengths: bool = False,
    keep_lengths: bool = False,
    outgroup: Names | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Fit:
    """One model for an alignment or a list of them, on one tree or a tree each."""
    from ..fitting import choice

    model = checked_model(model)
    options = Options(
        beam=beam,
        prune=prune,
        missing_ends=missing_ends,
        clamp_lengths=clamp_lengths,
        keep_lengths=keep_lengths,
        outgroup=checked_names(outgroup, "outgroup"),
        threads=threads,
        progress=progress,
    )
    if lengths and keep_lengths:
        raise InputError("--lengths fits the lengths that --keep-lengths keeps: give one of them")
    each: list[Any] = list(alignments) if isinstance(alignments, list | tuple) else [alignments]
    given: list[Any] = list(trees) if isinstance(trees, list | tuple) else [trees]
    if not each or len(given) not in (1, len(each)):
        raise InputError(f"{len(given)} trees for {len(each)} alignments: give one, or one each")
    shared = [None if tree is None else tree_of(tree) for tree in given]
    families: list[Observed] = []
    stated: list[Tree] = []
    notes: list[str] = []
    for n, alignment in enumerate(each):
        is_file = isinstance(alignment, str | PathLike)
        name = describe_path(alignment) if is_file else f"alignment {n + 1}"
        try:
            observed, own, _ = observed_family(alignment, shared[n % len(shared)], model, options)
        except EHMMError as error:
            if len(each) == 1 or name in str(error):
                raise
            raise type(error)(f"{name}: {error}", error.branch) from None
        if families and observed.alphabet != families[0].alphabet:
            raise InputError(
                f"{name} was read as {observed.alphabet.name}, and those before it as "
                f"{families[0].alphabet.name}: fit them apart, or give --alphabet"
            )
        stated.append(observed.tree)
        own += kinship_notes(observed)
        if not lengths:
            checked = _checked(observed, model, options)
            observed, own = checked.observed, own + checked.notes
        families.append(observed)
        if model.stated_alphabet() is None:
            notes, own = notes or own[:1], own[1:]
        notes += [f"{name}: " * (len(each) > 1) + note for note in own]
    result = choice.fit(families, model, options, lengths, compare)
    used = result.trees if lengths else [family.tree for family in families]
    result = replace(result, tree_scales=list(map(scale_between, stated, used, strict=True)))
    return _with_notes(result, notes + _model_notes(model))


@one_blas_thread()
def align(
    sequences: Sequences,
    tree: TreeLike | None = None,
    model: Parameters | None = None,
    *,
    effort: float = 1.0,
    refine: bool = False,
    samples: int = 0,
    seed: int = 0,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool | None = None,
    clamp_lengths: bool = False,
    keep_lengths: bool = False,
    outgroup: Names | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Reconstruction:
    """An alignment of the sequences, reconstructed. Without a tree, one is estimated.

    With `refine`, they are aligned already, and the search starts there. Its time goes as `effort`.
    """
    from ..aligning import aligner
    from ..aligning.records import leaves_of
    from ..trees.joining import check_tree_size

    model, (contents, source) = checked_model(model), as_sequences(sequences)
    options = Options(
        effort=effort,
        samples=samples,
        seed=seed,
        beam=beam,
        prune=prune,
        missing_ends=missing_ends,
        clamp_lengths=clamp_lengths,
        keep_lengths=keep_lengths,
        outgroup=checked_names(outgroup, "outgroup"),
        threads=threads,
        progress=progress,
    )
    is_estimated = tree is None and contents.tree_text is None
    if is_estimated:
        check_tree_size(len(contents.records), sum(len(r.gapped.text) for r in contents.records))
        family = matched_family(
            contents, source, star_tree(contents), model, Options(), aligned=refine
        )
        if options.outgroup:
            outgroup_leaves(family.tree, options.outgroup, skips_absent=prune)
    else:
        family = matched_family(contents, source, tree, model, options, aligned=refine)
    leaves, start, turned = leaves_of(
        family.tree, family.alphabet, family.sequences, aligned=refine
    )
    result = aligner.align(leaves, start, model, options, is_estimated)
    notes = family.notes + [f"reverse-complemented {listed(turned)}"] * bool(turned)
    if is_estimated:
        notes.append("estimated the tree by maximum likelihood")
        notes += outgroup_notes(result.history.tree, options.outgroup)
    facts = {"tree_estimated": is_estimated, "reversed": turned}
    result = replace(result, facts=facts, headers=family.headers)
    return _with_notes(result, notes + _model_notes(model))


def simulate(
    tree: TreeLike,
    model: Parameters | None = None,
    *,
    seed: int = 0,
    length: int | None = None,
    outgroup: Names | None = None,
) -> Simulation:
    """A history drawn from the model. `length` fixes the root's."""
    from ..history import simulation

    return simulation.simulate(root(tree, outgroup), checked_model(model), seed=seed, length=length)


def root(tree: TreeLike, outgroup: Names | None) -> Tree:
    """The tree, rooted on the branch to these leaves.

    >>> root("(a:1,b:1,c:5);", "c").labels
    (None, 2.0, 1.0, 1.0, 3.0)
    """
    return on_outgroup(tree_of(tree), checked_names(outgroup, "outgroup"))


def checked_model(model: object) -> Parameters:
    if model is not None and not isinstance(model, Parameters):
        raise ModelError(f"a model is Parameters(indel=..., subst=...), not {type(model).__name__}")
    return model or Parameters()


def _checked(observed: Observed, model: Parameters, options: Options) -> Checked:
    from ..fitting.tree_check import checked_lengths

    return checked_lengths(observed, model, options.keep_lengths)


def _model_notes(model: Parameters) -> list[str]:
    """Where a fit does less than the user may expect."""
    kind = model.indel_class() or type(model.indel)
    assert issubclass(kind, IndelModel)
    if not kind.parameters or isinstance(model.indel, IndelModel):
        steps = [f"list them with their bounds in {kind.__name__}.parameters"] * (
            not kind.parameters
        )
        steps += [f"give the class, as Parameters(indel={kind.__name__})"] * (
            kind is not model.indel
        )
        return [f"the indel model was used as it is; to fit its parameters, {', and '.join(steps)}"]
    if model.indel is None and model.indel_values().keys() & RATES:
        return [f"without --indel, a rate that is given is {USUAL_INDEL_MODEL}'s, per fragment"]
    return []


def _with_notes[Result: (Fit, Reconstruction)](result: Result, notes: Sequence[str]) -> Result:
    return replace(result, notes=[*notes, *result.notes])

"""The whole-family functions, from files or from text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..ehmm import Tree
from ..errors import InputError, ModelError, listed
from ..history.gaps import DEFAULT_BEAM
from ..history.kinship import kinship_notes
from ..history.observed import Observed
from ..history.options import Options
from ..history.results import Fit, Reconstruction, Score, Simulation
from ..io.alignment_writing import LeafRows, check_format
from ..io.collection import family_name
from ..io.family import Family, star_tree
from ..models.catalogue import USUAL_INDEL_MODEL
from ..models.indels import IndelModel
from ..models.lengths import (
    branch_lengths,
    saturation_notes,
    scale_between,
)
from ..models.parameters import Parameters
from ..models.rated import RATES
from ..system.blas import one_blas_thread
from ..system.progress import Progress
from ..system.threads import ordered_map
from ..trees.clades import Names, checked_names
from ..trees.outgroup import on_outgroup, outgroup_leaves, outgroup_notes
from .composites import TreeLike
from .reading import Sequences, contents_of, matched_family, observed_family, tree_of

if TYPE_CHECKING:
    from ..aligning.leaves import Columns, Leaves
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
    result = replace(result, headers=headers, name=family_name(alignment))
    return _with_notes(result, notes + _model_notes(model))


@one_blas_thread()
def fit(
    alignments: Sequences | Sequence[Sequences],
    trees: TreeLike | Sequence[TreeLike] | None = None,
    model: Parameters | None = None,
    *,
    lengths: bool = False,
    compare: bool | Literal["aic", "bic"] = False,
    by_family: bool = False,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool | None = None,
    clamp_lengths: bool = False,
    keep_lengths: bool = False,
    outgroup: Names | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Fit:
    """One model for an alignment or a list of them, on one tree or a tree each.

    A directory stands for the result in it, or for those in its folders, or for its alignments.
    """
    from ..fitting import choice
    from .pooling import members_of, names_of, observed_members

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
    members = members_of(alignments, trees)
    names = names_of(members) if by_family else []
    read, notes = observed_members(members, model, options)
    stated, families = [observed.tree for observed, _ in read], []
    for member, (observed, own) in zip(members, read, strict=True):
        checked = None if lengths else _checked(observed, model, options)
        families.append(checked.observed if checked else observed)
        own += kinship_notes(observed) + (checked.notes if checked else [])
        notes += [f"{member.source}: " * (len(members) > 1) + note for note in own]
    result = choice.fit(families, model, options, lengths, compare)
    used = result.trees if lengths else [family.tree for family in families]
    result = replace(result, tree_scales=list(map(scale_between, stated, used, strict=True)))
    if by_family:
        result = replace(
            result, families=dict(zip(names, _apart(families, result, model, options), strict=True))
        )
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
    return align_with(sequences, tree, checked_model(model), options, refine)


@one_blas_thread()
def align_with(
    sequences: Sequences,
    tree: TreeLike | None,
    model: Parameters,
    options: Options,
    refine: bool,
    format: str = "fasta",
) -> Reconstruction:
    """`align`, which refuses at once a family that it could not then write in this `format`."""
    from ..aligning import aligner
    from ..coding.stops import with_final_stops

    family, leaves, start, is_estimated = _to_align(sequences, tree, model, options, refine, format)
    result = with_final_stops(aligner.align(leaves, start, model, options, is_estimated))
    notes = list(family.notes)
    if is_estimated:
        notes.append("estimated the tree by maximum likelihood")
        notes += outgroup_notes(result.history.tree, options.outgroup)
    facts = {"tree_estimated": is_estimated, "reversed": list(family.reversed)}
    result = replace(result, facts=facts, headers=family.headers, name=family_name(sequences))
    return _with_notes(result, notes + _model_notes(model))


@one_blas_thread()
def align_leaves(
    sequences: Sequences,
    tree: TreeLike | None,
    model: Parameters,
    options: Options,
    refine: bool,
    format: str,
) -> tuple[LeafRows, Sequence[str]]:
    """No more of `align_with` than it takes to write the alignment; and the notes."""
    from ..aligning import aligner
    from ..coding.stops import with_stops

    if format == "stockholm":  # which holds the tree
        result = align_with(sequences, tree, model, options, refine, format)
        return LeafRows.of(result), result.notes
    family, leaves, start, is_estimated = _to_align(sequences, tree, model, options, refine, format)
    rows, notes = aligner.aligned_rows(leaves, start, model, options, is_estimated)
    return LeafRows(with_stops(rows), family.alphabet, family.headers), family.notes + notes


def _to_align(
    sequences: Sequences,
    tree: TreeLike | None,
    model: Parameters,
    options: Options,
    refine: bool,
    format: str,
) -> tuple[Family, Leaves, Columns | None, bool]:
    """With the alignment to refine, and whether the tree is to be estimated."""
    from ..aligning.records import leaves_of

    contents, source = contents_of(sequences, model)
    is_estimated = tree is None and contents.tree_text is None
    if is_estimated:
        family = matched_family(
            contents, source, star_tree(contents), model, Options(), aligned=refine
        )
        if options.outgroup:
            outgroup_leaves(family.tree, options.outgroup, skips_absent=options.prune)
    else:
        family = matched_family(contents, source, tree, model, options, aligned=refine)
    check_format(format, family.headers, family.alphabet)
    leaves, start = leaves_of(family.tree, family.alphabet, family.sequences, aligned=refine)
    turned = [f"reverse-complemented {listed(family.reversed)}"] * bool(family.reversed)
    return replace(family, notes=family.notes + turned), leaves, start, is_estimated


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


def _apart(
    families: Sequence[Observed], pooled: Fit, given: Parameters, options: Options
) -> list[Fit]:
    """Each family's own indel values. The pooled substitution model has no bearing on them."""
    from ..fitting import choice

    model = pooled.model.with_values(
        dict.fromkeys(pooled.model.indel_values()) | given.indel_values()
    )
    alone = replace(options, threads=1, progress=None)

    def fit_one(n: int) -> Fit:
        family = families[n].with_lengths(np.array(branch_lengths(pooled.trees[n])))
        return choice.fit([family], model, alone, False, False)

    return ordered_map(fit_one, range(len(families)), options.threads)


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

"""The whole-family functions, from files or from text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..ehmm import Tree
from ..errors import EHMMError, InputError, ModelError
from ..history.gaps import DEFAULT_BEAM, check_beam
from ..history.observed import Observed
from ..history.results import Fit, Reconstruction, Score, Simulation
from ..inference.problem import Progress
from ..io.family import Family, family_of, own_tree, star_tree
from ..io.sequences import SequenceFile, as_sequences
from ..io.text import FilePath, describe_path
from ..models.alphabets import DNA
from ..models.lengths import with_minimum_length
from ..models.parameters import Parameters
from ..system.blas import one_blas_thread
from .composites import TreeLike, as_tree

type Sequences = FilePath | Mapping[str, str]
"""A file, or rows by name."""
_FIRST_GUESS = 0.1  # at a length that is missing, and is to be fitted


@one_blas_thread()
def score(
    alignment: Sequences,
    tree: TreeLike | None = None,
    model: Parameters | None = None,
    *,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool = False,
    clamp_lengths: bool = False,
) -> Score:
    """The likelihood of an alignment, summed over the ancestors that have no row.

    >>> score({"a": "AC-T", "b": "ACGT"}, "(a:0.1,b:0.2);").exact
    True
    """
    from ..history import scoring

    model = checked_model(model)
    observed, notes = _observe(alignment, tree, model, prune, missing_ends, clamp_lengths)
    return _with_notes(scoring.score(observed, model, beam), notes)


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
    missing_ends: bool = False,
    clamp_lengths: bool = False,
    progress: Progress | None = None,
) -> Reconstruction:
    """The best history of an alignment, with posteriors, events and `samples` others."""
    from ..fitting.ancestors import fit_and_reconstruct

    model = checked_model(model, beam, progress)
    observed, notes = _observe(alignment, tree, model, prune, missing_ends, clamp_lengths)
    result = fit_and_reconstruct(
        observed, model, samples=samples, seed=seed, beam=beam, progress=progress
    )
    return _with_notes(result, notes)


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
    missing_ends: bool = False,
    clamp_lengths: bool = False,
    threads: int = 1,
    progress: Progress | None = None,
) -> Fit:
    """One model for an alignment or a list of them, on one tree or a tree each."""
    from ..fitting import choice

    model = checked_model(model, beam, progress)
    each: list[Any] = list(alignments) if isinstance(alignments, list | tuple) else [alignments]
    given: list[Any] = list(trees) if isinstance(trees, list | tuple) else [trees]
    if not each or len(given) not in (1, len(each)):
        raise InputError(f"{len(given)} trees for {len(each)} alignments: give one, or one each")
    shared = [None if tree is None else tree_of(tree) for tree in given]
    families: list[Observed] = []
    notes: list[str] = []
    for n, alignment in enumerate(each):
        tree = shared[n % len(shared)]
        is_file = isinstance(alignment, str | PathLike)
        name = describe_path(alignment) if is_file else f"alignment {n + 1}"
        try:
            observed, own = _observe(
                alignment, tree, model, prune, missing_ends, clamp_lengths, fills_lengths=lengths
            )
        except EHMMError as error:
            if len(each) == 1 or name in str(error):
                raise
            raise type(error)(f"{name}: {error}", error.branch) from None
        if families and observed.alphabet != families[0].alphabet:
            raise InputError(
                f"{name} was read as {observed.alphabet.name}, and those before it as "
                f"{families[0].alphabet.name}: fit them apart, or give --alphabet"
            )
        families.append(observed)
        if model.stated_alphabet() is None:
            notes, own = notes or own[:1], own[1:]
        notes += [f"{name}: " * (len(each) > 1) + note for note in own]
    result = choice.fit(
        families,
        model,
        lengths=lengths,
        compare=compare,
        beam=beam,
        threads=threads,
        progress=progress,
    )
    return _with_notes(result, notes)


@one_blas_thread()
def align(
    sequences: Sequences,
    tree: TreeLike | None = None,
    model: Parameters | None = None,
    *,
    samples: int = 0,
    seed: int = 0,
    beam: int = DEFAULT_BEAM,
    prune: bool = False,
    missing_ends: bool = False,
    clamp_lengths: bool = False,
    threads: int = 1,
    progress: Progress | None = None,
) -> Reconstruction:
    """An alignment of unaligned sequences, reconstructed. Without a tree, one is estimated."""
    from ..aligning import aligner

    model, (contents, source) = checked_model(model, beam, progress), as_sequences(sequences)
    is_estimated = tree is None and contents.tree_text is None
    if is_estimated:
        star = _family(contents, source, star_tree(contents), model, False, False, aligned=False)
        named = {str(star.tree.names[n]): text for n, text in star.sequences.items()}
        tree = aligner.estimate_tree(named, star.alphabet, model)
    family = _family(contents, source, tree, model, prune, clamp_lengths, aligned=False)
    result = aligner.align(
        family.tree,
        family.alphabet,
        family.sequences,
        model,
        samples=samples,
        seed=seed,
        beam=beam,
        missing_ends=missing_ends,
        threads=threads,
        progress=progress,
    )
    notes = family.notes + ["estimated the tree by neighbour joining"] * is_estimated
    return _with_notes(replace(result, facts={"tree_estimated": is_estimated}), notes)


def simulate(
    tree: TreeLike, model: Parameters | None = None, *, seed: int = 0, length: int | None = None
) -> Simulation:
    """A history drawn from the model. `length` fixes the root's."""
    from ..history import simulation

    return simulation.simulate(tree_of(tree), checked_model(model), seed=seed, length=length)


def tree_of(tree: TreeLike) -> Tree:
    """As `compose` takes a tree, but a string that is plainly no Newick text names a file."""
    if isinstance(tree, str) and not tree.rstrip().endswith(";") and not tree.startswith("("):
        tree = Path(tree)
    if not isinstance(found := as_tree(tree), Tree):
        raise InputError(f"a tree must be Newick text, a path or a Tree, not {type(tree).__name__}")
    return found


def checked_model(
    model: object, beam: object = DEFAULT_BEAM, progress: object = None
) -> Parameters:
    check_beam(beam)
    if progress is not None and not callable(progress):
        raise EHMMError(f"progress must be a function of the share done, not {progress!r}")
    if model is not None and not isinstance(model, Parameters):
        raise ModelError(f"a model is Parameters(indel=..., subst=...), not {type(model).__name__}")
    return model or Parameters()


def _family(
    contents: SequenceFile,
    source: str,
    tree: TreeLike | None,
    model: Parameters,
    prune: bool,
    clamp_lengths: bool,
    aligned: bool,
) -> Family:
    found = own_tree(contents, source) if tree is None else tree_of(tree)
    alphabet = model.stated_alphabet()
    family = family_of(contents, found, source, alphabet=alphabet, prune=prune, aligned=aligned)
    has_uracil = family.alphabet == DNA and "U" in contents.records[0].row.upper()
    guess = f"read the sequences as {family.alphabet.name}" + ", with U for T" * has_uracil
    notes = [guess] * (alphabet is None) + family.notes
    checked = with_minimum_length(family.tree, 0.0) if clamp_lengths else family.tree
    return replace(family, tree=checked, notes=notes)


def _observe(
    alignment: Sequences,
    tree: TreeLike | None,
    model: Parameters,
    prune: bool,
    missing_ends: bool,
    clamp_lengths: bool,
    fills_lengths: bool = False,
) -> tuple[Observed, list[str]]:
    family = _family(*as_sequences(alignment), tree, model, prune, clamp_lengths, aligned=True)
    tree = family.tree
    if fills_lengths:
        labels = (_FIRST_GUESS if label is None else label for label in tree.labels)
        tree = Tree(tree.parents, labels, tree.names)
    observed = Observed.from_rows(tree, family.alphabet, family.sequences, missing_ends)
    return observed, family.notes


def _with_notes[Result: (Score, Fit, Reconstruction)](
    result: Result, notes: Sequence[str]
) -> Result:
    notes = [*notes, *result.notes]
    return (
        result._replace(notes=notes) if isinstance(result, Score) else replace(result, notes=notes)
    )

"""From what the user gives to a family that is ready to work on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..coding.glance import may_be_coding, sample_of
from ..ehmm import Tree
from ..errors import InputError
from ..history.ends import read_ends
from ..history.observed import Observed
from ..history.options import Options
from ..io.family import Family, family_of, own_tree, rooted_for
from ..io.sequences import SequenceFile, as_sequences
from ..io.text import FilePath
from ..io.token_rows import as_text, as_tokens, needs_lists, stand_in
from ..models.alphabets import DNA
from ..models.codons import Codons, codons
from ..models.lengths import (
    branch_lengths,
    with_minimum_length,
)
from ..models.parameters import Parameters
from .composites import TreeLike, as_tree

type Sequences = FilePath | Mapping[str, Sequence[str]]
"""A file, or rows by name. A row is text, or a list of tokens."""


def tree_of(tree: TreeLike) -> Tree:
    """As `compose` takes a tree, but a string that is plainly no Newick text names a file."""
    if isinstance(tree, str) and not tree.rstrip().endswith(";") and not tree.startswith("("):
        tree = Path(tree)
    if not isinstance(found := as_tree(tree), Tree):
        raise InputError(f"a tree must be Newick text, a path or a Tree, not {type(tree).__name__}")
    return found


def contents_of(sequences: Sequences, model: Parameters) -> tuple[SequenceFile, str]:
    """With a name for messages."""
    alphabet = model.stated_alphabet()
    if isinstance(sequences, Mapping):
        return as_sequences(as_text(sequences, alphabet))
    if alphabet is not None and needs_lists(alphabet):
        raise InputError(
            f"the {alphabet.name} alphabet has tokens of several characters, "
            "so give the sequences as a mapping from names to lists of tokens"
        )
    return as_sequences(sequences)


def matched_family(
    contents: SequenceFile,
    source: str,
    tree: TreeLike | None,
    model: Parameters,
    options: Options,
    aligned: bool,
) -> Family:
    found = own_tree(contents, source) if tree is None else tree_of(tree)
    alphabet, prune = model.stated_alphabet(), options.prune
    found = rooted_for(contents, found, options.outgroup, prune)
    if alphabet is not None and needs_lists(alphabet):
        read = stand_in(alphabet)
        family = family_of(contents, found, source, alphabet=read, prune=prune, aligned=aligned)
        rows: Any = {n: as_tokens(text, alphabet) for n, text in family.sequences.items()}
        family = replace(family, alphabet=alphabet, sequences=rows)
    else:
        family = family_of(contents, found, source, alphabet=alphabet, prune=prune, aligned=aligned)
    if family.alphabet == DNA or isinstance(family.alphabet, Codons):
        try:
            family = _in_frame(family if aligned else _on_one_strand(family), model, aligned)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    notes = ([_guess(family, contents)] if alphabet is None else []) + family.notes
    checked = with_minimum_length(family.tree, 0.0) if options.clamp_lengths else family.tree
    if options.keep_lengths:
        branch_lengths(checked)  # none may be missing
    return replace(family, tree=checked, notes=notes)


def _on_one_strand(family: Family) -> Family:
    from ..aligning.strands import on_one_strand

    names = {n: str(family.tree.names[n]) for n in family.sequences}
    texts, turned = on_one_strand({names[n]: text for n, text in family.sequences.items()})
    return replace(family, sequences={n: texts[name] for n, name in names.items()}, reversed=turned)


def _in_frame(family: Family, model: Parameters, aligned: bool) -> Family:
    """As codons, if the model says so or allows it."""
    stated = family.alphabet if isinstance(family.alphabet, Codons) else None
    # Records that are all given on one strand stay there, unless they are known to be genes.
    may_turn = not aligned and bool(stated or family.reversed)
    if not stated and not (
        model.allows_codons and may_be_coding(sample_of(family.tree, family.sequences), may_turn)
    ):
        return family
    from ..coding.reading import as_codons

    rows, notes, turned = as_codons(family.tree, family.sequences, stated, aligned, may_turn)
    family = replace(family, notes=[*family.notes, *notes])
    if rows is None:
        return family
    names = {n: str(family.tree.names[n]) for n in rows}
    reversed_ = [name for n, name in names.items() if (n in turned) != (name in family.reversed)]
    return replace(family, alphabet=stated or codons(), sequences=rows, reversed=reversed_)


def _guess(family: Family, contents: SequenceFile) -> str:
    if isinstance(family.alphabet, Codons):
        return "read the sequences as codons, being open reading frames; for bases, --alphabet dna"
    rows = (record.gapped.text for record in contents.records)
    has_uracil = family.alphabet == DNA and any("U" in row or "u" in row for row in rows)
    return f"read the sequences as {family.alphabet.name}" + ", with U for T" * has_uracil


def observed_family(
    alignment: Sequences, tree: TreeLike | None, model: Parameters, options: Options
) -> tuple[Observed, list[str], Mapping[str, str]]:
    """With the notes, and the leaves' headers."""
    family = matched_family(*contents_of(alignment, model), tree, model, options, aligned=True)
    observed = Observed.from_rows(family.tree, family.alphabet, family.sequences)
    return observed, family.notes + read_ends(observed, options.missing_ends), family.headers

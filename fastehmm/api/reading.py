"""From what the user gives to a family that is ready to work on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..ehmm import Tree
from ..errors import InputError
from ..history.ends import read_ends
from ..history.observed import Observed
from ..history.options import Options
from ..io.family import Family, family_of, own_tree, rooted_for
from ..io.sequences import SequenceFile, as_sequences
from ..io.text import FilePath
from ..models.alphabets import DNA
from ..models.lengths import (
    branch_lengths,
    with_minimum_length,
)
from ..models.parameters import Parameters
from .composites import TreeLike, as_tree

type Sequences = FilePath | Mapping[str, str]
"""A file, or rows by name."""


def tree_of(tree: TreeLike) -> Tree:
    """As `compose` takes a tree, but a string that is plainly no Newick text names a file."""
    if isinstance(tree, str) and not tree.rstrip().endswith(";") and not tree.startswith("("):
        tree = Path(tree)
    if not isinstance(found := as_tree(tree), Tree):
        raise InputError(f"a tree must be Newick text, a path or a Tree, not {type(tree).__name__}")
    return found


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
    family = family_of(contents, found, source, alphabet=alphabet, prune=prune, aligned=aligned)
    rows = (record.gapped.text for record in contents.records)
    has_uracil = family.alphabet == DNA and any("U" in row or "u" in row for row in rows)
    guess = f"read the sequences as {family.alphabet.name}" + ", with U for T" * has_uracil
    notes = [guess] * (alphabet is None) + family.notes
    checked = with_minimum_length(family.tree, 0.0) if options.clamp_lengths else family.tree
    if options.keep_lengths:
        branch_lengths(checked)  # none may be missing
    return replace(family, tree=checked, notes=notes)


def observed_family(
    alignment: Sequences, tree: TreeLike | None, model: Parameters, options: Options
) -> tuple[Observed, list[str], Mapping[str, str]]:
    """With the notes, and the leaves' headers."""
    family = matched_family(*as_sequences(alignment), tree, model, options, aligned=True)
    observed = Observed.from_rows(family.tree, family.alphabet, family.sequences)
    return observed, family.notes + read_ends(observed, options.missing_ends), family.headers

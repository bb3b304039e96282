"""The families that `fit` pools: files, rows, output directories, or directories of those."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import EHMMError, InputError
from ..history.observed import Observed
from ..history.options import Options
from ..io.collection import TreeFinder, family_names, is_tree_rule, result_folders, sequence_files
from ..io.summary import SUMMARY
from ..io.text import describe_path
from ..models.alphabets import DNA
from ..models.codons import Codons
from ..models.parameters import Parameters
from .reading import observed_family, tree_of


class Member(NamedTuple):
    alignment: Any
    tree: Any
    source: str
    """For messages."""
    place: Path
    """The file that it is named after. An output directory stands as a file beside itself."""
    saved_model: Parameters | None = None


def members_of(alignments: Any, trees: Any) -> list[Member]:
    """Each with its own tree, or `None` if its file must hold one."""
    each = list(alignments) if isinstance(alignments, list | tuple) else [alignments]
    given = list(trees) if isinstance(trees, list | tuple) else [trees]
    if not each or len(given) not in (1, len(each)):
        raise InputError(f"{len(given)} trees for {len(each)} alignments: give one, or one each")
    members = [
        member if (tree := given[n % len(given)]) is None else member._replace(tree=tree)
        for n, alignment in enumerate(each)
        for member in _members_in(alignment, n)
    ]
    if not any(map(is_tree_rule, given)):
        return members
    finder = TreeFinder([member.place for member in members])
    for n, (member, name) in enumerate(zip(members, names_of(members), strict=True)):
        if is_tree_rule(member.tree):
            members[n] = member._replace(
                tree=finder.find(os.fspath(member.tree), member.place, name)
            )
    return members


def input_files(alignments: Sequence[str], trees: Sequence[Path] | None) -> Iterator[Path]:
    for member in members_of(alignments, trees):
        yield from map(Path, filter(None, (member.alignment, member.tree)))
        if member.saved_model:
            yield Path(member.source, SUMMARY)


def names_of(members: Sequence[Member]) -> list[str]:
    return family_names([member.place for member in members])


def _members_in(alignment: Any, n: int) -> list[Member]:
    if not isinstance(alignment, str | os.PathLike):
        return [Member(alignment, None, name := f"alignment {n + 1}", Path(name))]
    if alignment == "-" or not os.path.isdir(alignment):
        return [Member(alignment, None, describe_path(alignment), Path(alignment))]
    if not (folders := result_folders(Path(alignment))):
        return [Member(file, None, str(file), file) for file in sequence_files(Path(alignment))]
    from ..io.saved import Saved

    return [
        Member(
            folder / "alignment.fa",
            folder / "tree.nwk",
            str(folder),
            Path(f"{os.path.abspath(folder)}.fa"),
            Saved(folder).model,
        )
        for folder in folders
    ]


def observed_members(
    members: Sequence[Member], model: Parameters, options: Options
) -> tuple[list[tuple[Observed, list[str]]], list[str]]:
    """Each with its own notes, all in one alphabet; and a note on that, if it was not stated."""
    # A tree that serves several families is read once, as standard input must be.
    distinct = {id(member.tree): member.tree for member in members if member.tree is not None}
    trees = {key: tree_of(tree) for key, tree in distinct.items()}
    members = [member._replace(tree=trees.get(id(member.tree))) for member in members]
    read = [_observed(member, model, options, len(members)) for member in members]
    alphabets = [observed.alphabet for observed, _ in read]
    if model.stated_alphabet() is not None:
        return read, []
    if len(set(alphabets)) > 1 and all(own == DNA or isinstance(own, Codons) for own in alphabets):
        read, _ = observed_members(members, model.with_values({"alphabet": "dna"}), options)
        return read, ["read the sequences as DNA, as not all are codons of one genetic code"]
    for member, alphabet in zip(members, alphabets, strict=True):
        if alphabet != alphabets[0]:
            raise InputError(
                f"{member.source} was read as {alphabet.name}, and those before it as "
                f"{alphabets[0].name}: fit them apart, or give --alphabet"
            )
    guesses = [own.pop(0) for m, (_, own) in zip(members, read, strict=True) if not m.saved_model]
    return read, guesses[:1]


def _observed(
    member: Member, model: Parameters, options: Options, count: int
) -> tuple[Observed, list[str]]:
    if member.saved_model and model.stated_alphabet() is None:
        model = member.saved_model  # of which only the alphabet counts
    try:
        return observed_family(member.alignment, member.tree, model, options)[:2]
    except EHMMError as error:
        if count == 1 or member.source in str(error):
            raise
        raise type(error)(f"{member.source}: {error}", error.branch) from None

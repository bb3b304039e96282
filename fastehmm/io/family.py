"""A tree and the sequences at its nodes, matched by name."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ..ehmm.prune import prune as prune_tree, surviving_nodes
from ..ehmm.tree import Tree
from ..errors import InputError, brief, listed
from ..history.gapped import Gapped, GappedRows
from ..models.alphabets import DNA, PROTEIN, Alphabet, guess_alphabet
from ..models.codons import Codons, triplets
from ..models.lengths import saturation_notes
from ..trees.clades import Names, checked_names
from ..trees.outgroup import on_outgroup
from .sequences import Record, SequenceFile, read_sequences
from .sequences.shorthand import spelt_out
from .text import BOTH_FROM_STANDARD_INPUT, FilePath, describe_path
from .trees import parse_tree, read_tree, without_marks

_GAPS = "-.~"
_STOP = "*"
_FEWEST_BASES, _SHARE_OF_BASES = 25, 0.95  # in a record that is no protein


@dataclass(frozen=True)
class Family:
    tree: Tree
    alphabet: Alphabet
    sequences: Mapping[int, str]
    """Residues, or aligned rows, by node, in preorder: every leaf, and any inner node observed."""
    notes: list[str]
    """What the user should be told about the input."""
    headers: Mapping[str, str]
    """By leaf's name, in the order of the records."""
    reversed: Sequence[str] = ()
    """The names of the records that were reverse-complemented."""


def read_family(
    sequence_path: FilePath,
    tree_path: FilePath | None,
    *,
    alphabet: Alphabet | None = None,
    prune: bool = False,
    aligned: bool = False,
    outgroup: Names | None = None,
) -> Family:
    """Read sequences and their tree; without `tree_path`, the one in their file.

    The alphabet is guessed unless given. `prune` drops the leaves that have no record.
    Gaps are stripped unless `aligned`. Branch lengths are left for `branch_lengths` to check.
    """
    source = describe_path(sequence_path)
    if tree_path is not None and os.fspath(sequence_path) == os.fspath(tree_path) == "-":
        raise InputError(BOTH_FROM_STANDARD_INPUT)
    contents = read_sequences(sequence_path)
    tree = read_tree(tree_path) if tree_path is not None else own_tree(contents, source)
    tree = rooted_for(contents, tree, checked_names(outgroup, "outgroup"), prune)
    family = family_of(contents, tree, source, alphabet=alphabet, prune=prune, aligned=aligned)
    notes, sequences = family.notes + saturation_notes(family.tree), dict(family.sequences)
    if isinstance(alphabet, Codons) and not aligned:
        sequences = {n: _gene(row, alphabet, family.tree.names[n]) for n, row in sequences.items()}
    return replace(family, sequences=sequences, notes=notes)


def _gene(bases: str, code: Codons, name: str | None) -> str:
    """Without its final stop, as a protein is without its star."""
    codons = triplets(bases)
    del codons[len(codons) - code.final_stops(codons) :]
    code.encode(codons, name)
    return "".join(codons)


def own_tree(contents: SequenceFile, source: str) -> Tree:
    if contents.tree_text is None:
        raise InputError(f"{source} holds no tree: pass one with --tree")
    return parse_tree(contents.tree_text, f"the tree in {source}")


def rooted_for(contents: SequenceFile, tree: Tree, outgroup: tuple[str, ...], prune: bool) -> Tree:
    """The old root stays a node if it has a record."""
    if outgroup:
        tree = without_marks(tree, contents.names())
    with_rows = {name for record in contents.records for name in (record.id, record.header)}
    return on_outgroup(tree, outgroup, skips_absent=prune, kept=with_rows)


def star_tree(contents: SequenceFile) -> Tree:
    """A leaf for each record, named by its header's first word unless two share one."""
    names = [record.id for record in contents.records]
    if len(set(names)) < len(names):
        names = [record.header for record in contents.records]
    return Tree([-1] + [0] * len(names), names=[None, *names])


def family_of(
    contents: SequenceFile,
    tree: Tree,
    source: str,
    *,
    alphabet: Alphabet | None,
    prune: bool,
    aligned: bool,
) -> Family:
    """As `read_family`, from what has been read. `source` names it in messages.

    Codons are checked as bases.
    """
    if isinstance(alphabet, Codons):
        bases = family_of(contents, tree, source, alphabet=DNA, prune=prune, aligned=aligned)
        return replace(bases, alphabet=alphabet)
    tree = without_marks(tree, contents.names())
    try:
        contents = spelt_out(contents, alphabet, aligned)
        if alphabet is None:
            alphabet = guess_alphabet(record.gapped.text for record in contents.records)
            if alphabet == PROTEIN:
                _refuse_nucleotides(contents.records)
        records = _match(contents.records, tree)
        absent = _leaves_without_records(tree, records, prune)
        if absent:
            renumbered = enumerate(surviving_nodes(tree, records))
            tree = prune_tree(tree, records)
            records = {new: records[old] for new, old in renumbered if old in records}
        headers = {str(tree.names[n]): records[n].header for n in records if not tree.children[n]}
        records = dict(sorted(records.items()))
        texts = {n: _row(records[n], tree, n, alphabet, aligned) for n in records}
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    notes = list(contents.notes)
    notes += [f"pruned the leaves without a sequence: {listed(absent)}"] if absent else []
    if not aligned:
        notes += _gap_notes(records, alphabet)
    notes += _sequence_notes(tree, texts)
    if not aligned or _gaps_of(alphabet) != _GAPS:
        return Family(tree, alphabet, texts, notes, headers)
    sequences = GappedRows({n: Gapped(texts[n], records[n].gapped.repeats) for n in records})
    return Family(tree, alphabet, sequences, notes, headers)


def _refuse_nucleotides(records: Iterable[Record]) -> None:
    """Among proteins, each of their letters would pass for an amino acid."""
    for record in records:
        text = record.gapped.text.upper()
        counts, residues = list(map(text.count, "ACGTUN")), len(text) - sum(map(text.count, _GAPS))
        if sum(counts) >= max(_FEWEST_BASES, _SHARE_OF_BASES * residues) and all(counts[:3]):
            raise InputError(
                f"{brief(record.id)} is DNA or RNA, and the other records are proteins. "
                "Translate it or remove it; if it is a protein, give --alphabet protein"
            )


class _NameIndex:
    """Some of a tree's nodes, by name and by name with underscores for spaces."""

    def __init__(self, tree: Tree, nodes: Iterable[int]) -> None:
        self.exact = self._by(tree, nodes, str)
        self._loose = self._by(tree, nodes, _underscored)

    @staticmethod
    def _by(tree: Tree, nodes: Iterable[int], key: Callable[[str], str]) -> dict[str, list[int]]:
        index = defaultdict(list)
        for n in nodes:
            if (name := tree.names[n]) is not None:
                index[key(name)].append(n)
        return dict(index)

    def inexact(self, record: Record) -> list[int] | None:
        return (
            self.exact.get(record.id)
            or self._loose.get(_underscored(record.header))
            or self._loose.get(_underscored(record.id))
        )


def _underscored(name: str) -> str:
    return name.replace(" ", "_")


def _match(records: Iterable[Record], tree: Tree) -> dict[int, Record]:
    leaves = _NameIndex(tree, tree.leaves)
    inner = _NameIndex(tree, [n for n, children in enumerate(tree.children) if children])
    matched: dict[int, Record] = {}
    strays = []
    for record in records:
        # A clade labelled `Homo` must not take `Homo sapiens` from the leaf `Homo_sapiens`.
        nodes = (
            leaves.exact.get(record.header)
            or inner.exact.get(record.header)
            or leaves.inexact(record)
            or inner.inexact(record)
        )
        if not nodes:
            strays.append(record.header)
        elif len(nodes) > 1:
            names = listed([tree.names[n] for n in nodes])
            raise InputError(f"the record {brief(record.header)} matches several nodes: {names}")
        elif (earlier := matched.setdefault(nodes[0], record)) is not record:
            raise InputError(
                f"the records {brief(earlier.header)} and {brief(record.header)} "
                f"both match the node {tree.names[nodes[0]]!r}"
            )
    if strays:
        absent = _leaves_without_records(tree, matched, allowed=True)
        hint = f" (leaves without a record: {listed(absent)})" if absent else ""
        raise InputError(f"no node of the tree is named {listed(strays)}{hint}")
    return matched


def _leaves_without_records(
    tree: Tree, records: dict[int, Record], allowed: bool
) -> list[str | None]:
    absent = [tree.names[leaf] for leaf in tree.leaves if leaf not in records]
    if absent and not allowed:
        raise InputError(
            f"no sequence for the tree's {'leaf' if len(absent) == 1 else 'leaves'} "
            f"{listed(absent)}; --prune drops such leaves"
        )
    return absent


@lru_cache(8)
def _gaps_of(alphabet: Alphabet) -> str:
    return "".join(gap for gap in _GAPS if gap not in alphabet)


def _with_gaps_as(mark: str, row: str, alphabet: Alphabet) -> str:
    for gap in _gaps_of(alphabet):
        if gap != mark and gap in row:
            row = row.translate({ord(gap): mark or None})
    return row


def _text(record: Record, alphabet: Alphabet) -> str:
    """The row, with its runs of gaps cut short if they are sure to be gaps."""
    return record.gapped.text if _gaps_of(alphabet) == _GAPS else record.row


def _row(record: Record, tree: Tree, n: int, alphabet: Alphabet, aligned: bool) -> str:
    row = _text(record, alphabet)
    ungapped = _with_gaps_as("", row, alphabet)
    residues = ungapped if _STOP in alphabet else ungapped.rstrip(_STOP)
    if aligned and tree.children[n] and not ungapped.strip("*?"):
        residues = ""  # stars for residues that are not known, as Historian writes ancestors
    try:
        alphabet.encode(
            residues.replace("?", alphabet.symbols[0]) if aligned else residues, tree.names[n]
        )
    except InputError as error:
        if ungapped == row:
            raise
        raise InputError(f"{error} (gaps are not counted)") from None
    return _with_gaps_as("-", row, alphabet) if aligned else residues


def _gap_notes(records: dict[int, Record], alphabet: Alphabet) -> Iterator[str]:
    rows = (_text(record, alphabet) for record in records.values())
    if gapped := sum(_with_gaps_as("", row, alphabet) != row for row in rows):
        yield f"stripped the gaps from {gapped} of {len(records)} sequences"


def _sequence_notes(tree: Tree, sequences: dict[int, str]) -> Iterator[str]:
    if empty := [tree.names[n] for n, residues in sequences.items() if not residues.strip("-")]:
        yield (
            f"{listed(empty)}: an empty sequence is read as having no residues; "
            "if it is missing data, remove the record and pass --prune"
        )
    if ancestors := [tree.names[n] for n in sequences if tree.children[n]]:
        yield f"read as observed ancestors, being named after inner nodes: {listed(ancestors)}"

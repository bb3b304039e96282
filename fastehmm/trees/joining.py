"""A tree for sequences that came without one: by neighbour joining."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import compress

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Booleans, Floats, Integers
from ..errors import InputError, MissingExtraError, TooLargeError, brief
from ..models.alphabets import Alphabet
from ..models.lengths import least_resolved
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from .distances import likeliest_distances, word_distances
from .rooting import from_edges, rooted

MOST_LEAVES = 10_000  # joining takes cubic time: some minutes for this many
MOST_COMPARISONS = 2e11  # pairs x residues, which is a quarter of an hour
_FEW_LEAVES = 100
_WAY_OUT = "Give a tree with --tree"


def tree_from_sequences(sequences: Mapping[str, Sequence[str]], alphabet: Alphabet) -> Tree:
    """A rough tree for unaligned sequences, from the words that they share."""
    residues = sum(map(len, sequences.values()))
    check_tree_size(len(sequences), residues, 96 * residues)
    symbols = [_plain(alphabet, sequence, name) for name, sequence in sequences.items()]
    return _joined(
        list(sequences), word_distances(symbols, len(alphabet)), residues / len(sequences)
    )


def tree_from_alignment(rows: Mapping[str, Sequence[str]], substitution: SubstitutionModel) -> Tree:
    """A tree from each pair's likeliest distance. Gaps and ambiguity codes are left out.

    >>> from fastehmm import jc69
    >>> tree = tree_from_alignment({"a": "ACGTA-", "b": "ACGTTC"}, jc69())
    >>> tree.names, round(tree.labels[1] + tree.labels[2], 2)
    ((None, 'a', 'b'), 0.23)
    """
    alphabet, width = substitution.alphabet, max(map(len, rows.values()), default=0)
    residues = sum(len(row) - row.count("-") for row in rows.values())
    check_tree_size(len(rows), residues, 3 * len(rows) * width)
    symbols = np.full((len(rows), width), len(alphabet), np.min_scalar_type(len(alphabet)))
    for n, (name, row) in enumerate(rows.items()):
        if len(row) != width:
            raise InputError(
                f"the row {brief(name)} has {len(row):,} columns, and another {width:,}"
            )
        known, residues_only = _without_gaps(row)
        symbols[n, known] = _plain(alphabet, residues_only, name)
    return _joined(list(rows), likeliest_distances(symbols, substitution), residues / len(rows))


def _without_gaps(row: Sequence[str]) -> tuple[Booleans, Sequence[str]]:
    """Where the row has a residue, and those residues."""
    if not isinstance(row, str):
        known = np.array([token not in ("-", "?") for token in row], bool)
        return known, list(compress(row, known))
    letters = np.frombuffer(row.encode("utf-32-le", "surrogatepass"), "<u4")
    return (letters != ord("-")) & (letters != ord("?")), row.replace("-", "").replace("?", "")


def _plain(alphabet: Alphabet, sequence: Sequence[str], name: str) -> Integers:
    return np.minimum(alphabet.encode(sequence, name), len(alphabet))


def check_tree_size(leaves: int, residues: int, text_bytes: int = 0) -> None:
    if not leaves:
        raise InputError("a tree needs at least one sequence")
    work = f"Estimating a tree for {leaves:,} sequences"
    if leaves > MOST_LEAVES:
        raise TooLargeError(f"{work} is past the limit of {MOST_LEAVES:,}. {_WAY_OUT}.")
    if leaves * residues / 2 > MOST_COMPARISONS:
        raise TooLargeError(
            f"{work} compares {leaves * residues / 2:.1e} pairs of residues, "
            f"and the limit is {MOST_COMPARISONS:.0e}. {_WAY_OUT}."
        )
    require_memory(20 * leaves**2 + text_bytes, work, _WAY_OUT)
    if leaves > _FEW_LEAVES and find_spec("skbio") is None:
        raise MissingExtraError(
            f"{work} needs scikit-bio, as there are over {_FEW_LEAVES}, and it is missing. "
            f"{_WAY_OUT}; or install fastehmm under Python 3.14, which brings it; "
            "or pip install scikit-bio, which may need HDF5's headers to compile."
        )


def _joined(names: Sequence[str], distances: Floats, sites: float) -> Tree:
    if len(names) == 1:
        return Tree([-1], names=names)
    shortest = least_resolved(sites)
    neighbours = from_edges([(a, b, max(float(t), shortest)) for a, b, t in _edges(distances)])
    return rooted(neighbours, names, shortest)


def _edges(distances: Floats) -> list[tuple[int, int, float]]:
    """Biopython joins a few leaves in less time than scikit-bio takes to import."""
    if len(distances) == 2:
        return [(0, 1, distances[0, 1])]
    return (_few_joined if len(distances) <= _FEW_LEAVES else _many_joined)(distances)


def _few_joined(distances: Floats) -> list[tuple[int, int, float]]:
    from Bio.Phylo.TreeConstruction import DistanceMatrix, DistanceTreeConstructor

    leaves = len(distances)
    lower = [row[: n + 1] for n, row in enumerate(distances.tolist())]
    tree = DistanceTreeConstructor().nj(DistanceMatrix(list(map(str, range(leaves))), lower))
    inner = tree.get_nonterminals()
    number = {id(node): leaves + n for n, node in enumerate(inner)}
    number |= {id(tip): int(tip.name) for tip in tree.get_terminals()}
    return [(number[id(c)], number[id(node)], c.branch_length) for node in inner for c in node]


def _many_joined(distances: Floats) -> list[tuple[int, int, float]]:
    from skbio import DistanceMatrix
    from skbio.tree import nj

    leaves = len(distances)
    tree = nj(
        DistanceMatrix(distances, list(map(str, range(leaves))), validate=False), inplace=True
    )
    number = {id(node): leaves + n for n, node in enumerate(tree.non_tips(include_self=True))}
    number |= {id(tip): int(tip.name) for tip in tree.tips()}
    below = tree.preorder(include_self=False)
    return [(number[id(node)], number[id(node.parent)], node.length) for node in below]

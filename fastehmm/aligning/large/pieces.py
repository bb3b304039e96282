"""The chain on a large tree, a piece at a time. A piece's root is a leaf of the piece above."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...ehmm import Tree
from ...ehmm.arrays import Bytes, Floats, Integers
from ...fitting.ancestors import fit_and_reconstruct
from ...history.options import Options
from ...history.spelling import GAP
from ...models.parameters import Parameters
from ...system.threads import ordered_map
from ..chain_stage import run_chain
from ..leaves import Leaves
from ..sampled import confidence_of
from ..start import progressive_start
from .ring import Ring

LEAVES_A_PIECE = 150  # to twice as many
_EFFORT, _NARROW_BEAM = 0.3, 10


class Piece(NamedTuple):
    columns: Mapping[int, Integers]
    """Of its leaves' residues, by their nodes in the whole tree."""
    chances: Floats
    """By column: the share of its pairs that are right."""
    root: Bytes
    """By column: the letter that the piece above sees, or a gap."""


def aligned_in_pieces(
    user: Leaves, given: Parameters, options: Options
) -> dict[str, tuple[Integers, Floats]]:
    """For each leaf: its residues' columns, and their reliabilities."""
    (leaves, places), pieces = user.on_working_tree(), dict[int, Piece]()
    (first, *rest), *later = waves = _waves(leaves.tree)
    tops = {top for wave in waves for top in wave}
    own = replace(options, effort=max(_EFFORT * options.effort, 0.1), beam=_NARROW_BEAM)
    own = replace(own, threads=1, progress=None, outgroup=(), missing_ends=False)

    def align(top: int, model: Parameters) -> Parameters:
        nodes = _nodes_of(leaves.tree, top, tops)
        below = {n: pieces[n].root[pieces[n].root != GAP] for n in nodes[1:] if n in tops}
        pieces[top], model = _aligned(_cut_out(leaves, nodes, below), model, own)
        options.report(len(pieces) / len(tops))
        return model

    fitted = align(first, given)
    for wave in rest, *later:
        ordered_map(lambda top: align(top, fitted), wave, options.threads)
    found = _laid_out(pieces)
    return {user.key(n): found[places[n]] for n in user.letters}


def _waves(tree: Tree) -> list[list[int]]:
    """The pieces' roots. Those of a wave need only the waves before it."""
    sizes, levels = [int(not own) for own in tree.children], [0] * len(tree)
    waves = defaultdict(list)
    for n in reversed(range(len(tree))):
        if sizes[n] >= LEAVES_A_PIECE or not n:
            waves[levels[n]].append(n)
            sizes[n], levels[n] = 1, levels[n] + 1
        if n:
            sizes[parent := tree.parents[n]] += sizes[n]
            levels[parent] = max(levels[parent], levels[n])
    return [waves[level] for level in sorted(waves)]


def _nodes_of(tree: Tree, top: int, tops: set[int]) -> list[int]:
    nodes, n = [top], top + 1
    while n < tree.subtree_ends[top]:
        nodes.append(n)
        n = tree.subtree_ends[n] if n in tops else n + 1
    return nodes


def _cut_out(whole: Leaves, nodes: list[int], below: dict[int, Bytes]) -> Leaves:
    """Each node is named by its number in the whole tree."""
    place, tree = {n: k for k, n in enumerate(nodes)}, whole.tree
    parents = [place.get(tree.parents[n], -1) for n in nodes]
    piece = Tree(parents, [None, *(tree.labels[n] for n in nodes[1:])], map(str, nodes))
    own = {n: whole.letters[n] for n in nodes if n in whole.letters} | below
    return Leaves(piece, whole.spelling, {place[n]: own[n] for n in sorted(own)})


def _aligned(leaves: Leaves, given: Parameters, options: Options) -> tuple[Piece, Parameters]:
    if not leaves.residues:
        nothing = {int(leaves.key(n)): np.empty(0, np.int32) for n in leaves.letters}
        return Piece(nothing, np.empty(0), np.empty(0, np.uint8)), given
    start = progressive_start(leaves, given, options, estimate=False)
    columns = (chain := run_chain(start, given, options)).consensus()
    family = start.family._replace(observed=start.leaves.aligned(columns))
    result = fit_and_reconstruct(family, given, options)
    # Whether a residue of one child was gained or lost is for the piece above to say.
    root = np.full(result.history.width, GAP, np.uint8)
    for own, letters in map(result.history.cells.row, (*leaves.tree.children[0], 0)):
        root[own[letters != GAP]] = letters[letters != GAP]
    by_node = {int(key): own.astype(np.int32) for key, own in columns.items()}
    return Piece(by_node, confidence_of(columns, chain).pairs, root), result.model


def _laid_out(pieces: dict[int, Piece]) -> dict[int, tuple[Integers, Floats]]:
    """A residue's reliability is the product of its column's chances, in each piece that has it."""
    ring, width = Ring(), np.count_nonzero(pieces[0].root != GAP)
    found: dict[int, tuple[Any, Any]] = {0: (ring.first(int(width)), np.ones(width, np.float32))}
    for top in sorted(pieces):
        (known, above), (columns, chances, root) = found.pop(top), pieces.pop(top)
        numbers, chances = ring.numbered(root != GAP, known), chances.astype(np.float32)
        chances[root != GAP] *= above
        found |= {n: (numbers[own], chances[own]) for n, own in columns.items()}
    columns_by_number = ring.columns()
    for numbers, _ in found.values():
        columns_by_number.take(numbers, out=numbers)
    return found

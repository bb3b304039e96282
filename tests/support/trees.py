"""How far an estimated tree is from the true one."""

import numpy as np

from fastehmm.trees.joining import tree_from_alignment


def clades(tree):
    """The leaves' names below each node."""
    below = (range(n, end) for n, end in enumerate(tree.subtree_ends))
    return [frozenset(tree.names[n] for n in nodes if not tree.children[n]) for nodes in below]


def split_lengths(tree):
    """The branches of the unrooted tree, each known by the leaves on its two sides."""
    (everyone, *sides), found = clades(tree), {}
    for side, length in zip(sides, tree.labels[1:], strict=True):
        split = frozenset([side, everyone - side])
        found[split] = found.get(split, 0) + length
    return found


def splits(tree):
    return {split for split in split_lengths(tree) if min(map(len, split)) > 1}


def split_error(truth, tree):
    """The share of true inner branches that are missed. For binary trees, Robinson and Foulds's."""
    return len(splits(truth) - splits(tree)) / len(splits(truth))


def length_error(truth, tree):
    """The sum of the branches' errors, over the true total. A missing branch has the length 0."""
    true, found = split_lengths(truth), split_lengths(tree)
    return sum(abs(true.get(s, 0) - found.get(s, 0)) for s in true | found) / sum(true.values())


def has_true_root(truth, tree):
    return clades(tree)[1] in [clades(truth)[n] for n in truth.children[0]]


def joined_tree(rows, substitution, threads=1):
    alphabet, size = substitution.alphabet, len(substitution.alphabet)
    symbols = [alphabet.encode(row.replace("-", "?")).clip(max=size) for row in rows.values()]
    return tree_from_alignment(list(rows), np.array(symbols, np.uint8), substitution, threads)

"""One call from a tree and a model to an EHMM."""

import os
from collections.abc import Callable
from typing import Any

from ..ehmm import EHMM, Transducer, Tree
from ..ehmm.tree import describe_branch
from ..errors import ModelError
from ..io.trees import parse_tree, read_tree
from ..models.catalogue import indel_model
from ..models.indels import IndelModel
from ..models.lengths import branch_lengths

type TreeLike = Tree | str | os.PathLike[str]


def as_tree(tree: TreeLike) -> Tree:
    """A `Tree` as it is, a string as Newick text, and a `Path` as a file."""
    if isinstance(tree, str):
        return parse_tree(tree)
    return read_tree(tree) if isinstance(tree, os.PathLike) else tree


def compose(
    tree: TreeLike,
    model: IndelModel | str | Callable[[Any], Transducer] = "tkf92",
    root: Transducer | None = None,
) -> EHMM:
    """Put a transducer on each branch of a tree: Newick text, a `Path` or a `Tree`.

    `model` is an indel model, its name, or any function from a branch's label to a
    transducer. `root` replaces the model's own root, and a function needs one.

    >>> compose("(a:0.1,b:0.2);", "tkf91")
    <joint EHMM: 3 branches, 2 leaves, 12 states>
    """
    tree = as_tree(tree)
    if not isinstance(tree, Tree):
        raise ModelError(f"tree must be Newick text, a Path or a Tree, not {type(tree).__name__}")
    if isinstance(model, str):
        model = indel_model(model)
    if isinstance(model, IndelModel):
        root = model.root() if root is None else root
        return EHMM(tree, [root, *_branches(tree, model.branch, branch_lengths(tree))])
    if not callable(model):
        raise ModelError("model must be an indel model, its name or a function of a branch label")
    if root is None:
        raise ModelError("a function of a branch label needs root=, the root's transducer")
    return EHMM(tree, [root, *_branches(tree, model, tree.labels)])


def _branches(
    tree: Tree, make: Callable[[Any], Transducer], labels: tuple[Any, ...]
) -> list[Transducer]:
    made: dict[object, Transducer] = {}
    transducers = []
    for n, label in enumerate(labels[1:], 1):
        key = (type(label), label) if isinstance(label, (float, int, str)) else n
        try:
            if key not in made:
                made[key] = make(label)
        except ModelError as error:
            raise ModelError(f"{describe_branch(tree, n)}: {error}", n) from None
        transducers.append(made[key])
    return transducers

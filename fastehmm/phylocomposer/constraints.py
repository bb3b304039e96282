"""Prints the constrained and unconstrained subtrees, and what fixed paths imply."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..ehmm.arrays import Integers
from ..errors import InputError, ModelError
from ..inference.history import History
from ..models.emissions import Tables
from .bits import score
from .composition import Composition
from .echo import profile_lines
from .nesting import nested_name
from .peeling import IMPOSSIBLE, Peeled
from .subtrees import hinges, restricted, subtrees, with_singleton


def subtree_forms(composition: Composition, with_columns: bool, indent: str = "") -> Iterator[str]:
    joints = hinges(composition)
    for subtree in sorted(subtrees(composition), key=lambda each: each.constrained):
        part = replace(composition, branches=tuple(restricted(composition, subtree.nodes)))
        hangs = (subtree.nodes[0] in composition.paths) != subtree.constrained
        yield f"{indent}({'' if subtree.constrained else 'un'}constrained-subtree"
        for node in subtree.nodes if subtree.constrained else ():
            if node in joints:
                yield f"\n (profile {composition.branches[node].tape})"
        names = [branch.name for branch in part.branches]
        shape = nested_name(part.tree, ["", *names[1:]])[1:-1] if hangs else None
        yield f"\n (branch {shape or nested_name(part.tree, names)})"
        if subtree.constrained and with_columns:
            yield from _alignment(_rooted(part) if hangs else part)
        yield ")\n"


def _rooted(part: Composition) -> Composition:
    """With a root path that inserts what the branches below absorb."""
    root, first, *rest = part.branches
    length = sum(first.transducer.states[state].type != "I" for state in first.path or ())
    return replace(part, branches=(with_singleton(part, root, length), first, *rest))


def fixed_history(composition: Composition) -> History:
    """The history of a fully constrained composition, possible or not, without its sequences."""
    paths: list[Integers] = [np.array(path, np.intp) for path in composition.paths.values()]
    return History(Tables(composition.ehmm, composition.emissions), {}, paths)


def _alignment(part: Composition) -> Iterator[str]:
    steps: dict[int, list[tuple[str, str, str]]] = {}
    for branch, columns in zip(part.branches, fixed_history(part).columns, strict=True):
        for state, column in zip(branch.path or (), columns.tolist(), strict=True):
            step = branch.name, branch.transducer.states[state].name, branch.tape
            steps.setdefault(column, []).append(step)
    yield "\n (alignment"
    for column, moved in sorted(steps.items()):
        yield f"\n  (column (id {column + 1})"
        yield from (f"\n   (transition (branch {name}) (to {to}))" for name, to, _ in moved)
        yield f"\n   (type ({' '.join(tape for _, _, tape in moved)})))"
    yield ")"


def old_path_score(composition: Composition) -> Iterator[str]:
    """If every unconstrained branch has an `old-state`, the score of the paths together."""
    old = {n: b.old_path for n, b in enumerate(composition.branches) if b.old_path is not None}
    if old and len(paths := composition.paths | old) == len(composition.branches):
        log_weight = composition.model.log_likelihood(composition.sequences, paths=paths)
        yield f"\n{score('old-path-bits', log_weight)}\n"


def reconstructions(whole: Composition, peeled: Peeled) -> Iterator[str]:
    wanted = {n: branch.tape for n, branch in enumerate(whole.branches) if branch.reconstruct}
    if not wanted:
        return
    for branch in whole.branches:
        if branch.path is None:
            raise InputError(
                f"(reconstruct) needs a (state ...) path on every branch: {branch.name} has none"
            )
    if peeled.log_weight == -math.inf:
        raise ModelError(f"cannot reconstruct: {IMPOSSIBLE}")
    history = whole.model.viterbi(whole.sequences, paths=whole.paths)
    for n, tape in wanted.items():
        lines = [f"(name {tape})", *profile_lines(whole, history.residue_posteriors(n))]
        yield "\n ".join(["(reconstruct", *lines]) + ")\n"

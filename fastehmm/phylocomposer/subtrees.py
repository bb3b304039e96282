"""Cuts a tree where constrained and unconstrained branches meet."""

from dataclasses import replace
from typing import NamedTuple

from .branches import Branch
from .composition import Composition
from .transducers import LabelledTransducer, State

_SINGLETON_STATES = (State("*E", "E"), State("*S", "S"), State("*I", "I"), State("*W", "W"))
_SINGLETON_STEPS = dict.fromkeys([(1, 2), (1, 3), (2, 2), (2, 3), (3, 0)], "")
_SINGLETON_INSERT = 2


class Subtree(NamedTuple):
    """Connected branches of one kind. `nodes` starts with the one that they hang from, if any."""

    constrained: bool
    nodes: list[int]


def subtrees(composition: Composition) -> list[Subtree]:
    found: list[Subtree] = []
    holding: dict[tuple[int, bool], Subtree] = {}
    for n, branch in enumerate(composition.branches):
        constrained = branch.path is not None
        if (branch.parent, constrained) not in holding:
            found.append(Subtree(constrained, [branch.parent] if n else []))
            holding[branch.parent, constrained] = found[-1]
        holding[n, constrained] = holding[branch.parent, constrained]
        holding[n, constrained].nodes.append(n)
    return found


def hinges(composition: Composition) -> set[int]:
    """The nodes that touch branches of both kinds."""
    fixed = composition.paths
    parents = enumerate(composition.tree.parents)
    return {parent for n, parent in parents if n and (n in fixed) != (parent in fixed)}


def restricted(composition: Composition, nodes: list[int]) -> list[Branch]:
    """The branches to connected nodes, as a tree of their own."""
    number = {node: k for k, node in enumerate(nodes)}
    branches = (composition.branches[node] for node in nodes)
    return [replace(branch, parent=number.get(branch.parent, -1)) for branch in branches]


def with_singleton(composition: Composition, branch: Branch, length: int) -> Branch:
    """The branch, made to insert any `length` residues with the weight 1."""
    singleton = LabelledTransducer("*SINGLETON", _SINGLETON_STATES, _SINGLETON_STEPS)
    while composition.transducers.get(singleton.name, singleton) != singleton:
        singleton = replace(singleton, name=singleton.name + "+")
    return replace(branch, transducer=singleton, path=(_SINGLETON_INSERT,) * length, old_path=None)

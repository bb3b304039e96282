"""The composition that is left when constrained branches are folded into profiles."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from .branches import DEFAULT_INPUT
from .composition import Composition
from .subtrees import hinges, restricted, with_singleton

IMPOSSIBLE = "the constrained paths and their sequences have probability zero"


class Peeled(NamedTuple):
    """A path's weight in the whole tree is that in `composition`, times exp(`log_weight`).

    If every branch is constrained, or none, the composition is the whole one.
    """

    composition: Composition
    log_weight: float


def peel(whole: Composition) -> Peeled:
    if not whole.paths:
        return Peeled(whole, 0.0)
    folding = whole.model.fold(whole.sequences, whole.paths)
    log_weight = folding.log_weight
    if whole.is_fully_constrained:
        return Peeled(whole, log_weight)

    branches, joints = restricted(whole, folding.nodes), hinges(whole)
    for k, node in enumerate(folding.nodes):
        if (folded := folding.profiles[k]) is None:
            continue
        if log_weight == -math.inf or not folded.any(axis=1).all():
            raise ModelError(IMPOSSIBLE)
        shown = branches[k].profile
        if shown is None or node in joints:
            shown = folded / folded.sum(axis=1, keepdims=True)
        log_weight += float((np.log(folded.max(axis=1)) - np.log(shown.max(axis=1))).sum())
        branches[k] = replace(branches[k], profile=shown)
        if node in whole.paths:
            branches[k] = with_singleton(whole, branches[k], len(shown))
    root = branches[0]
    branches[0] = replace(root, above=DEFAULT_INPUT, name=f"{DEFAULT_INPUT}:{root.tape}")
    transducers = {**whole.transducers, root.transducer.name: root.transducer}
    return Peeled(Composition(whole.tokens, transducers, whole.values, tuple(branches)), log_weight)

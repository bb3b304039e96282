"""Draws a path and a sequence for every branch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError, ModelError
from ..inference.model import Model
from ..inference.observations import INPUT
from .composition import Composition


def simulate(composition: Composition, seed: int) -> Composition:
    """Each branch is drawn given the sequence above it, so the tree may be of any size."""
    if composition.paths or any(each.profile is not None for each in composition.branches):
        raise InputError("cannot simulate: the file already gives sequences or state paths")
    alphabet = composition.emissions.alphabet
    models: dict[str, Model] = {}
    drawn: dict[int, Sequence[str]] = {INPUT: []}
    branches = []
    seeds = np.random.SeedSequence(seed).generate_state(len(composition.branches), np.uint64)
    for n, (branch, stream) in enumerate(zip(composition.branches, seeds.tolist(), strict=True)):
        if (name := branch.transducer.name) not in models:
            models[name] = replace(composition, branches=(replace(branch, parent=-1),)).model
        try:
            (history,) = models[name].sample({INPUT: drawn[branch.parent]}, seed=stream)
        except ModelError as error:
            raise ModelError(f"cannot simulate the branch {branch.name}: {error}", n) from None
        row = zip(history.alignment()[0], history.present[0], strict=True)
        drawn[n] = [token for token, present in row if present]
        profile = alphabet.profiles[alphabet.encode(drawn[n])]
        path = tuple(history.paths[0].tolist())
        branches.append(replace(branch, path=path, old_path=None, profile=profile))
    return replace(composition, branches=tuple(branches))

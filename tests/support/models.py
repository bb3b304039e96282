"""Trees and models that several test files use."""

from random import Random

import fastehmm
from fastehmm.testing.cases import Case, random_parents, random_transducer, random_types

TKF91 = fastehmm.TKF91(0.04, 0.05)
TKF92 = fastehmm.TKF92(0.04, 0.05, 0.6)
H20 = fastehmm.H20(0.04, 0.05, 0.5, 0.6, root_length=4)
AFFINE = fastehmm.Affine(0.04, 0.05, 0.5, 0.6, root_length=4)
MODELS = {model.name: model for model in (TKF91, TKF92, H20, AFFINE)}


def balanced(leaves):
    parents, pending = [], [(-1, leaves)]
    while pending:
        parent, size = pending.pop()
        parents.append(parent)
        if size > 1:
            pending += [(len(parents) - 1, size // 2), (len(parents) - 1, size - size // 2)]
    return parents


def ladder(leaves):
    return [-1, *(n - n % 2 for n in range(2 * leaves - 2))]


def star(leaves):
    return [-1] + [0] * leaves


def built(parents, model=TKF91):
    """An EHMM whose branches differ in length."""
    lengths = [0.1 + 0.07 * (n % 11) for n in range(len(parents))]
    return fastehmm.compose(fastehmm.Tree(parents, lengths), model)


def in_backend(backend, ehmm):
    specs = tuple((t.types, t.weights) for t in ehmm.transducers)
    return Case(ehmm.tree.parents, specs).build(backend)


def small_case(seed, most_branches=4, lacking=0.0, scale=1.0, joint=None):
    """A model small enough to list. Each type of state is left out with chance `lacking`."""
    rng = Random(seed)
    branches = rng.randint(1, most_branches)
    zeros = rng.choice([0, 0.2, 0.4])
    transducers = []
    for n in range(branches):
        is_joint = n == 0 and (rng.random() < 0.5 if joint is None else joint)
        types = random_types(rng, rng.choice([1, 2]), is_joint)
        kept = "SE" + "".join(letter for letter in "WMDI" if rng.random() >= lacking)
        types = "".join(letter for letter in types if letter in kept)
        transducers.append(random_transducer(rng, types, zeros, scale))
    return Case(random_parents(rng, branches), tuple(transducers))

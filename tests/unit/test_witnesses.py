"""What another history says of a reconstruction, against the same worked out cell by cell."""

import itertools

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from fastehmm.aligning.witnesses import NEARBY, Witnesses
from support.accuracy import residue_mask, unaligned
from support.alignments import random_tree

MODEL = Parameters(indel="h20", ins_rate=0.08, del_rate=0.08, extension=0.6, subst="hky")


def distance(tree, first, second):
    def line(n):
        return {n} | line(tree.parents[n]) if n else set()

    return sum(tree.labels[n] for n in line(first) ^ line(second))


def plain_verdicts(result, other):
    tree, names = result.history.tree, result.history.names
    own = residue_mask(result.history, names)
    other = other[:, other[list(tree.leaves)].any(axis=0)]

    def there(n, column):
        holders = [leaf for leaf in tree.leaves if own[leaf, column]]
        leaf = min(holders, key=lambda leaf: distance(tree, n, leaf))
        return np.flatnonzero(other[leaf])[own[leaf, :column].sum()]

    exact, nearby = [], []
    for event in result.events:
        n, sign = names.index(event.node), 1 if event.kind == "insertion" else -1
        above = tree.parents[n]
        span = range(event.first, event.last + 1)
        columns = [there(n if sign > 0 else above, c) for c in span if own[n, c] != own[above, c]]
        steps, change = np.flatnonzero(other[n] | other[above]), 1 * other[n] - other[above]
        runs = [list(run) for kind, run in itertools.groupby(steps, change.item) if kind == sign]
        exact.append(sorted(columns) in runs)
        places = steps.searchsorted(columns)
        near = steps[max(places.min() - NEARBY, 0) : places.max() + NEARBY + 1]
        nearby.append(sign in change[near])
    ancestors = [n for n, children in enumerate(tree.children) if children]
    present = [other[n, there(n, c)] for n in ancestors for c in result.history.cells.row(n)[0]]
    return exact, nearby, present


@pytest.mark.parametrize("seed", range(3))
def test_verdicts_are_those_worked_out_plainly(seed):
    truth = fastehmm.simulate(random_tree(6, seed, 0.2), MODEL, seed=seed, length=150).history
    result = fastehmm.align(unaligned(truth.leaves()), truth.tree, MODEL, keep_lengths=True)
    mask = residue_mask(truth, result.history.names)
    witnesses = Witnesses(result.history, result.events)
    found = witnesses.verdicts([(list(map(np.flatnonzero, mask)), mask.shape[1])])
    for own, expected in zip(found, plain_verdicts(result, mask), strict=True):
        assert set(expected) == {False, True}
        assert own.tolist() == expected

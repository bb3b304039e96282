"""The chain behind `align`, against the exact engine and against simulated truth."""

import itertools

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from support.accuracy import residue_mask, unaligned
from support.alignments import BUILT_IN, random_tree

SEQUENCES = {"a": "ACGGT", "b": "AGT", "c": "CCGTA", "d": "AT"}
TREES = {
    "pair": "(a:0.3,b:0.4);",
    "star": "(a:0.2,b:0.3,c:0.4);",
    "rooted": "((a:0.2,b:0.3):0.15,c:0.4);",
    "one child": "((a:0.2):0.1,b:0.4);",
    "four": "((a:0.2,b:0.3):0.15,(c:0.3,d:0.2):0.1);",
}
HKY = fastehmm.hky(3, [0.1, 0.2, 0.3, 0.4])


def pair_frequencies(samples, first, second):
    counts = np.zeros((len(SEQUENCES[first]), len(SEQUENCES[second])))
    for rows in samples:
        mask = residue_mask(rows, [first, second])
        counts[tuple(mask.cumsum(axis=1)[:, mask.all(axis=0)] - 1)] += 1
    return counts / len(samples)


@pytest.mark.parametrize(
    ("shape", "indel", "subst"),
    [
        *((shape, indel, HKY) for shape in ("pair", "star", "rooted") for indel in BUILT_IN),
        ("rooted", BUILT_IN[0], HKY.with_gamma(0.5, 2)),
        ("one child", BUILT_IN[1], HKY),
        ("four", BUILT_IN[0], HKY),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_frequencies_are_the_exact_posteriors(shape, indel, subst):
    tree = fastehmm.parse_tree(TREES[shape])
    sequences = {tree.names[n]: SEQUENCES[tree.names[n]] for n in tree.leaves}
    exact = fastehmm.Model(fastehmm.compose(tree, indel), subst).posteriors(sequences, threshold=0)
    model = Parameters(indel=indel, subst=subst)
    samples = fastehmm.align(sequences, tree, model, samples=1500).samples
    for pair in itertools.combinations(sequences, 2):
        expected = exact.pairs(*pair).toarray()
        assert ((expected > 0.15) & (expected < 0.85)).any()  # so there is something to get wrong
        assert pair_frequencies(samples, *pair) == pytest.approx(expected, abs=0.05)


def test_column_confidences_are_calibrated():
    model = Parameters(indel="h20", ins_rate=0.06, del_rate=0.06, extension=0.6, subst="hky")
    stated, right = [], []
    for seed in range(4):
        truth = fastehmm.simulate(random_tree(6, seed, 0.15), model, seed=seed, length=400).history
        leaves = truth.leaves()
        result = fastehmm.align(unaligned(leaves), truth.tree, samples=40)
        true, found = (residue_mask(rows, leaves) for rows in (leaves, result.history))
        true_columns = {column.tobytes() for column in (true * true.cumsum(axis=1)).T}
        right += [column.tobytes() in true_columns for column in (found * found.cumsum(axis=1)).T]
        stated += result.confidence.columns.tolist()
        assert result.confidence.r_hat < 1.3
    stated, right = np.array(stated), np.array(right)
    for low, high in [(0, 0.4), (0.4, 0.8), (0.8, 1.1)]:
        chosen = (stated >= low) & (stated < high)
        assert chosen.sum() > 100
        assert right[chosen].mean() == pytest.approx(stated[chosen].mean(), abs=0.08)

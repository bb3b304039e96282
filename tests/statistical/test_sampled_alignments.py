"""The chain behind `align`, against the exact engine and against simulated truth."""

import itertools

import numpy as np
import pytest

import fastehmm
from fastehmm import ModelError, Parameters
from fastehmm.ehmm.transducer import MAY_GO_TO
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
MIXTURE = fastehmm.IndelMixture(0.5, 0.6, 0.1, 0.2, 5, long_share=0.4, long_extension=0.7)
FLANKED = fastehmm.Flanked(BUILT_IN[2], probability=0.6, extension=0.6, length=4)


class TwoInserts(fastehmm.IndelModel):
    """The manual's example, with more gaps."""

    name = "two inserts"

    def branch(self, length):
        gap = 1 - np.exp(-0.5 * length)
        leave = [0, 0, 1 - gap, 0, 0, gap / 2, gap / 2]
        wait = [0, 1, 0, 1 - gap, gap, 0, 0]
        extend = [[0, 0, 0.5, 0, 0, 0.5, 0], [0, 0, 0.2, 0, 0, 0, 0.8]]
        return fastehmm.Transducer("SEWMDII", [leave, [0] * 7, wait, leave, leave, *extend])

    def root(self):
        return fastehmm.TKF91(0.9, 1).root()


class Tangled(fastehmm.IndelModel):
    """Random weights, a choice of waits, many gaps, and insert states that must take turns."""

    name = "tangled"

    def branch(self, length):
        return self._drawn("DWSMIWE" + "MII" * (length < 1.2))

    def root(self):
        return self._drawn("ISWEI")

    def _drawn(self, types):
        allowed = np.array([[target in MAY_GO_TO[source] for target in types] for source in types])
        weights = allowed * np.random.default_rng(3).random(allowed.shape) ** 2
        weights *= [{"D": 8, "I": 4 if types.count("I") == 3 else 0.5}.get(t, 1) for t in types]
        np.fill_diagonal(weights, 0)
        return fastehmm.Transducer(types, weights / weights.sum(axis=1, keepdims=True).clip(1e-9))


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
        ("star", TwoInserts(), HKY),
        ("rooted", TwoInserts(), HKY),
        ("rooted", MIXTURE, HKY),
        ("one child", FLANKED, HKY),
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


@pytest.mark.parametrize("indel", [MIXTURE, Tangled()], ids=lambda indel: indel.name)
def test_an_ancestor_has_its_exact_distribution_of_lengths(indel):
    """Residues that no leaf has, and the loops among their states, show only here."""
    tree, sequences = fastehmm.parse_tree("((a:1.5,b:2)x:1)r;"), {"a": "ACG", "b": "AT"}
    exact = fastehmm.Model(fastehmm.compose(tree, indel), HKY)
    logs = np.array([exact.log_likelihood(sequences | {"x": "N" * size}) for size in range(12)])
    expected = np.exp(logs - exact.log_likelihood(sequences))
    assert expected.max() < 0.8
    model = Parameters(indel=indel, subst=HKY)
    samples = fastehmm.align(sequences, tree, model, samples=1000, keep_lengths=True).samples
    counts = np.bincount([len(rows["x"].replace("-", "")) for rows in samples], minlength=12)
    assert counts[:12].cumsum() / len(samples) == pytest.approx(expected.cumsum(), abs=0.05)


@pytest.mark.parametrize("inserts", [14, 60])
def test_a_transducer_too_large_for_the_moves_is_refused_before_any_work(inserts):
    class Large(TwoInserts):
        def branch(self, length):
            leave = [0, 0, 0.9, *[0] * inserts, *[0.1 / inserts] * inserts]
            wait = [0, 1, 0, *[1 / inserts] * inserts, *[0] * inserts]
            rows = [leave, [0] * len(wait), wait, *[leave] * 2 * inserts]
            return fastehmm.Transducer("SEWM" + "D" * (inserts - 1) + "I" * inserts, rows)

    model, message = Parameters(indel=Large()), "too large to align with.*the limit is 2,048"
    with pytest.raises(ModelError, match=message):
        fastehmm.align(SEQUENCES, model=model, progress=pytest.fail)
    with pytest.raises(ModelError, match=message):
        fastehmm.align_many(["no such file"], "nowhere", model)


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

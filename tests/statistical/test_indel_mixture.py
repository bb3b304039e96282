"""The mixture of short and long gaps: against `reference`, and the process that it approximates."""

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import H20, IndelMixture, Parameters
from fastehmm.models.events import events_per_site
from fastehmm.reference import indels
from support.alignments import matrix_of, random_alignment, random_tree

MIXED = IndelMixture(0.04, 0.05, 0.2, 0.3, 4, long_share=0.25, long_extension=0.9)
LONGEST_GAP = 25


def steps_of(transducer, names):
    """Among these states, with the waits summed out."""
    tau, waits = np.array(transducer.weights), list(transducer.states_of("W"))
    places = [transducer.names.index(name) for name in names]
    return (tau + tau[:, waits] @ tau[waits])[np.ix_(places, places)]


@pytest.mark.parametrize("length", [0, 1e-3, 0.4, 6])
@pytest.mark.parametrize("share", [0, 0.25, 0.99])
def test_against_the_reference(share, length):
    names = "S", "M", "D", "I", "DL", "IL", "E"
    found = steps_of(replace(MIXED, long_share=share).branch(length), names)
    expected = indels.mixture(0.04, 0.05, 0.2, 0.3, share, 0.9, length)
    np.testing.assert_allclose(found, steps_of(expected, names), atol=1e-9)
    assert found[:-1, :-1].sum(axis=1) == pytest.approx(1, rel=1e-14)


def test_without_long_gaps_it_is_h20():
    plain = replace(MIXED, long_share=0).branch(0.7), H20(0.04, 0.05, 0.2, 0.3).branch(0.7)
    np.testing.assert_allclose(*(steps_of(each, "SMDIE") for each in plain), rtol=1e-14)


def test_its_rates_are_events_per_site():
    assert list(events_per_site(MIXED).values()) == pytest.approx([0.04, 0.05], rel=1e-6)


def simulated_gaps(model, length, sites, seed):
    """Counts of (inserted, deleted) between surviving neighbours, under the exact process."""
    rng, found = Random(seed), Counter()
    rate, margin = model.ins_rate + model.del_rate, 200
    for _ in range(sites // 5000):
        row, time = list(range(5000 + 2 * margin)), 0
        while (time := time + rng.expovariate(rate * len(row))) < length:
            inserts, at = rng.random() * rate < model.ins_rate, rng.randrange(len(row))
            short = model.ins_extension if inserts else model.del_extension
            extension = model.long_extension if rng.random() < model.long_share else short
            size = 1 + int(math.log(1 - rng.random()) / math.log(extension))
            row[at : at + size * (not inserts)] = [-1] * size * inserts
        survivors = [(place, site) for place, site in enumerate(row) if site >= 0]
        found.update(
            (b[0] - a[0] - 1, b[1] - a[1] - 1)
            for a, b in pairwise(survivors)
            if margin <= a[1] < 5000 + margin
        )
    return found


def divergence(counts, branch):
    """Kullback-Leibler, in nats a gap. Rare gaps are pooled."""
    names = [name for name in branch.names if name[0] in "MDI"]
    steps, types = steps_of(branch, names), np.array([name[0] for name in names])
    at = np.zeros((LONGEST_GAP, LONGEST_GAP, len(names)))
    at[0, 0] = types == "M"
    for i, d in list(np.ndindex(at.shape[:2]))[1:]:
        at[i, d] = at[i - 1, d] @ steps * (types == "I") + at[i, d - 1] @ steps * (types == "D")
    chances = at @ steps[:, names.index("M")]
    common = [gap for gap, count in counts.items() if count >= 50 and max(gap) < LONGEST_GAP]
    seen = np.array([counts[gap] for gap in common]) / counts.total()
    expected = np.array([chances[gap] for gap in common])
    seen, expected = (np.append(each, 1 - each.sum()) for each in (seen, expected))
    return seen @ np.log(seen / expected) / (1 - seen.max())


@pytest.mark.parametrize(("length", "most"), [(0.2, 0.002), (1, 0.002)])
def test_against_the_exact_process(length, most):
    counts = simulated_gaps(MIXED, length, 1_000_000, seed=1)
    same_means = [1 - 1 / (0.75 / (1 - x) + 0.25 / 0.1) for x in (0.2, 0.3)]
    errors = [divergence(counts, m.branch(length)) for m in (MIXED, H20(0.04, 0.05, *same_means))]
    assert errors[0] < most < errors[1] / 10


@pytest.mark.parametrize("seed", range(6))
def test_score_sums_over_both_kinds(seed):
    case = random_alignment(seed, nodes=4, indel=replace(MIXED, ins_rate=0.4), plain=True)
    expected = case.reference.log_likelihood()
    assert case.call(fastehmm.score).log_likelihood == pytest.approx(expected, rel=1e-10)


def test_a_pair_sums_over_its_alignments():
    pair = fastehmm.Model(fastehmm.compose("(y:0.5)x;", MIXED), fastehmm.jc69())
    model = Parameters(indel=MIXED, subst="jc69")
    rows = [("A", "C"), ("A-", "-C"), ("-A", "C-")]
    each = [fastehmm.score({"x": x, "y": y}, "(y:0.5)x;", model).log_likelihood for x, y in rows]
    assert pair.log_likelihood({"x": "A", "y": "C"}) == pytest.approx(np.logaddexp.reduce(each))


def test_it_is_chosen_recovered_saved_and_reconstructed(tmp_path):
    tree = random_tree(6, mean=0.2)
    truth = fastehmm.simulate(tree, Parameters(indel=MIXED, subst="jc69"), length=8000).history
    fit = fastehmm.fit(truth, tree, Parameters(subst="jc69", gamma=50), compare=True)
    assert fit.model.indel == "mixture"
    assert "to align with, fit --indel" in fit.notes[-1]
    for name in MIXED.parameters.keys() - {"root_length"}:
        assert fit.estimates[name].low < getattr(MIXED, name) < fit.estimates[name].high
    fastehmm.write_model(fit, tmp_path / "model.json")
    assert fastehmm.read_model(tmp_path / "model.json") == fit.model
    result = fastehmm.reconstruct(truth.leaves(), tree, fit.model, samples=1)
    ancestors = [matrix_of(each.cells)[1] != ord("-") for each in (result.history, truth)]
    assert ancestors[0].sum() == pytest.approx(ancestors[1].sum(), rel=0.02)


@pytest.mark.parametrize("extension", [0.1, 0.99])
def test_the_long_gaps_are_the_longer(extension):
    """Most gaps are longer than the preset's short ones, which tempts the two kinds to swap."""
    tree, model = random_tree(6, mean=0.2), replace(MIXED, long_share=0.8, long_extension=0.85)
    truth = fastehmm.simulate(tree, Parameters(indel=model, subst="jc69"), length=8000).history
    given = Parameters(indel="mixture", subst="jc69", ins_extension=extension)
    fit = fastehmm.fit(truth, tree, given).model
    means = [1 / (1 - x) for x in (fit.ins_extension, fit.del_extension, fit.long_extension)]
    assert means[2] >= np.mean(means[:2])
    if extension == 0.1:
        assert (fit.long_share, fit.long_extension) == pytest.approx((0.8, 0.85), abs=0.08)


def test_align_fits_it_and_samples_under_it():
    family = {"a": "MKTAYIAKQRQ", "b": "MKSAYAKQRQ", "c": "MRTAYIAKQ"}
    result = fastehmm.align(family, model=Parameters(indel="mixture"), samples=2)
    assert (result.model.indel, len(result.samples)) == ("mixture", 2)

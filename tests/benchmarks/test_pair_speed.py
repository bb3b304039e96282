"""Batches of pairs beside one long pair, and beside themselves."""

import functools

import numpy as np
import pytest

import fastehmm
from support.problems import pairs_at_own_lengths, relatives

simulated = functools.cache(pairs_at_own_lengths)


def cells(pairs):
    return sum((len(x) + 1) * (len(y) + 1) for x, y in pairs)


@pytest.mark.parametrize("indel", ["tkf91", "tkf92"])
def test_short_pairs_beside_a_long_one(compare, side, indel):
    (pairs, lengths), long = simulated(10_000, 50), relatives(3000, 2)
    model = fastehmm.Parameters(indel=indel, subst="hky")
    ehmm = fastehmm.compose("(y:0.3)x;", model.indel_model(fastehmm.DNA))
    single = fastehmm.Model(ehmm, fastehmm.hky())
    got = compare(
        f"A cell of 10,000 pairs of 50, each at its own length / of 2 x 3,000, {indel}",
        lambda: fastehmm.pair_log_likelihoods(pairs, lengths, model),
        lambda: single.log_likelihood(dict(enumerate(long))),
        target=1 / 1.5,
        work=(cells(pairs), cells([long])),
        rounds=5,
    )
    if side == "baseline":
        assert [got] == pytest.approx(fastehmm.pair_log_likelihoods([long], 0.3, model))
    else:
        assert got[-1:] == fastehmm.pair_log_likelihoods(pairs[-1:], lengths[-1:], model)


@pytest.mark.parametrize("kind", ["sequences", "profiles"])
@pytest.mark.parametrize("call", ["pair_log_likelihoods", "pair_posteriors", "pair_counts"])
def test_proteins_with_two_gap_lengths_and_flanks(benchmark, figure, call, kind):
    protein = fastehmm.PROTEIN
    pairs, lengths = simulated(400, 300, protein)
    if kind == "profiles":
        pairs = [[protein.profiles[protein.encode(s)] + 0.01 for s in pair] for pair in pairs]
    model = fastehmm.Parameters(indel=fastehmm.Flanked(fastehmm.indel_model("mixture")), subst="lg")
    benchmark.group = "protein pairs"
    got = benchmark.pedantic(getattr(fastehmm, call), (pairs, lengths, model), rounds=3)
    expected = fastehmm.pair_log_likelihoods(pairs[:9], lengths[:9], model)
    np.testing.assert_allclose(getattr(got, "log_likelihoods", got)[:9], expected, rtol=1e-12)
    if benchmark.stats:
        nanoseconds = benchmark.stats.stats.min / cells(pairs) * 1e9
        figure(f"{call}, 400 pairs of protein {kind} of 300: {nanoseconds:.2f} ns a cell")


def test_two_threads(compare):
    pairs, lengths = simulated(1500, 300, fastehmm.PROTEIN)
    got = compare(
        "1,500 pairs of proteins of 300, two threads / one",
        lambda: fastehmm.pair_log_likelihoods(pairs, lengths, threads=2),
        lambda: fastehmm.pair_log_likelihoods(pairs, lengths),
        target=1.7,
        rounds=3,
    )
    assert got[:9] == pytest.approx(fastehmm.pair_log_likelihoods(pairs[:9], lengths[:9]))

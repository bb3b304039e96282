"""Messages between branches, against the reference, against exact sums and on ragged input."""

import math
import tarfile
from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fastehmm
from fastehmm.errors import TooLargeError
from fastehmm.history import gaps as module
from fastehmm.history.branches import NO_WEIGHT, terms_of
from fastehmm.history.gaps import Gaps, ImpossibleError
from support.alignments import (
    BUILT_IN,
    SUBSTITUTIONS,
    Aligned,
    importance_logs,
    named_tree,
    patterns_of,
    random_alignment,
    random_tree,
)
from support.models import ladder

SEEDS = st.integers(0, 10**6)
WIDE = 10**5


def logs_of(case):
    return terms_of(case.indel, case.observed.lengths[1:]).logs


def summed(case, beam, by_messages=True):
    """None if the alignment is impossible."""
    with pytest.MonkeyPatch.context() as patch:
        if by_messages:
            patch.setattr(module, "_most_joined", lambda *_: 0)
        try:
            return Gaps(case.observed, terms_of(case.indel, case.observed.lengths[1:]), beam)
        except ImpossibleError:
            return None


@settings(max_examples=60)
@given(SEEDS)
def test_the_likelihood_and_the_best_history_are_the_reference_s(seed):
    case = random_alignment(seed, given=0, plain=True)
    gaps, logs, expected = summed(case, WIDE), logs_of(case), case.reference
    assert (gaps is None) == (expected.log_likelihood() == -math.inf)
    if gaps is not None:
        history = patterns_of(case, gaps.tracer(logs, best=True)(0))
        assert expected.best(history) == pytest.approx(expected.best(), abs=1e-6)
        residues = sum(
            expected.substitutions.log_weight(expected.tree, column, history[c])
            for c, column in expected.columns.items()
        )
        found = gaps.log_likelihood(logs) + residues
        assert found == pytest.approx(expected.log_likelihood(), abs=1e-7)


@settings(max_examples=60)
@given(SEEDS)
def test_longer_alignments_agree_with_the_exact_sum(seed):
    case = random_alignment(seed, nodes=9, columns=30, given=0)
    gaps, whole, logs = summed(case, 1000), summed(case, WIDE, False), logs_of(case)
    assert (gaps is None) == (whole is None)
    if gaps is None or not whole.exact:
        return
    total = whole.log_likelihood(logs)
    assert gaps.log_likelihood(logs) == pytest.approx(total, abs=1e-10 if gaps.exact else 2e-3)
    found, expected = gaps.doubts(logs), whole.doubts(logs)
    _, ours, theirs = np.intersect1d(found.keys, expected.keys, return_indices=True)
    assert np.array(found)[1:, ours] == pytest.approx(np.array(expected)[1:, theirs], abs=0.02)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from([1, 30, 1000]))
def test_counts_are_the_estimate_s_own_derivatives(seed, beam):
    case = random_alignment(seed, nodes=14, columns=30, given=0)
    if (gaps := summed(case, beam)) is None:
        return
    random, logs = np.random.default_rng(seed), logs_of(case)
    elsewhere, direction = random.normal(size=(2, *logs.shape)) * (logs > NO_WEIGHT)
    logs = logs + 0.1 * elsewhere
    above, below = (gaps.log_likelihood(logs + step * direction) for step in (1e-4, -1e-4))
    slope = (gaps.counts(logs)[1] * direction).sum()
    assert slope == pytest.approx((above - below) / 2e-4, abs=1e-4)


@pytest.mark.parametrize("indel", BUILT_IN, ids=lambda model: model.name)
def test_draws_follow_the_posterior_of_whole_histories(indel):
    tree = named_tree(ladder(4), [0.5] * 6)
    rows = dict(zip(tree.leaves, ("A---", "--G-", "A-G-", "-C-T"), strict=True))
    case, draws = Aligned(tree, rows, indel, SUBSTITUTIONS[0]), 2000
    draw = summed(case, 1000).tracer(logs_of(case), best=False)
    seen = Counter(tuple(patterns_of(case, draw(seed)).items()) for seed in range(draws))
    total = case.reference.log_likelihood()
    for history, count in seen.most_common(8):
        expected = draws * math.exp(case.reference.log_likelihood(dict(history)) - total)
        assert abs(count - expected) < 4 * math.sqrt(expected)


def test_the_estimate_for_a_large_family_is_what_importance_sampling_gives():
    tree, indel = random_tree(40, mean=0.3), fastehmm.H20(0.1, 0.15, 0.8, 0.8, root_length=40)
    rows = fastehmm.simulate(tree, fastehmm.Parameters(indel=indel), length=40).history
    case = Aligned(tree, {n: rows[tree.names[n]] for n in tree.leaves}, indel, SUBSTITUTIONS[0])
    terms, gaps = terms_of(indel, case.observed.lengths[1:]), summed(case, 100)
    estimate = gaps.log_likelihood(terms.logs)
    ratios = np.exp(importance_logs(case.observed, terms, gaps, 100) - estimate)
    assert ratios.std() > 1e-9  # the sum is not exact
    assert ratios.mean() == pytest.approx(1, abs=0.01)


def ragged(seed, leaves=60, columns=80):
    """Runs of gaps that owe nothing to the tree, on branches from 1e-9 to 3."""
    rng, tree = Random(seed), random_tree(leaves, seed)
    tree = named_tree(tree.parents, [10 ** rng.uniform(-9, 0.5) for _ in tree.parents[1:]])
    letters = rng.choice(["A-", "A---", "A" + "-" * 20, "AA-?"])
    rows = {
        n: "".join(rng.choice(letters) * rng.choice([1, 1, 3, 20]) for _ in range(columns))
        for n in tree.leaves
    }
    return tree, {tree.names[n]: row[:columns] for n, row in rows.items()}


@settings(max_examples=25)
@given(
    SEEDS,
    st.sampled_from(["tkf91", "tkf92", "h20", "affine", "mixture"]),
    st.sampled_from([1, 10, 100]),
    st.sampled_from([None, True, False]),
)
def test_any_ragged_alignment_is_reconstructed(seed, indel, beam, missing_ends):
    tree, rows = ragged(seed)
    model = fastehmm.score(rows, tree, fastehmm.Parameters(indel=indel, subst="jc69"), beam=1).model
    result = fastehmm.reconstruct(
        rows, tree, model, beam=beam, samples=2, keep_lengths=True, missing_ends=missing_ends
    )
    assert -math.inf < result.log_likelihood < 0
    for history in (result.history, *result.samples):
        assert history.leaves() == rows
        if missing_ends is False:  # or the history spells missing cells as gaps
            own = fastehmm.score(history, history.tree, model).log_likelihood
            assert -math.inf < own < result.log_likelihood + 1e-6


def test_too_many_doubts_are_refused(monkeypatch):
    tree, rows = ragged(1, leaves=200, columns=300)
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "2M")
    with pytest.raises(TooLargeError, match=r"gap patterns needs .* Lower --beam"):
        fastehmm.score(rows, tree)


@pytest.mark.parametrize("name", ["PF02777_1000", "PF02878_1000"])
def test_real_alignments_of_a_thousand_sequences_converge(shared, tmp_path, name):
    with tarfile.open(shared / "structural" / "mafft_fasttree.tar.xz") as archive:
        archive.extractall(tmp_path, [f"{name}.fa", f"{name}.nwk"], filter="data")
    files = tmp_path / f"{name}.fa", tmp_path / f"{name}.nwk"
    usual, wider = (fastehmm.score(*files, beam=beam).log_likelihood for beam in (1000, 5000))
    assert usual == pytest.approx(wider, abs=0.1)

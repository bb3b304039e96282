"""The sparse loops over the pairs' evidence, against dense matrices and brute force."""

import itertools

import numpy as np
import pytest

import fastehmm
from fastehmm.aligning.pairwise import evidence
from fastehmm.aligning.pairwise.decoding import Layout
from fastehmm.aligning.pairwise.features import Features
from fastehmm.aligning.pairwise.guide import Guide
from fastehmm.aligning.pairwise.pair_model import pair_model
from fastehmm.aligning.pairwise.relatives import Sites, among_relatives
from fastehmm.aligning.pairwise.rounds import trained
from support.problems import mutated, random_sequence


def as_dense(support, size):
    everything = np.arange(size)
    i, j, gains = support.between(everything, *[everything.astype(np.int32)] * 2, size)
    matrix = np.zeros((size, size))
    matrix[i, j] = gains
    return matrix


def small_evidence(seed, lengths):
    constants, protein = trained()["protein 1"], fastehmm.PROTEIN
    ancestor, features = random_sequence(40, seed, protein), Features(constants, fastehmm.lg())
    texts = [mutated(ancestor, k, protein, 0.6)[:length] for k, length in enumerate(lengths)]
    profiles = features.profiles([Sites.alone(protein.profiles[protein.encode(t)]) for t in texts])
    view = evidence.View(pair_model(constants, 20), profiles, 1.0)
    pairs = np.array(list(itertools.combinations(range(len(texts)), 2)))
    pairs = pairs[:-1] if len(pairs) > 1 else pairs
    return evidence.Evidence([view], pairs, 1, None), view, pairs


@pytest.mark.parametrize("seed", range(5))
def test_consistency_and_reliabilities(seed):
    found, view, pairs = small_evidence(seed, (12, 9, 0, 14, 7))
    owners = np.repeat(range(5), found.sizes)
    posteriors = np.zeros((len(owners), len(owners)))
    for a, b in (sorted(pair, key=lambda n: -found.sizes[n]) for pair in pairs):
        alone = view.model.posteriors({0: view.profiles[a], 1: view.profiles[b]}, threshold=0.01)
        posteriors[np.ix_(owners == a, owners == b)] = alone.pairs(0, 1).toarray()
    posteriors += posteriors.T
    trust = found.trust[np.ix_(owners, owners)]
    direct = trust * posteriors**0.7
    np.testing.assert_allclose(as_dense(found.direct, len(owners)), direct, rtol=1e-5)

    weights = np.random.default_rng(seed).dirichlet(np.ones(5))
    sums = 2 * direct + (direct * (posteriors > 0.03)) @ direct
    routes = (2 * found.trust + found.trust @ found.trust)[np.ix_(owners, owners)]
    expected = sums * (trust > 0) * (sums > 0.02 * routes) * 25 * np.outer(*[weights[owners]] * 2)
    np.testing.assert_allclose(
        as_dense(found.consistent(weights), len(owners)), expected, rtol=1e-4
    )

    columns = Layout(found.direct, found.sizes).merged(Guide(1 - found.trust))
    together = np.equal.outer(*[np.concatenate(columns)] * 2) & (trust > 0)
    paired = (posteriors * together).sum(axis=1) / together.sum(axis=1).clip(1)
    unpaired = 1 - posteriors.sum(axis=1) / np.count_nonzero(found.trust, axis=1)[owners]
    expected = np.where(together.any(axis=1), paired, unpaired)
    np.testing.assert_allclose(np.concatenate(found.reliabilities(columns)), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_two_sequences_get_the_most_support_of_any_alignment(seed):
    found, *_ = small_evidence(seed, (5, 6))
    gains = as_dense(found.direct, 11)[:5, 5:]
    every = (
        gains[list(i), list(j)].sum()
        for size in range(1, 6)
        for i in itertools.combinations(range(5), size)
        for j in itertools.combinations(range(6), size)
    )
    first, second = Layout(found.direct, found.sizes).merged(Guide(np.ones((2, 2))))
    assert gains[np.equal.outer(first, second)].sum() == pytest.approx(max(every))


def test_a_profile_among_relatives():
    # ABCD-E, A-CDXE and the fragment --CD--
    columns = [np.array(each) for each in ([0, 1, 2, 3, 5], [0, 2, 3, 4, 5], [2, 3])]
    shares = [np.eye(3)[[k] * len(own)] for k, own in enumerate(columns)]
    sites = among_relatives(0, columns, shares, np.array([2.0, 1, 1]))
    np.testing.assert_allclose(sites.shares[1:3], [[1, 0, 0], [0.5, 0.25, 0.25]], atol=1e-3)
    assert sites.gaps.tolist() == [0, 0.25, 0, 0, 0]
    assert sites.breaks.tolist() == [0.25, 0.5, 0.25, 0.25, 0.25]


def test_partners_grow_as_the_sequences_do_and_cross_every_merge():
    points = np.random.default_rng(0).random((400, 3))
    guide = Guide(np.linalg.norm(points[:, None] - points, axis=2))
    pairs = guide.partners(6)
    assert 400 * 4 < len(pairs) < 400 * 9
    low, high = np.sort(guide.order.argsort()[pairs], axis=1).T
    for start, middle, stop in guide.merges:
        assert ((start <= low) & (low < middle) & (middle <= high) & (high < stop)).any()
